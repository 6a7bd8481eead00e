// The rows that the judges of `flip/1` and `flip/2` share (§6.6), and the way in which rows are tried.
// A row takes the facts, and gives a sentence that says why it applies, or null.

import { isRegular } from "../git/files.mjs";
import { moduleOf } from "../sides/test_ids.mjs";
import { describeResult, isAdmitted, matches, namedResults, sameResult, testsById } from "./results.mjs";
import { timeout } from "./runs.mjs";
import { counted } from "./sentences.mjs";

// Gives the facts that rows read. Each of `runs` has its `side`, `number` and `record`, and the named tests' `results`.
export function gatherFacts(trial, records, reruns, resultReader) {
  const { claim } = trial;
  const sides = trial.hasTwoSides ? ["buggy", "fixed"] : ["buggy"];
  const runs = [];
  const firstRuns = new Map();
  for (const side of sides) {
    for (const [index, record] of (records.runs.get(side) ?? []).entries()) {
      const run = { side, number: index + 1, record, results: namedResults(trial, side, record, resultReader) };
      runs.push(run);
      if (index === 0) firstRuns.set(side, run);
    }
  }
  return { trial, claim, reruns, sides, runs, firstRuns };
}

// Gives a sentence on the first of the runs for which `faultOf` has words, or null.
export function inAnyRun(runs, faultOf) {
  for (const run of runs) {
    const fault = faultOf(run);
    if (fault) return `Run ${run.number} on the ${run.side} side ${fault}.`;
  }
  return null;
}

// Likewise, but passes over admitted runs, and gives `faultOf` the record.
export function inAnyRunNotAdmitted({ claim, runs }, faultOf) {
  const notAdmitted = runs.filter(({ side, record }) => !isAdmitted(claim, side, record));
  return inAnyRun(notAdmitted, ({ record }) => faultOf(record));
}

// Gives the first result in the runs that meets the condition, with its `id` and `run`, or null.
export function findResult(runs, condition) {
  for (const run of runs) {
    for (const [id, result] of run.results) {
      if (condition(result, id, run)) return { id, result, run };
    }
  }
  return null;
}

// Gives a sentence on the first result in the runs that has this outcome, or null.
export function anyResultIs(runs, outcome) {
  const found = findResult(runs, (result) => result.outcome === outcome);
  return found && `On the ${found.run.side} side, ${found.id} ${describeResult(found.result)}.`;
}

// [V3]
export function noChange({ trial }) {
  if (!trial.hasTwoSides || trial.changedPaths.size > 0) return null;
  return "Apart from test files, the fix changes nothing.";
}

export const timedOut = (facts) => inAnyRunNotAdmitted(facts, timeout); // [V5]

function absentModule({ trial, claim }) {
  const module = claim.tests.map(moduleOf).find((path) => !isRegular(trial.entryOfSide("buggy", path)));
  return module === undefined ? null : `The buggy side has no file ${module}.`;
}

function wrongNumberOfRuns({ reruns, sides, runs }) {
  for (const side of sides) {
    const made = runs.filter((run) => run.side === side).length;
    if (made !== reruns) return `The ${side} side has ${counted(made, "run")}, and should have ${reruns}.`;
  }
  return null;
}

function newlySkippedSubtests({ claim, runs, firstRuns }) {
  const onBuggy = testsById(firstRuns.get("buggy").record);
  const skipped = (tests, id) => tests.get(id)?.skipped_subtests ?? 0;
  const fixedRuns = runs.filter((run) => run.side === "fixed");
  return inAnyRun(fixedRuns, ({ record }) => {
    const onFixed = testsById(record);
    const id = claim.tests.find((each) => skipped(onFixed, each) > skipped(onBuggy, each));
    return id === undefined ? null : `skips subtests of ${id} that the buggy side ran`;
  });
}

// [V8]. The rows after this one can count on a first run on each side, and on results that passed or failed.
function notRun(facts) {
  if (facts.claim.tests.length === 0) return "The claim names no test.";
  return (
    anyResultIs(facts.runs, "not-run") ?? absentModule(facts) ?? wrongNumberOfRuns(facts) ?? newlySkippedSubtests(facts)
  );
}

// [V9]
function flaky({ runs, firstRuns }) {
  const inFirstRun = (id, run) => firstRuns.get(run.side).results.get(id);
  const found = findResult(runs, (result, id, run) => !sameResult(result, inFirstRun(id, run)));
  if (!found) return null;
  const { id, result, run } = found;
  const [first, later] = [inFirstRun(id, run), result].map(describeResult);
  return `On the ${run.side} side, ${id} ${first} in run 1, but ${later} in run ${run.number}.`;
}

// [V10]
function passesOnBuggy({ firstRuns }) {
  const found = findResult([firstRuns.get("buggy")], (result) => result.outcome === "passed");
  return found && `The test ${found.id} passes on the buggy side, so it does not show the bug.`;
}

// [V11]
function wrongFailure({ trial, claim: { expect }, firstRuns }) {
  if (expect === null) {
    return trial.hasTwoSides ? null : "The claim has no fix, and does not say which failure to expect.";
  }
  const found = findResult([firstRuns.get("buggy")], (result) => !matches(result.failure, expect));
  return found && `The claim expects ${expect}, but ${found.id} ${describeResult(found.result)}.`;
}

// [V12]
function failsOnFixed({ trial, firstRuns }) {
  return trial.hasTwoSides ? anyResultIs([firstRuns.get("fixed")], "failed") : null;
}

export const ROWS_V8_TO_V12 = [
  ["not-run", notRun],
  ["flaky", flaky],
  ["passes-on-buggy", passesOnBuggy],
  ["wrong-failure", wrongFailure],
  ["fails-on-fixed", failsOnFixed],
];

// [V13], and the condition of [H17].
export function vacuous({ trial, reach }) {
  if (reach !== "none") return null;
  const code = trial.hasTwoSides ? "code that the fix changes" : "project's code";
  return `Nothing shows that the tests ran any of the ${code}.`;
}

function provenSentence({ trial, claim, reruns }) {
  const subject = claim.tests.length === 1 ? "The test" : `Each of the ${claim.tests.length} tests`;
  if (!trial.hasTwoSides) return `${subject} fails as expected in ${counted(reruns, "run")}. There is no fix.`;
  return `${subject} fails on the buggy side and passes on the fixed side, in ${counted(reruns, "run")} on each.`;
}

// Tries the rows in order ([V17], [H13]), and gives the judgement. Each is a reason and a function, as above.
export function judgeByRows(rows, facts) {
  const results = new Map(Array.from(facts.firstRuns, ([side, run]) => [side, run.results]));
  const details = { results, broken: [], checks: [], violations: [] };
  for (const [reason, row] of rows) {
    const sentence = row(facts);
    const reach = reason === "vacuous" ? facts.reach : null; // [V15]
    if (sentence) return { verdict: "UNCERTAIN", reason, reach, sentence, ...details };
  }
  const verdict = facts.trial.hasTwoSides ? "VERIFIED" : "PARTIAL"; // [V14]
  return { verdict, reason: null, reach: facts.reach, sentence: provenSentence(facts), ...details };
}
