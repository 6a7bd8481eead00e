// The tables of §4, §8 and §16. Paths, folders and keys are plain strings as far as types go.

import { MAX_RERUNS } from "./limits.mjs";
import {
  argument, between, boolean, count, digest, gitId, identifier, integer, listOf, mapOf, matching, object, oneOf,
  orNull, platform, string, table, time, withDefault,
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
  name: orNull(string),
  repository: orNull(string),
});

const PYTEST_RUN = table({
  directory: withDefault(string, ""),
  config: orNull(string),
  args: optionalList(argument),
  env: optionalMap(identifier, argument),
  timeout_seconds: between(1, 86_400),
});

const WHEEL = table({
  filename: matching("a wheel's name", /[A-Za-z0-9][A-Za-z0-9._+!-]{0,250}\.whl/),
  sha256: digest,
  built: withDefault(boolean, false),
});

const CPYTHON = table({
  runtime: table({
    ...TREE_REFERENCE,
    python: string,
    version: matching("a version of Python 3", /3\.[0-9]{1,3}\.[0-9]{1,3}[a-z0-9+]{0,8}/),
    platform,
    programs: withDefault(listOf(matching("a program's name", /[A-Za-z0-9][A-Za-z0-9._+-]{0,63}/), 0, 64), []),
  }),
  wheels: listOf(WHEEL),
  build_wheels: optionalList(WHEEL),
  projects: optionalList(table({ path: string, version: orNull(argument) })),
  import_paths: withDefault(listOf(string), [""]),
  package_folders: optionalMap(matching("a dotted name", /[A-Za-z_]\w*(\.[A-Za-z_]\w*){0,7}/), string),
  builds: optionalMap(string, table(TREE_REFERENCE)),
});

const HOST = table({ platform, sandbox: orNull(string), cpus: orNull(count), machine: orNull(digest) });

const FLIP = table({
  text: string,
  tests: listOf(string),
  expect: orNull(matching("a string with something in it", /[^]+/)),
  reruns: between(1, MAX_RERUNS),
  added_test_files: optionalList(string),
  removed_test_files: optionalList(string),
  also: optionalList(string),
  verdict: oneOf("VERIFIED", "PARTIAL", "FAILED", "UNCERTAIN"),
  reason: orNull(
    oneOf(
      "no-change", "tampered", "timeout", "crashed", "setup-error", "not-run", "flaky", "passes-on-buggy",
      "wrong-failure", "fails-on-fixed", "vacuous",
    ),
  ),
  reach: orNull(oneOf("called", "loaded", "none")),
});

const CHECK_KINDS = new Map([
  ["file", table({ path: string, contains: orNull(string) })],
  ["tests", table({ tests: listOf(string, 1), function: orNull(string) })],
]);

function missionCheck(value, place) {
  const { kind } = table({ kind: oneOf(...CHECK_KINDS.keys()) })(value, place);
  return CHECK_KINDS.get(kind)(value, place);
}

const MISSION = table({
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
  reason: orNull(oneOf("violation", "check-failed", "tampered", "crashed", "setup-error", "not-run", "flaky")),
});

export const RULES = new Map([["flip", "flip/1"], ["mission", "mission/1"]]);

// By field of the predicate, in the order of [S11]: the table of each known kind.
export const KINDS = {
  claim: new Map([["flip", FLIP], ["mission", MISSION]]),
  run: new Map([["pytest", PYTEST_RUN]]),
  environment: new Map([["cpython", CPYTHON], ["none", table({})]]),
};

const byKind = (tables) => (value, place) => tables.get(value.get("kind"))(value, place);

const PROVENANCE = table({
  agent: string,
  attempts: listOf(table({ reason: orNull(string) })),
  network: withDefault(boolean, false),
  variables: optionalList(identifier),
  model_labelled_intent: orNull(oneOf("intended", "unintended", "unclear")),
});

// Less the header, and what [S11] to [S13] have read already.
export const PREDICATE = table({
  created: time,
  producer: string,
  source: SOURCE,
  claim: byKind(KINDS.claim),
  run: byKind(KINDS.run),
  environment: byKind(KINDS.environment),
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
});
