// The reader's policy, from the form. It starts empty, and is never stored.

import { parsePasted, parseRevocationList, UnreadableLine } from "../core/trust_files.mjs";
import { holdsPrivateKey, keysAsLines } from "./key_files.mjs";

const NO_TRUST = { grants: [], revoked: [], anySigner: false, minWitnesses: 0, independent: false, vouch: false };

// A fault anywhere voids the whole form: the line that was not read might revoke a key, or trust a dissenter.
export function readPolicy({ elements: fields }) {
  const faults = [];
  const report = (field, fault) => {
    field.setAttribute("aria-invalid", Boolean(fault));
    if (fault) faults.push(`${field.labels[0].textContent}: ${fault}.`);
  };
  const readBox = (field, parse) => {
    try {
      report(field, null);
      if (holdsPrivateKey(field.value)) throw new UnreadableLine("that is a private key; give its public half");
      return parse(keysAsLines(field.value));
    } catch (error) {
      if (!(error instanceof UnreadableLine)) throw error;
      report(field, error.message);
      return [];
    }
  };
  const authors = readBox(fields.authors, (text) => parsePasted(text, "author"));
  const witnesses = readBox(fields.witnesses, (text) => parsePasted(text, "witness"));
  const revoked = readBox(fields.revoked, parseRevocationList);
  report(fields.minimum, !fields.minimum.validity.valid && "not a whole number");
  if (faults.length) return { policy: NO_TRUST, faults };
  const policy = {
    grants: [...authors, ...witnesses.filter((grant) => grant.role === "witness")],
    revoked,
    anySigner: false,
    minWitnesses: Math.max(Number(fields.minimum.value), Number(fields.independent.checked)), // as exf's options do
    independent: fields.independent.checked,
    vouch: fields.vouch.checked,
  };
  return { policy, faults };
}
