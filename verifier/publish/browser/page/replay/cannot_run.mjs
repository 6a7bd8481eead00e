// Why a replay here gave no verdict. This Python is never the one on record, so nothing is a dissent ([X25]).

// `need` is a short code for the cause, and `message` a sentence that may quote a stranger's text.
export class CannotRunHere extends Error {
  constructor(need, message) {
    super(message);
    this.need = need;
  }
}

// Pyodide has words of its own for the standard modules that it leaves out.
const NO_MODULE = /^(No module named|The module) '([\w.]+)'/;

const LACKING = new Map([
  ["threads", "start a thread"],
  ["processes", "start a process"],
  ["sockets", "use a socket"],
]);

// Throws if the statement alone shows that the exhibit cannot be replayed in a browser.
export function checkReplayable({ claim, run, environment }) {
  if (claim.kind !== "flip") {
    throw new CannotRunHere("mission", "This page replays bug fixes, and this exhibit is an agent’s mission.");
  }
  if (claim.verdict === "UNCERTAIN") {
    throw new CannotRunHere("uncertain", "The claim is UNCERTAIN on record, so there is no result to reproduce.");
  }
  if (!["pytest", "pytest/2", "unittest"].includes(run.kind) || !environment.kind.startsWith("cpython")) {
    throw new CannotRunHere("language", `This page runs only pytest and unittest, and these tests need ${run.kind}.`);
  }
  const services = (environment.services ?? []).map(({ name }) => name);
  if (services.length > 0) {
    throw new CannotRunHere("service", `A browser cannot start the tests’ server: ${services.join(", ")}.`);
  }
  // [X25]
  if (claim.expect === "timeout" || claim.expect === "crash") {
    throw new CannotRunHere("hang-or-crash", "The bug is a hang or a crash, which this Python could cause by itself.");
  }
}

function lacking({ need }) {
  return new CannotRunHere(need, `The tests ${LACKING.get(need)}, which Python cannot do in a browser.`);
}

// Throws if a named test itself asked for a thread, a process or a socket. The refusal may have been caught, and
// may then have made the test fail or pass, so the run says nothing even if it looks like the record.
export function checkNeeds(run) {
  const found = run.needs.find(({ need, duringTests }) => duringTests && LACKING.has(need));
  if (found) throw lacking(found);
}

function failuresOf({ collection, tests }) {
  const phases = tests.flatMap((test) => [test.setup, test.call, test.teardown]);
  return [...collection, ...phases].map((part) => part?.raised).filter(Boolean);
}

// Returns the first module that these runs could not find, though no run on record missed it.
function moduleLackingOnlyHere(runs, records) {
  const lacked = (record) => failuresOf(record).map(({ message }) => NO_MODULE.exec(message)?.[2]);
  const onRecord = new Set([...records.runs.values(), ...records.neighbours.values()].flat(2).flatMap(lacked));
  return runs.flatMap((run) => lacked(run.record)).find((name) => name && !onRecord.has(name));
}

// Returns the likeliest cause for which these runs differ from the record. `comparison` is what the judge found.
export function explainDifference({ runs, comparison, contents, predicate, pythonVersion }) {
  const needs = runs.flatMap((run) => run.needs);
  const stopped = runs.find((run) => run.ceiling);
  const asked = needs.find(({ need }) => LACKING.has(need));
  const module = moduleLackingOnlyHere(runs, contents.records);
  const unloaded = runs.flatMap((run) => run.record.collection).find(({ raised }) => raised)?.raised;
  // Native code that a package did without is not the cause if another module was missed, or loading failed otherwise.
  const mayBeNative = !unloaded || [unloaded.exception, ...unloaded.bases].includes("builtins.ImportError");
  const native = mayBeNative && needs.find(({ need, name }) => need === "native" && name === (module ?? name));
  const loadError = unloaded ? ` The error was ${unloaded.exception}: ${unloaded.message}` : "";
  const here = `Here: ${comparison.sentence}${loadError}`;
  if (stopped) return new CannotRunHere("limit", `A run could not finish in the browser: ${stopped.ceiling}.`);
  if (comparison.reason === "timeout") {
    const seconds = predicate.run.timeout_seconds;
    return new CannotRunHere("time", `A step outlasted the exhibit’s limit of ${seconds} s. Python is slower here.`);
  }
  if (native) {
    return new CannotRunHere("native", `The tests import ${native.name}, which is native code for Linux. ${here}`);
  }
  if (module) {
    return new CannotRunHere("module", `The tests import ${module}, which this page’s Python lacks. ${here}`);
  }
  if (asked) return lacking(asked);
  const { version, platform } = predicate.environment.runtime;
  const difference = `The record is of Python ${version} on ${platform}, and the results differ under ${pythonVersion}`;
  return new CannotRunHere("other-python", `${difference} in WebAssembly. ${here}`);
}
