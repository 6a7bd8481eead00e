// Level 1 of §9, in two halves, so that a change of policy does not hash the file again, and the status of a verdict.
// Steps 9 to 15 are in contents.mjs, which needs a library.

import { readAttestations } from "./attestations.mjs";
import { toHex } from "./bytes.mjs";
import { checkMember, readContainer } from "./container.mjs";
import { openEnvelope } from "./envelope.mjs";
import { sha256 } from "./hashes.mjs";
import { MAX_ENVELOPE_BYTES } from "./limits.mjs";
import { parseStatement, readHeader, readPredicate } from "./statement.mjs";
import { attempt, demand, NotProven } from "./stop.mjs";
import { checkTrust, weigh } from "./trust.mjs";

async function checkBlobs(file, members, listed, onProgress) {
  const sizes = new Map(listed.map((blob) => [blob.sha256, blob.size]));
  for (const member of members) {
    demand(sizes.has(member.digest), "unsigned-member", `the statement does not list ${member.name}`); // [S7]
    demand(sizes.get(member.digest) === member.size, "digest-mismatch", `${member.name} has the wrong size`);
    await checkMember(file, member, { onProgress }); // [S8]
  }
}

// Steps 1 to 6. Throws a Stop unless every byte is what was signed, by whomever.
export async function checkIntegrity(file, onProgress) {
  const members = await readContainer(file);
  demand(members.envelope.size <= MAX_ENVELOPE_BYTES, "limit-exceeded", "the envelope is too large"); // [E1]
  const { signer, payload } = openEnvelope(await checkMember(file, members.envelope, { keep: true }));
  const statement = parseStatement(payload);
  const header = readHeader(statement);
  demand(header.author === signer.text, "signer-mismatch", "the stated author is not the signer"); // [S6]
  await checkBlobs(file, members.blobs, header.blobs, onProgress);
  const id = toHex(sha256(payload));
  const attested = await readAttestations(file, members.attestations, id, onProgress);
  const blobMembers = new Map(members.blobs.map((member) => [member.digest, member]));
  return { id, signer, statement, header, blobMembers, blobsPresent: blobMembers.size, ...attested };
}

// Steps 7 and 8. `stop` is null if both pass. The predicate is read even for an untrusted signer, so that a page can
// show what a stranger says; that never changes the status.
export function assess(intact, policy, now) {
  const standings = weigh(intact, policy, now);
  const [, distrust] = attempt(() => checkTrust(standings, policy));
  const [predicate, unreadable] = attempt(() => readPredicate(intact));
  return { ...standings, predicate, unreadable, stop: distrust ?? unreadable };
}

// [N5]: gives null if the judge's verdict has the status `ok`, and otherwise a Stop with the status `not-proven`.
export function verdictStop({ verdict, reason, sentence }, { acceptPartial = false, acceptQualified = false } = {}) {
  if (verdict === "VERIFIED") return null;
  if (verdict === "PARTIAL") {
    return acceptPartial ? null : new NotProven("partial", "the tests fail on the bug, but there is no fix to pass on");
  }
  if (verdict === "QUALIFIED") {
    return acceptQualified ? null : new NotProven("qualified", "the author has set some of the judge's rules aside");
  }
  return new NotProven(reason, sentence);
}
