// What one test did in one run: §6.4 for records of the first version, and §20.3 for those of the second.
// A result has an `outcome` (passed, failed, setup-error or not-run), a `failure` if it failed, and `newName`.

import { moduleOf } from "../sides/test_ids.mjs";

const PASSED = { outcome: "passed", failure: null, newName: false };
const NOT_RUN = { outcome: "not-run", failure: null, newName: false };
const SETUP_ERROR = { outcome: "setup-error", failure: null, newName: false };

const failed = (failure, newName = false) => ({ outcome: "failed", failure, newName });

// Gives a failure that the judge states itself, where a record has none.
const statedFailure = (exception, file = null) => ({
  exception, bases: [], file, function: null, line: null, message: "",
});

export const lastDottedPart = (text) => text.slice(text.lastIndexOf(".") + 1);
export const firstDottedPart = (text) => text.split(".", 1)[0];

// Gives the phases of a test that began.
export const phasesOf = (test) => [test.setup, test.call, test.teardown].filter((phase) => phase !== null);

export const hasPhase = (test, outcome) => phasesOf(test).some((phase) => phase.outcome === outcome);

export const testsById = (run) => new Map(run.tests.map((test) => [test.id, test]));

// Gives the first of a test's set-up and teardown that failed, or undefined.
export const failedFixture = (test) => [test.setup, test.teardown].find((phase) => phase?.outcome === "failed");

// Says whether a failure matches the name of a class (§6.4).
export function matches(failure, wanted) {
  const isWanted = (name) =>
    lastDottedPart(name) === lastDottedPart(wanted) &&
    (!wanted.includes(".") || firstDottedPart(name) === firstDottedPart(wanted));
  return isWanted(failure.exception) || failure.bases.some(isWanted);
}

export const sameFailure = (a, b) => a.exception === b.exception && a.file === b.file && a.function === b.function;

// Says whether two results are the same (§6.4).
export function sameResult(a, b) {
  if (a.outcome === "failed" && b.outcome === "failed") return sameFailure(a.failure, b.failure);
  return a.outcome === "passed" && b.outcome === "passed";
}

// Says whether a run of a flip is admitted: its last test hangs or crashes, as the claim expects (§6.4, §20.3).
export function isAdmitted(claim, side, run) {
  if (side !== "buggy" || run.reported_status !== null) return false;
  const hangs = claim.expect === "timeout" && run.ending === "timeout";
  const crashes = claim.expect === "crash" && run.ending === "exited";
  const last = run.tests.at(-1);
  if (!(hangs || crashes) || last === undefined || !claim.tests.includes(last.id)) return false;
  const wasSetUp = last.setup?.outcome === "passed" || (last.setup === null && run.grade === "outcomes");
  return wasSetUp && last.call?.outcome === "unfinished";
}

// Gives a test's result by rows 3, 4 and 6 to 8 of [V1], which need no claim.
export function plainResult1(test) {
  if (failedFixture(test)) return SETUP_ERROR;
  const ranToItsEnd = (phase) => phase?.outcome === "passed" || phase?.outcome === "failed";
  if (![test.setup, test.call, test.teardown].every(ranToItsEnd)) return NOT_RUN;
  const failure = test.failed_subtest ?? test.call.raised;
  if (failure) return failed(failure);
  return test.call.outcome === "failed" ? NOT_RUN : PASSED;
}

// Says whether a failure on the buggy side is an own import (§19.6).
function isOwnImport(trial, failure) {
  const { expect } = trial.claim;
  if (expect !== null && ["ImportError", "ModuleNotFoundError"].includes(lastDottedPart(expect))) return false;
  return matches(failure, "builtins.ImportError") && failure.file !== null && trial.isTestFile(failure.file);
}

// Gives a function that gives the result of a named test by [V1], from its second row on.
export function resultReader1(trial, side, run) {
  const tests = testsById(run);
  return (id) => {
    if (!tests.has(id)) return NOT_RUN;
    const result = plainResult1(tests.get(id));
    if (side === "buggy" && result.failure && isOwnImport(trial, result.failure)) return SETUP_ERROR;
    return result;
  };
}

// Gives the failure of a phase (§20.3), or null.
function failureOfPhase(phase, grade) {
  if (phase?.outcome !== "passed" && phase?.outcome !== "failed") return null;
  if (phase.raised === null && phase.outcome === "failed" && grade === "outcomes") return statedFailure("");
  return phase.raised;
}

// Gives a test's first failure (§20.3), or null.
export function firstFailure(test, grade) {
  return (
    failureOfPhase(test.setup, grade) ??
    test.failed_subtest ??
    failureOfPhase(test.call, grade) ??
    failureOfPhase(test.teardown, grade) ??
    test.uncaught ??
    (test.returned_false ? statedFailure("returned False") : null)
  );
}

// Gives a test's plain result by [H8].
export function plainResult2(test, grade) {
  const failure = firstFailure(test, grade);
  if (failure) return failed(failure, test.missing?.kind === "name");
  if (phasesOf(test).some((phase) => phase.outcome !== "passed")) return NOT_RUN;
  if (test.call === null) return NOT_RUN;
  if (grade === "phases" && (test.setup === null || test.teardown === null)) return NOT_RUN;
  return test.never_awaited ? NOT_RUN : PASSED;
}

// Says whether a test's failed set-up or teardown can be the bug (§20.3).
function fixtureCanBeTheBug(side, test, grade) {
  if (side !== "buggy") return false;
  return test.missing?.kind !== "module" || test.failed_subtest !== null || failureOfPhase(test.call, grade) !== null;
}

// Gives a function that gives the result of a named test by [H9], from its second row on.
export function resultReader2(trial, side, run) {
  const tests = testsById(run);
  const lackingNames = new Set(run.missing_imports.map(({ file }) => file));
  return (id) => {
    const test = tests.get(id);
    if (test === undefined) {
      const lacksName = side === "buggy" && lackingNames.has(moduleOf(id));
      return lacksName ? failed(statedFailure("missing name", moduleOf(id)), true) : NOT_RUN;
    }
    const result = plainResult2(test, run.grade);
    if (result.failure && failedFixture(test) && !fixtureCanBeTheBug(side, test, run.grade)) return SETUP_ERROR;
    return result;
  };
}

// Gives the result of each named test in a run, by its id. `resultReader` is one of the two above.
export function namedResults(trial, side, run, resultReader) {
  const { claim } = trial;
  const resultOf = resultReader(trial, side, run);
  const results = new Map(claim.tests.map((id) => [id, resultOf(id)]));
  if (isAdmitted(claim, side, run)) results.set(run.tests.at(-1).id, failed(statedFailure(claim.expect)));
  return results;
}

// Gives what a test did, in words that follow its name.
export function describeResult({ outcome, failure }) {
  if (outcome === "passed") return "passes";
  if (outcome === "not-run") return "did not run";
  if (outcome === "setup-error") return "could not be set up";
  if (failure.exception === "") return "fails";
  const kind = failure.exception.replace(/^builtins\./, "");
  const inFunction = failure.function ? ` in ${failure.function}` : "";
  const inFile = failure.file ? ` (${failure.file})` : "";
  return `fails with ${kind}${inFunction}${inFile}`;
}
