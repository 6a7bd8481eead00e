// Trust (§7), from the caller's policy and clock alone. A policy is
//   {grants: [{fingerprint, role, from, until}], revoked: [fingerprint], anySigner, minWitnesses, independent, vouch}
// and instants are seconds since 1970.

import { demand } from "./stop.mjs";

// [U1]
function standingOf({ fingerprint }, role, policy, now) {
  if (policy.revoked.includes(fingerprint)) return "revoked";
  const grants = policy.grants.filter((grant) => grant.fingerprint === fingerprint && grant.role === role);
  if (grants.some(({ from, until }) => from <= now && now <= until)) return "trusted";
  return grants.length ? "expired" : "unknown";
}

// Where each signer stands. A witness with the author's key has the standing "author", and counts for nothing.
export function weigh({ signer, attestations }, policy, now) {
  const witnesses = attestations.map((attestation) => {
    const isAuthor = attestation.signer.text === signer.text;
    const standing = isAuthor ? "author" : standingOf(attestation.signer, "witness", policy, now); // [U2]
    const strongEnough = !policy.independent || attestation.checked === "independent";
    const counts = standing === "trusted" && attestation.outcome === "reproduced" && strongEnough; // [U3]
    return { ...attestation, standing, counts };
  });
  const reproductions = new Set(witnesses.filter((each) => each.counts).map((each) => each.signer.text)).size;
  return { author: standingOf(signer, "author", policy, now), witnesses, reproductions };
}

// Gives the words to add to a refusal if a reproduction did not count because its key is revoked.
function revocationNote(witnesses) {
  const revoked = witnesses.filter((each) => each.standing === "revoked" && each.outcome === "reproduced");
  const keys = Array.from(new Set(revoked.map((each) => each.signer.fingerprint)));
  if (keys.length === 0) return "";
  if (keys.length === 1) return `; the witness ${keys[0]} does not count, because that key is revoked`;
  return `; ${keys.length} witnesses do not count, because their keys are revoked`;
}

export function checkTrust({ author, witnesses, reproductions }, policy) {
  const enough = reproductions >= policy.minWitnesses;
  demand(author !== "revoked", "revoked-key", "the signer's key is revoked"); // [U4]
  if (!policy.anySigner && !(policy.vouch && enough && reproductions >= 1)) {
    const note = policy.vouch ? revocationNote(witnesses) : "";
    demand(author !== "expired", "expired-key", `the signer's key is trusted only at other times${note}`); // [U5]
    demand(author === "trusted", "unknown-signer", `the signer's key is not one that you trust${note}`);
  }
  const dissent = witnesses.some((each) => each.standing === "trusted" && each.outcome === "diverged");
  demand(!dissent, "witness-dissent", "a witness that you trust could not reproduce the claim"); // [U6]
  const tally = `${reproductions} of the ${policy.minWitnesses} trusted witnesses you need reproduced the claim`;
  demand(enough, "too-few-witnesses", tally + revocationNote(witnesses)); // [U7]
}
