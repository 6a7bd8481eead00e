// The statement (§4.2): its header at step 3, and the rest at step 8.

import { toHex, utf8 } from "./bytes.mjs";
import { parseJson } from "./json.mjs";
import { MAX_BLOBS, MAX_EXPANDED_BYTES } from "./limits.mjs";
import { demand } from "./stop.mjs";
import { HEADER, KINDS, PREDICATE, RULES, RUN_KINDS, STATEMENT } from "./tables.mjs";
import { listOf, string, table } from "./types.mjs";

const EXHIBIT_TYPES = "urn:exhibit-format:exhibit:";
// Each feature that this verifier knows, with whether a predicate uses it.
const FEATURES = new Map([
  ["crates", ({ environment }) => Boolean(environment.crates)],
  ["layers", ({ environment }) => environment.layers?.length > 0],
  ["services", ({ environment }) => environment.services?.length > 0],
  ["withheld-files", ({ source }) => source.withheld.length > 0],
]);

export const IN_PREDICATE = { reason: "bad-statement", name: "predicate" };

export function parseStatement(payload) {
  const place = { reason: "bad-statement", name: "statement" };
  return STATEMENT(parseJson(payload, place.reason, "the statement"), place); // [S1]
}

export function readHeader({ predicateType, predicate }) {
  demand(predicateType.startsWith(EXHIBIT_TYPES), "wrong-type", "what was signed is not an exhibit"); // [S2]
  demand(predicateType === `${EXHIBIT_TYPES}v1`, "unsupported-version", `this verifier does not know ${predicateType}`);
  const header = HEADER(predicate, IN_PREDICATE); // [S3]
  const { blobs } = header;
  const expanded = blobs.reduce((total, blob) => total + blob.expanded_size, 0);
  demand(blobs.length <= MAX_BLOBS, "limit-exceeded", "the statement lists too many blobs"); // [S4]
  demand(expanded <= MAX_EXPANDED_BYTES, "limit-exceeded", "the blobs expand to too many bytes");
  const ascending = blobs.every((blob, index) => index === 0 || blobs[index - 1].sha256 < blob.sha256);
  demand(ascending, "bad-statement", "the blobs are not listed in ascending order"); // [S5]
  return header;
}

function checkEcosystem(environment, runKind) {
  if (environment.get("kind") === "none") return;
  let ecosystem;
  if (environment.get("kind") === "layers") {
    ({ ecosystem } = table({ ecosystem: string })(environment, { ...IN_PREDICATE, name: "predicate.environment" }));
    const isKnown = Array.from(RUN_KINDS.values()).some((kind) => kind.ecosystem === ecosystem);
    demand(isKnown, "unsupported-kind", `this verifier does not know the ecosystem "${ecosystem}"`); // [EN1]
  }
  const suits = RUN_KINDS.get(runKind).ecosystem === ecosystem;
  demand(suits, "bad-statement", `a run of the kind ${runKind} cannot use this environment`); // [EN2]
}

function checkKinds(predicate) {
  const known = (holds, what) => demand(holds, "unsupported-kind", `this verifier does not know the ${what}`);
  const field = (name, type) => table({ [name]: type })(predicate, IN_PREDICATE)[name];
  for (const [name, kinds] of Object.entries(KINDS)) {
    const { kind } = field(name, table({ kind: string }));
    known(kinds.has(kind), `kind of ${name} "${kind}"`); // [S11]
  }
  const { kind, rules } = field("claim", table({ kind: string, rules: string }));
  known(RULES.get(rules)?.kind === kind, `rules "${rules}"`); // [S12]
  const runKind = field("run", table({ kind: string })).kind;
  const fits = RULES.get(rules).recordVersion === RUN_KINDS.get(runKind).recordVersion;
  demand(fits, "bad-statement", `the claim's rules do not judge runs of the kind ${runKind}`); // [H1]
  checkEcosystem(predicate.get("environment"), runKind);
  const checkFormat = (blob, place) => {
    const { format } = table({ format: string })(blob, place);
    known(["sha1", "sha256", "wheel"].includes(format), `blob format "${format}"`); // [S13]
  };
  field("blobs", listOf(checkFormat));
}

function subjectsAreStates(subject, states) {
  // Strings compare by UTF-16 unit, but their UTF-8 bytes by code point.
  const sortKeys = subject.map(({ name }) => toHex(utf8(name)));
  const isState = (entry, index) => {
    const state = states.get(entry.name);
    if (!state || (index > 0 && sortKeys[index - 1] >= sortKeys[index])) return false;
    const wanted = Object.entries({ gitTree: state.tree, gitCommit: state.commit }).filter(([, id]) => id !== null);
    return entry.digest.size === wanted.length && wanted.every(([key, id]) => entry.digest.get(key) === id);
  };
  return subject.length === states.size && subject.every(isState);
}

export function readPredicate({ statement, header }) {
  const feature = header.requires.find((name) => !FEATURES.has(name)); // [S10]
  demand(feature === undefined, "unsupported-feature", `this verifier does not know the feature "${feature}"`);
  checkKinds(statement.predicate);
  const predicate = PREDICATE(statement.predicate, IN_PREDICATE); // [S14]
  const matches = subjectsAreStates(statement.subject, predicate.source.states);
  demand(matches, "subject-mismatch", "the statement's subjects are not its states"); // [S15]
  for (const [name, isUsedBy] of FEATURES) {
    const isDeclared = !isUsedBy(predicate) || header.requires.includes(name); // [S20], [Z2], [D1]
    demand(isDeclared, "bad-statement", `the statement uses the feature ${name}, but does not require it`);
  }
  return predicate;
}
