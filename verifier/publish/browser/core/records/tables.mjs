// The tables of run records and traces: §6.3 for the first version, and §20.2 for the second.

import { parseJson } from "../json.mjs";
import { RULES } from "../tables.mjs";
import {
  boolean, count, gitId, integer, listOf, mapOf, oneOf, orNull, string, table, withDefault,
} from "../types.mjs";

const optionalList = (type) => withDefault(listOf(type), []);
const OPTIONAL_TEXT = withDefault(string, "");
const FLAG = withDefault(boolean, false);

const FAILURE = table({
  exception: string,
  bases: optionalList(string),
  file: orNull(string),
  function: orNull(string),
  line: orNull(integer),
  message: OPTIONAL_TEXT,
});

const PHASE = table({
  outcome: oneOf("passed", "failed", "skipped", "xfailed", "unfinished"),
  raised: orNull(FAILURE),
  note: OPTIONAL_TEXT,
});

const COLLECTION = table({
  id: string,
  outcome: oneOf("failed", "skipped"),
  raised: orNull(FAILURE),
  note: OPTIONAL_TEXT,
});

const TEST = {
  id: string,
  setup: orNull(PHASE),
  call: orNull(PHASE),
  teardown: orNull(PHASE),
  failed_subtest: orNull(FAILURE),
  skipped_subtests: withDefault(count, 0),
};

const TEST_2 = {
  ...TEST,
  missing: orNull(table({ kind: oneOf("name", "module"), name: string })),
  uncaught: orNull(FAILURE),
  returned_false: FLAG,
  never_awaited: FLAG,
};

// It may be null, but has no default.
const reportedStatus = (value, place) => orNull(integer)(value, place);

const RUN = {
  side: string,
  tree: gitId,
  hash_seed: count,
  ending: oneOf("exited", "timeout", "stopped"),
  exit_status: integer,
  reported_status: reportedStatus,
  collection: optionalList(COLLECTION),
  tests: optionalList(table(TEST)),
  changed: optionalList(string),
  restored: optionalList(string),
  milliseconds: withDefault(count, 0),
};

const RUN_2 = {
  ...RUN,
  tests: optionalList(table(TEST_2)),
  grade: oneOf("phases", "outcomes"),
  missing_imports: optionalList(table({ file: string, name: string })),
  out_of_time: optionalList(string),
};

const TRACE = {
  side: string,
  tree: gitId,
  called: withDefault(mapOf(string, listOf(string)), new Map()),
  loaded: optionalList(string),
};

const CONTACT = table({ path: string, how: oneOf("called", "loaded", "read", "opened"), name: OPTIONAL_TEXT });

const TRACE_2 = {
  ...TRACE,
  contacts: optionalList(CONTACT),
  assertions_not_passed: optionalList(table({ file: string, line: integer })),
};

// By record version (§20.1).
const RUN_TABLES = { 1: table(RUN), 2: table(RUN_2) };
const TRACE_TABLES = { 1: table(TRACE), 2: table(TRACE_2) };

function parse(tables, bytes, rules, name) {
  const place = { reason: "bad-record", name };
  const read = tables[RULES.get(rules).recordVersion];
  return read(parseJson(bytes, place.reason, name), place); // [R3]
}

// Gives the run record in these bytes, with its defaults filled in. `name` is what a refusal calls it.
export const parseRun = (bytes, rules, name = "the run record") => parse(RUN_TABLES, bytes, rules, name);

// Gives the trace in these bytes, likewise.
export const parseTrace = (bytes, rules, name = "the trace") => parse(TRACE_TABLES, bytes, rules, name);
