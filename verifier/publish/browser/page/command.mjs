// The `exf verify` command that applies the reader's own rules to an exhibit. It never takes trust from the file.

import { code, element, paragraph, section } from "./dom.mjs";

const MOST_OTHER_KEYS = 10;
const BARE_NAME = /^[\w.+/-]+$/;
// Between double quotes, these mean the same to sh, PowerShell and cmd.
const QUOTABLE_NAME = /^[\p{L}\p{M}\p{N} _.,+'()#=@/-]+$/u;

const WITH_RUNTIME = "exf runs the tests in the author’s own environment, offline.";
const WITHOUT_RUNTIME =
  "This file leaves out the author’s interpreter or toolchain. Unless exf finds that among your blobs, it runs the " +
  "tests with your own, which needs Linux.";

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

// Says whether the file lacks a blob of its `runtime`, for which exf takes the reader's own programs, and whether it
// lacks any of its `dependencies`.
function whatIsLacking({ header, blobMembers }, environment) {
  const ofRuntime = new Set([environment?.runtime, ...(environment?.layers ?? [])].map((part) => part?.pack));
  const absent = header.blobs.filter(({ sha256 }) => !blobMembers.has(sha256));
  return {
    runtime: absent.some(({ sha256 }) => ofRuntime.has(sha256)),
    dependencies: absent.some(({ sha256 }) => !ofRuntime.has(sha256)),
  };
}

export function commandCard({ name, intact, assessment, policy, faults, now }) {
  const title = "Check it with exf";
  const lacking = whatIsLacking(intact, assessment.predicate?.environment);
  const lead = paragraph(
    lacking.runtime ? WITHOUT_RUNTIME : WITH_RUNTIME,
    " It also looks for concerns, such as a fix that singles out the test’s input. This page does not look for them.",
  );
  if (faults.length > 0) {
    return section("verify", title, "", lead, paragraph("The command appears once your trust settings can be read."));
  }
  const words = ["exf", "verify", fileArgument(name), ...trustOptions(intact, assessment, policy, now)];
  const verdict = assessment.predicate?.claim.verdict;
  if (verdict === "PARTIAL" || verdict === "QUALIFIED") words.push("--accept", verdict.toLowerCase());
  if (lacking.dependencies) words.push("--blobs", "DIR");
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
