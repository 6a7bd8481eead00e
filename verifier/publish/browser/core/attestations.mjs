// Attestations (§8). Anyone can add one, so a bad one, or one of another type, is set aside and spoils nothing.

import { checkMember } from "./container.mjs";
import { openEnvelope } from "./envelope.mjs";
import { MAX_ENVELOPE_BYTES } from "./limits.mjs";
import { IN_PREDICATE, parseStatement } from "./statement.mjs";
import { attempt, demand } from "./stop.mjs";
import { WITNESS_PREDICATE } from "./tables.mjs";

function isAbout([entry, ...others], exhibitId) {
  const onlyThisId = entry.digest.size === 1 && entry.digest.get("sha256") === exhibitId;
  return !others.length && entry.name === "exhibit" && onlyThisId;
}

// Whether a member is an attestation that carries a time-stamp token [TS2]. Checking the token is optional (§28), and
// is not done here, so its time is never read.
function carriesToken(bytes, exhibitId) {
  const [statement] = attempt(() => parseStatement(openEnvelope(bytes).payload));
  return statement?.predicateType === "urn:exhibit-format:timestamp:v1" && isAbout(statement.subject, exhibitId);
}

function openAttestation(bytes, exhibitId) {
  const { signer, payload } = openEnvelope(bytes); // [A2]
  const { subject, predicateType, predicate } = parseStatement(payload); // [A3]
  demand(predicateType === "urn:exhibit-format:witness:v1", "wrong-type", "it is not a witness's statement");
  const said = WITNESS_PREDICATE(predicate, IN_PREDICATE);
  demand(isAbout(subject, exhibitId), "subject-mismatch", "it is not about this exhibit"); // [A4]
  demand(said.witness === signer.text, "signer-mismatch", "it names another key than the one that signed it"); // [A5]
  const consistent = (said.checked === "integrity") === (said.outcome === "intact");
  demand(consistent, "bad-statement", "its outcome does not fit what it checked"); // [A6]
  return { ...said, signer };
}

export async function readAttestations(file, members, exhibitId, onProgress) {
  const attestations = [];
  const ignored = [];
  let uncheckedTokens = 0;
  for (const member of members) {
    const keep = member.size <= MAX_ENVELOPE_BYTES;
    const bytes = await checkMember(file, member, { keep, onProgress }); // [A1]
    const [attestation, stop] = attempt(() => {
      demand(keep, "limit-exceeded", "it is too large"); // [E1]
      return openAttestation(bytes, exhibitId);
    });
    if (!stop) attestations.push(attestation);
    else if (keep && carriesToken(bytes, exhibitId)) uncheckedTokens += 1;
    else ignored.push({ name: member.name, why: stop.message });
  }
  return { attestations, ignored, uncheckedTokens };
}
