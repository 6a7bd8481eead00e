// The faults of one run of a mission, for one `tests` check: [M9] under `mission/1`, and [M22] under `mission/2`.
// A fault has a `subject` (an id, or null for the run), a `class`, a `cause` (a failure, or null) and a `sentence`.

import { moduleOf } from "../sides/test_ids.mjs";
import { describeResult, failedFixture, plainResult1, plainResult2 } from "./results.mjs";
import { crash1, crash2, tampering1, tampering2, timeout } from "./runs.mjs";
import { IdIndex } from "./selectors.mjs";

const fault = (subject, faultClass, cause, sentence) => ({ subject, class: faultClass, cause, sentence });

const idsOf = (run) => run.tests.map(({ id }) => id);

// Gives the fault of a test that has this result, or null.
function faultByResult(test, result) {
  const sentence = `The test ${test.id} ${describeResult(result)}.`;
  if (result.outcome === "failed") return fault(test.id, "check-failed", result.failure, sentence);
  if (result.outcome === "setup-error") return fault(test.id, "setup-error", failedFixture(test).raised, sentence);
  if (result.outcome === "not-run") return fault(test.id, "not-run", null, sentence);
  return test.skipped_subtests > 0 ? fault(test.id, "not-run", null, `The test ${test.id} skips subtests.`) : null;
}

const faultOfTest1 = (test) => faultByResult(test, plainResult1(test));

function faultOfTest2(test, run) {
  const result = plainResult2(test, run.grade);
  const runnerFailed = result.outcome === "failed" && test.missing === null && test.setup?.raised?.file === null;
  if (runnerFailed) return fault(test.id, "setup-error", result.failure, `The test ${test.id} could not be set up.`);
  return faultByResult(test, result);
}

// What [M22] changes in [M9].
const VERSIONS = new Map([
  ["mission/1", { tampering: tampering1, crash: crash1, faultOfTest: faultOfTest1 }],
  ["mission/2", { tampering: tampering2, crash: crash2, faultOfTest: faultOfTest2 }],
]);

function faultOfWholeRun(trial, run) {
  const { tampering, crash } = VERSIONS.get(trial.claim.rules);
  const tampered = tampering(trial, run);
  if (tampered) return fault(null, "tampered", null, `A run of the tests ${tampered}.`);
  const ended = timeout(run) ?? crash(run);
  return ended && fault(null, "check-failed", null, `A run of the tests ${ended}.`);
}

function faultsOfImports(run, modules) {
  const modulesThatRan = new Set(idsOf(run).map(moduleOf));
  const faults = [];
  for (const { file, name } of run.missing_imports ?? []) {
    const bearsOnCheck = modules.has(file) || !modulesThatRan.has(file);
    if (bearsOnCheck) faults.push(fault(file, "check-failed", null, `The code lacks ${name}, which ${file} needs.`));
  }
  return faults;
}

function faultOfCollection({ id, outcome, raised }) {
  if (outcome === "failed") return fault(id, "setup-error", raised, `The file ${id} could not be loaded.`);
  return fault(id, "not-run", null, `The file ${id} was skipped.`);
}

// Gives the set of the modules, and of each end of one after a `/`.
function withEnds(modules) {
  const ends = new Set();
  for (const module of modules) {
    const names = module.split("/");
    for (let first = 0; first < names.length; first++) ends.add(names.slice(first).join("/"));
  }
  return ends;
}

// Gives a function that gives the faults of a run for this check. `start` is run 1 of `before`.
export function faultFinder(trial, check, start) {
  const { claim } = trial;
  const { faultOfTest } = VERSIONS.get(claim.rules);
  const modules = new Set(check.tests.map(moduleOf));
  const moduleEnds = withEnds(modules);
  const known = new IdIndex([...claim.tests, ...idsOf(start)]).select(check.tests);
  const expected = Array.from(new Set([...check.tests, ...known]));
  return (run) => {
    const wholeRunFault = faultOfWholeRun(trial, run);
    if (wholeRunFault) return [wholeRunFault];

    const index = new IdIndex(idsOf(run));
    const selected = index.select(check.tests);
    const tests = run.tests.filter(({ id }) => selected.has(id));
    const testFaults = tests.map((test) => faultOfTest(test, run)).filter((found) => found !== null);
    const faults = [...testFaults, ...faultsOfImports(run, modules)];

    const missing = expected.filter((id) => !index.hasSelected(id));
    let entries = run.collection.filter(({ id }) => moduleEnds.has(moduleOf(id)));
    if (entries.length === 0 && missing.length > 0) entries = run.collection;
    if (entries.length > 0) return faults.concat(entries.map(faultOfCollection));
    return faults.concat(missing.map((id) => fault(id, "not-run", null, `No test ran for ${id}.`)));
  };
}
