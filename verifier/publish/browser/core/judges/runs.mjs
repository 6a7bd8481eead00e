// What can be wrong with a run as a whole, for flips and missions alike. Each function gives the words that follow
// the run's name in a sentence, or null if the run does not have that fault.

import { firstFailure, hasPhase, phasesOf } from "./results.mjs";

export const failedCollections = (run) => run.collection.filter((entry) => entry.outcome === "failed");

function hiddenException(run) {
  const hides = (phase) => phase.outcome === "passed" && phase.raised !== null;
  const test = run.tests.find((each) => phasesOf(each).some(hides));
  return test ? `reports a pass for ${test.id}, which raised an exception` : null;
}

// `guardedTestWrites` are the writes that count if they are to a test file.
function tampering(trial, run, guardedTestWrites) {
  const isGuarded = (path) => trial.isCodeFile(path) || (trial.hasTwoSides && trial.changedPaths.has(path));
  const path =
    [...run.changed, ...run.restored].find(isGuarded) ?? guardedTestWrites.find((each) => trial.isTestFile(each));
  return path === undefined ? hiddenException(run) : `wrote to ${path}`;
}

export const tampering1 = (trial, run) => tampering(trial, run, [...run.changed, ...run.restored]); // [V4]

export const tampering2 = (trial, run) => tampering(trial, run, run.changed); // [H14]

export const timeout = (run) => (run.ending === "timeout" ? "ran out of time" : null); // [V5]

// The part that [V6] and [H15] share.
function earlyEnd(run) {
  if (run.ending === "stopped") return "was stopped at a limit of the sandbox";
  if (run.reported_status === null) return "ended before the test runner had finished";
  const unfinished = run.tests.find((test) => hasPhase(test, "unfinished"));
  if (unfinished) return `never finished ${unfinished.id}`;
  if (run.exit_status === run.reported_status) return null;
  return `exited with the status ${run.exit_status}, but its test runner reported ${run.reported_status}`;
}

// §19.6
function fittingStatuses(run) {
  if (failedCollections(run).length > 0) return [1, 2, 3, 4];
  if (run.tests.some((test) => hasPhase(test, "failed"))) return [1];
  if (run.tests.some((test) => test.failed_subtest !== null || test.call?.outcome === "xfailed")) return [0, 1];
  return run.tests.length > 0 ? [0] : [0, 4, 5];
}

const unexplainedStatus = (run) => `exited with the status ${run.exit_status}, which does not fit what its tests did`;

// [V6], for a run that is not admitted.
export function crash1(run) {
  return earlyEnd(run) ?? (fittingStatuses(run).includes(run.exit_status) ? null : unexplainedStatus(run));
}

// §20.6
function hasFault(run) {
  if (run.missing_imports.length > 0 || failedCollections(run).length > 0) return true;
  return run.tests.some(
    (test) => firstFailure(test, run.grade) !== null || hasPhase(test, "failed") || hasPhase(test, "xfailed"),
  );
}

// [H15], for a run that is not admitted.
export function crash2(run) {
  const failsWithoutCause = run.exit_status !== 0 && run.tests.length > 0 && !hasFault(run);
  return earlyEnd(run) ?? (failsWithoutCause ? unexplainedStatus(run) : null);
}
