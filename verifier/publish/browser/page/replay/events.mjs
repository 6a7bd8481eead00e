// Reads the events that a probe sends, one JSON object a line, into the fields of a run record (§6.3, §20.2).
// They come from a stranger's worker. Whoever calls this checks the record's types afterwards.

const PHASES = ["setup", "call", "teardown"];
const MOST_COLLECTION_REPORTS = 100;
const MOST_MISSING_IMPORTS = 1000;

// Returns the event on each complete line. Throws a SyntaxError at a line that holds none.
export function parseEvents(text) {
  return text.split("\n").slice(0, -1).map((line) => ({ ...JSON.parse(line) }));
}

export const eventsOf = (events, kind) => events.filter(({ event }) => event === kind);

// Returns a failure without what it shows to be missing, which a record keeps in another place.
function failureOf(raised) {
  if (!raised) return null;
  const { missing, ...failure } = raised;
  return failure;
}

// Returns the record of one test, from its events.
function testOf(id, events, hasSecondRecords) {
  const test = { id, setup: null, call: null, teardown: null, failed_subtest: null, skipped_subtests: 0 };
  for (const { event, phase, outcome, raised, note = "" } of events) {
    if (event === "subtest" && raised) test.failed_subtest ??= failureOf(raised);
    if (event === "subtest" && !raised) test.skipped_subtests += 1;
    // Nothing that is said later undoes a failure.
    if (event === "phase" && PHASES.includes(phase) && test[phase]?.outcome !== "failed") {
      test[phase] = { outcome, raised: failureOf(raised), note };
    }
  }
  if (!hasSecondRecords) return test;
  const uncaught = failureOf(eventsOf(events, "uncaught")[0]?.raised);
  const first = test.setup?.raised ?? test.failed_subtest ?? test.call?.raised ?? test.teardown?.raised ?? uncaught;
  const isFirst = ({ raised }) => raised && JSON.stringify(failureOf(raised)) === JSON.stringify(first);
  return {
    ...test,
    uncaught,
    missing: events.find(isFirst)?.raised.missing ?? null,
    returned_false: eventsOf(events, "returned_false").length > 0,
    never_awaited: eventsOf(events, "never_awaited").length > 0,
  };
}

// Returns the fields of a run record that the probe reports.
export function reportOf(events, hasSecondRecords) {
  const eventsById = Map.groupBy(events, ({ id }) => id);
  const begun = new Set(events.filter(({ event }) => event === "phase" || event === "subtest").map(({ id }) => id));
  const report = {
    reported_status: eventsOf(events, "end").at(-1)?.status ?? null,
    tests: Array.from(begun, (id) => testOf(id, eventsById.get(id), hasSecondRecords)),
    collection: eventsOf(events, "collection").slice(0, MOST_COLLECTION_REPORTS).map((event) => ({
      id: event.id,
      outcome: event.outcome === "skipped" ? "skipped" : "failed",
      raised: failureOf(event.raised),
      note: event.note ?? "",
    })),
  };
  if (!hasSecondRecords) return report;
  const missingImports = eventsOf(events, "missing_import").map(({ id, note }) => ({ file: id, name: note }));
  return { ...report, grade: "phases", missing_imports: missingImports.slice(0, MOST_MISSING_IMPORTS) };
}

// Returns what the run asked for that a browser lacks, and for each whether a test had begun by then.
export function needsOf(events) {
  const needs = [];
  let duringTests = false;
  for (const { event, id, note } of events) {
    if (event === "phase") duringTests = true;
    if (event === "need") needs.push({ need: id, name: String(note).slice(0, 200), duringTests });
  }
  return needs;
}

// Returns the texts that the events of one kind list.
export function listedIn(events, kind) {
  return eventsOf(events, kind).flatMap(({ ids }) => ids).filter((text) => typeof text === "string");
}
