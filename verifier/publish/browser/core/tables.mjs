// The tables of §4, §8, §16.1, §19, §20.1, §22.1, §23.1 and the profiles after it. Paths, folders and keys are plain
// strings as far as types go.

import { MAX_RERUNS } from "./limits.mjs";
import {
  argument, between, boolean, count, differingIn, digest, gitId, identifier, integer, listOf, mapOf, matching, object,
  oneOf, orNull, platform, string, table, time, withDefault,
} from "./types.mjs";

const optionalList = (type) => withDefault(listOf(type), []);
const optionalMap = (keyType, valueType) => withDefault(mapOf(keyType, valueType), new Map());

export const STATEMENT = table({
  _type: oneOf("https://in-toto.io/Statement/v1"),
  subject: listOf(table({ name: string, digest: mapOf(string, string) }), 1),
  predicateType: string,
  predicate: object,
});

export const HEADER = table({
  author: string,
  blobs: listOf(table({ sha256: digest, size: count, expanded_size: count })),
  requires: optionalList(string),
});

const TREE_REFERENCE = { pack: digest, tree: gitId };

const SOURCE = table({
  pack: digest,
  states: mapOf(string, table({ tree: gitId, commit: orNull(gitId) })),
  submodules: optionalList(string),
  withheld: optionalList(string),
  name: orNull(string),
  repository: orNull(string),
});

const PYTEST_RUN = {
  directory: withDefault(string, ""),
  config: orNull(string),
  args: optionalList(argument),
  env: optionalMap(identifier, argument),
  timeout_seconds: between(1, 86_400),
};

const UNITTEST_RUN = {
  ...PYTEST_RUN,
  script: orNull(string),
  labels: withDefault(oneOf("modules", "none"), "modules"),
  label_root: orNull(string),
  config: orNull(oneOf(null)),
  doctest_modules: optionalList(string),
};

const WHEEL = table({
  filename: matching("a wheel's name", /[A-Za-z0-9][A-Za-z0-9._+!-]{0,250}\.whl/),
  sha256: digest,
  built: withDefault(boolean, false),
});

const PROGRAMS = withDefault(listOf(matching("a program's name", /[A-Za-z0-9][A-Za-z0-9._+-]{0,63}/), 0, 64), []);
const LABEL = matching("a label", /[a-z][a-z0-9_-]{0,31}/);
const COMMAND = listOf(argument, 1);

const LAYER = table({
  ...TREE_REFERENCE,
  name: LABEL,
  role: LABEL,
  mount: matching("a mount path", /\/opt\/(?!python$)[a-z][a-z0-9_-]{0,31}/),
  origin: table({ recipe: LABEL, programs: PROGRAMS, version: orNull(argument) }),
});

const SERVICE = table({
  name: LABEL,
  init: withDefault(listOf(COMMAND, 0, 16), []),
  start: COMMAND,
  port: between(1024, 65_535),
  ready: orNull(COMMAND),
  prepare: withDefault(listOf(COMMAND, 0, 16), []),
  env: optionalMap(identifier, argument),
  start_seconds: withDefault(between(1, 600), 60),
});

const RUNTIME_AND_LAYERS = {
  layers: withDefault(differingIn(["name", "mount"], listOf(LAYER, 0, 16)), []), // [Z1]
  services: withDefault(differingIn(["name", "port"], listOf(SERVICE, 0, 8)), []),
  runtime: table({
    ...TREE_REFERENCE,
    python: string,
    version: matching("a version of Python 3", /3\.[0-9]{1,3}\.[0-9]{1,3}[a-z0-9+]{0,8}/),
    platform,
    programs: PROGRAMS,
  }),
};

const LAYERS = {
  ...RUNTIME_AND_LAYERS,
  ecosystem: LABEL,
  project: withDefault(string, ""),
  dependencies: orNull(table({ ...TREE_REFERENCE, count, built: withDefault(boolean, false) })),
};

const TOOL_RUN = { ...PYTEST_RUN, build: withDefault(listOf(COMMAND, 0, 16), []) };

// The entry of RUN_KINDS for a run that belongs to an ecosystem, with the fields that its profile adds.
const toolRun = (ecosystem, fields = {}) => ({ read: table({ ...TOOL_RUN, ...fields }), recordVersion: 2, ecosystem });

const NODE_RUN = { node_args: optionalList(argument), compiled: orNull(table({ source: string, output: string })) };

const NO_CONFIG = { config: orNull(oneOf(null)) };
const GO_RUN = {
  ...NO_CONFIG,
  build: withDefault(listOf(COMMAND, 0, 0), []),
  cgo: withDefault(boolean, false),
  module_files: optionalList(string),
};
const CARGO_RUN = { ...NO_CONFIG, features: optionalList(argument), manifests: optionalList(string) };
const JUNIT_RUN = { command: COMMAND, reports: listOf(argument, 1, 16), file: string };

const MAVEN_RUN = {
  modules: listOf(string, 1, 256),
  skipped_plugins: withDefault(listOf(matching("a plugin's name", /[A-Za-z0-9_.-]{1,200}/), 0, 256), []),
};

const CPYTHON = {
  ...RUNTIME_AND_LAYERS,
  wheels: listOf(WHEEL),
  build_wheels: optionalList(WHEEL),
  projects: optionalList(table({ path: string, version: orNull(argument) })),
  import_paths: withDefault(listOf(string), [""]),
  package_folders: optionalMap(matching("a dotted name", /[A-Za-z_]\w*(\.[A-Za-z_]\w*){0,7}/), string),
  builds: optionalMap(string, table(TREE_REFERENCE)),
  crates: withDefault(table(TREE_REFERENCE), null),
};

const HOST = table({ platform, sandbox: orNull(string), cpus: orNull(count), machine: orNull(digest) });

const FLIP_VERDICTS = ["VERIFIED", "PARTIAL", "FAILED", "UNCERTAIN"];
const FLIP_REASONS = [
  "no-change", "tampered", "timeout", "crashed", "setup-error", "not-run", "flaky", "passes-on-buggy",
  "wrong-failure", "fails-on-fixed", "vacuous",
];

const FLIP = {
  rules: string,
  text: string,
  tests: listOf(string),
  expect: orNull(matching("a string with something in it", /[^]+/)),
  reruns: between(1, MAX_RERUNS),
  added_test_files: optionalList(string),
  removed_test_files: optionalList(string),
  also: optionalList(string),
  verdict: oneOf(...FLIP_VERDICTS),
  reason: orNull(oneOf(...FLIP_REASONS)),
  reach: orNull(oneOf("called", "loaded", "none")),
};

const FLIP_2 = {
  ...FLIP,
  waivers: optionalList(oneOf("new-name", "breaks-tests", "data-only", "dependency-change")),
  neighbour_seconds: withDefault(between(1, 86_400), 120),
  verdict: oneOf(...FLIP_VERDICTS, "QUALIFIED"),
  reason: orNull(oneOf(...FLIP_REASONS, "new-name", "breaks-tests")),
  reach: orNull(oneOf("called", "loaded", "read", "none")),
};

const CHECK_KINDS = new Map([
  ["file", table({ path: string, contains: orNull(string) })],
  ["tests", table({ tests: listOf(string, 1), function: orNull(string) })],
]);

function missionCheck(value, place) {
  const { kind } = table({ kind: oneOf(...CHECK_KINDS.keys()) })(value, place);
  return { kind, ...CHECK_KINDS.get(kind)(value, place) };
}

const MISSION_REASONS = ["violation", "check-failed", "tampered", "crashed", "setup-error", "not-run", "flaky"];

const MISSION = {
  rules: string,
  text: string,
  allow: orNull(listOf(string)),
  checks: listOf(missionCheck, 1),
  hidden: optionalList(string),
  tests: optionalList(string),
  reruns: between(1, MAX_RERUNS),
  agent: table({
    name: string,
    network: boolean,
    variables: optionalList(identifier),
    exit_status: orNull(integer),
    stopped: orNull(string),
    home: orNull(digest),
    tmp: orNull(digest),
  }),
  hindrance: orNull(string),
  verdict: oneOf("VERIFIED", "FAILED", "UNCERTAIN"),
  reason: orNull(oneOf(...MISSION_REASONS)),
};

const MISSION_2 = {
  ...MISSION,
  set_aside: optionalList(string),
  added_test_files: optionalList(string),
  removed_test_files: optionalList(string),
  neighbour_seconds: FLIP_2.neighbour_seconds,
  reason: orNull(oneOf(...MISSION_REASONS, "breaks-tests", "vacuous")),
};

// For each name of rules: the kind of claim that has them, its table, and the version of the records that they judge.
export const RULES = new Map([
  ["flip/1", { kind: "flip", read: table(FLIP), recordVersion: 1 }],
  ["flip/2", { kind: "flip", read: table(FLIP_2), recordVersion: 2 }],
  ["mission/1", { kind: "mission", read: table(MISSION), recordVersion: 1 }],
  ["mission/2", { kind: "mission", read: table(MISSION_2), recordVersion: 2 }],
]);

export const RUN_KINDS = new Map([
  ["pytest", { read: table(PYTEST_RUN), recordVersion: 1 }],
  ["pytest/2", { read: table({ ...PYTEST_RUN, doctest_modules: optionalList(string) }), recordVersion: 2 }],
  ["unittest", { read: table(UNITTEST_RUN), recordVersion: 2 }],
  ["node-test", toolRun("node", { ...NODE_RUN, ...NO_CONFIG })],
  ["vitest", toolRun("node", NODE_RUN)],
  ["jest", toolRun("node", NODE_RUN)],
  ["mocha", toolRun("node", NODE_RUN)],
  ["go-test", toolRun("go", GO_RUN)],
  ["cargo-test", toolRun("rust", CARGO_RUN)],
  ["maven", toolRun("maven", MAVEN_RUN)],
  ["junit", toolRun("command", JUNIT_RUN)],
]);

const ENVIRONMENT_KINDS = new Map([
  ["cpython", { read: table(CPYTHON) }],
  ["cpython-per-side", { read: table({ ...CPYTHON, buggy_wheels: listOf(WHEEL) }) }],
  ["layers", { read: table(LAYERS) }],
  ["none", { read: table({}) }],
]);

// By field of the predicate, in the order of [S11]: the known kinds.
export const KINDS = {
  claim: new Set(Array.from(RULES.values(), ({ kind }) => kind)),
  run: new Set(RUN_KINDS.keys()),
  environment: new Set(ENVIRONMENT_KINDS.keys()),
};

// Reads an object by the table that one of its fields names. [S11] has checked its `kind` already.
const chosenBy = (field, choices) => (value, place) => ({
  kind: value.get("kind"),
  ...choices.get(value.get(field)).read(value, place),
});

const PROVENANCE = table({
  agent: string,
  attempts: listOf(table({ reason: orNull(string) })),
  network: withDefault(boolean, false),
  variables: optionalList(identifier),
  model_labelled_intent: orNull(oneOf("intended", "unintended", "unclear")),
  review_base: orNull(gitId),
});

// Less the header, and what [S11] to [S13] have read already.
export const PREDICATE = table({
  created: time,
  producer: string,
  source: SOURCE,
  claim: chosenBy("rules", RULES),
  run: chosenBy("kind", RUN_KINDS),
  environment: chosenBy("kind", ENVIRONMENT_KINDS),
  evidence: table(TREE_REFERENCE),
  host: HOST,
  salt: orNull(digest),
  cites: optionalList(digest),
  provenance: orNull(PROVENANCE),
});

export const WITNESS_PREDICATE = table({
  witness: string,
  created: time,
  producer: string,
  checked: oneOf("integrity", "sealed", "independent"),
  outcome: oneOf("intact", "reproduced", "diverged"),
  host: HOST,
  python: orNull(string),
  reruns: orNull(integer),
  verdict: orNull(string),
  reason: orNull(string),
  detail: orNull(string),
  hash_seeds: orNull(listOf(integer)),
  clock: orNull(string),
  emulated: orNull(string),
  toolchain: orNull(string),
});
