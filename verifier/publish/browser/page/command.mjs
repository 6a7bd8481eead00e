// The `exf verify` command that applies the reader's own rules to an exhibit. It never takes trust from the file.

import { code, element, paragraph, section } from "./dom.mjs";

const MOST_OTHER_KEYS = 10;
const BARE_NAME = /^[\w.+/-]+$/;
// Between double quotes, these mean the same to sh, PowerShell and cmd.
const QUOTABLE_NAME = /^[\p{L}\p{M}\p{N} _.,+'()#=@/-]+$/u;

function fileArgument(name) {
  const path = name.startsWith("-") ? `./${name}` : name;
  if (BARE_NAME.test(path)) return path;
  return QUOTABLE_NAME.test(path) ? `"${path}"` : "FILE.exf";
}

// Gives the option for each key that signed something in the file, and for the first few of the others.
function optionForEach(option, fingerprints, inFile) {
  const keys = Array.from(new Set(fingerprints));
  const others = keys.filter((key) => !inFile.has(key)).slice(0, MOST_OTHER_KEYS);
  return [...keys.filter((key) => inFile.has(key)), ...others].flatMap((key) => [option, key]);
}

function trustOptions({ signer, attestations }, { author }, policy, now) {
  const inFile = new Set([signer, ...attestations.map((each) => each.signer)].map((key) => key.fingerprint));
  const revoked = new Set(policy.revoked);
  const holds = ({ fingerprint, from, until }) => from <= now && now <= until && !revoked.has(fingerprint);
  const canWitness = (grant) => grant.role === "witness" && grant.fingerprint !== signer.fingerprint;
  const witnesses = policy.grants.filter(canWitness).filter(holds);
  const options = [];
  if (author === "trusted") options.push("--signer", signer.fingerprint);
  else if (!policy.vouch) options.push("--signer", "AUTHOR.pub");
  options.push(...optionForEach("--witness", witnesses.map((grant) => grant.fingerprint), inFile));
  options.push(...optionForEach("--revoked", revoked, inFile));
  if (policy.minWitnesses > 0) options.push("--min-witnesses", BigInt(policy.minWitnesses));
  if (policy.independent) options.push("--independent-witnesses");
  if (policy.vouch) options.push("--vouch");
  return options;
}

// Says whether the file lacks a blob other than its runtime and layers, for which exf takes the reader's own programs.
function lacksDependencies({ header, blobMembers }, environment) {
  const replaceable = new Set([environment?.runtime, ...(environment?.layers ?? [])].map((part) => part?.pack));
  return header.blobs.some(({ sha256 }) => !blobMembers.has(sha256) && !replaceable.has(sha256));
}

export function commandCard({ name, intact, assessment, policy, faults, now }) {
  const title = "Check it with exf";
  const lead = paragraph(
    "exf runs the tests in the author’s own environment, offline. It also looks for concerns, such as a fix that " +
      "singles out the test’s input. This page does not look for them.",
  );
  if (faults.length > 0) {
    return section("verify", title, "", lead, paragraph("The command appears once your trust settings can be read."));
  }
  const words = ["exf", "verify", fileArgument(name), ...trustOptions(intact, assessment, policy, now)];
  const verdict = assessment.predicate?.claim.verdict;
  if (verdict === "PARTIAL" || verdict === "QUALIFIED") words.push("--accept", verdict.toLowerCase());
  if (lacksDependencies(intact, assessment.predicate?.environment)) words.push("--blobs", "DIR");
  const explain = (word, meaning) => words.includes(word) && element("p", "aside", code(word), meaning);
  return section(
    "verify", title, "", lead,
    element("pre", "command", words.join(" ")),
    explain("FILE.exf", " stands for this file."),
    explain("AUTHOR.pub", " is the author’s public key, from somewhere other than this file."),
    explain("--accept", ` says that ${verdict} is enough for you. Without it, exf answers “not proven”.`),
    explain("DIR", " has the blobs that this file lacks, as a collection’s blobs/ does. Without one, try --fetch."),
  );
}
