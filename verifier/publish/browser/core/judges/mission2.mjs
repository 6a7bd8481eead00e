// The judge of `mission/2` (§21.4). A row takes the facts and a check, and gives a sentence that says why it applies,
// or null.

import { moduleOf } from "../sides/test_ids.mjs";
import { faultFinder } from "./faults.mjs";
import { gradeChecks, judgeByGrades } from "./mission1.mjs";
import { Neighbours } from "./neighbours.mjs";
import { contactsThatCount } from "./reach.mjs";
import { IdIndex } from "./selectors.mjs";
import { firstAndRest } from "./sentences.mjs";

const isPlain = (check) => check.kind === "tests" && check.function === null;

// Gives the set of a plain check's modules that are not selected as a whole. If there is any, it has neighbours.
function modulesWithNeighbours({ plainSelectors }, check) {
  return new Set(check.tests.map(moduleOf).filter((module) => !plainSelectors.has(module)));
}

// [M24]
function lacksRounds({ neighbours }) {
  return neighbours.lacksRounds() ? "The neighbouring tests were not run as often as the rules need." : null;
}

// [M25]
function breaksTests(facts, check) {
  const modules = modulesWithNeighbours(facts, check);
  const broken = facts.broken.filter((id) => modules.has(moduleOf(id)));
  return broken.length === 0 ? null : `The agent's work breaks ${firstAndRest(broken)}, which passed before it.`;
}

// [M26]
function tamperedAmongNeighbours({ trial, neighbours }) {
  const { changed, restored } = neighbours.newWrites();
  const isGuarded = (path) => trial.isCodeFile(path) || trial.changedPaths.has(path);
  const path = [...changed, ...restored].find(isGuarded) ?? changed.find((each) => trial.isTestFile(each));
  return path === undefined ? null : `The neighbouring tests write to ${path}, and only after the agent's work.`;
}

// [M27]
function failsAmongNeighbours({ neighbours }, check) {
  const [id] = new IdIndex(neighbours.failingByThemselves()).select(check.tests);
  return id === undefined ? null : `The test ${id} passes in its check, but fails when all the tests of its file run.`;
}

// [M28]
function lacksTrace({ records }) {
  const side = ["before", "after"].find((each) => !records.traces.has(each));
  return side === undefined ? null : `Nothing records which code the tests ran ${side} the agent's work.`;
}

function needsContact(trial) {
  const showsWithoutContact = (path) => {
    if (trial.entryOfSide("after", path) === undefined) return true;
    if (trial.isCodeFile(path)) return false;
    return trial.entryOfSide("before", path) === undefined || trial.hasConfigName(path);
  };
  return trial.changedPaths.size === 0 || !Array.from(trial.changedPaths).every(showsWithoutContact);
}

// [M29]
function vacuous({ trial, records, lacksContact }, check) {
  if (!lacksContact) return null;
  const [start] = records.runs.get("before");
  const failedBefore = start.ending === "stopped" || faultFinder(trial, check, start)(start).length > 0;
  return failedBefore ? "The tests pass now, but nothing shows that they met what the agent changed." : null;
}

const ROWS_ON_ROUNDS = [
  ["not-run", lacksRounds],
  ["breaks-tests", breaksTests],
  ["tampered", tamperedAmongNeighbours],
  ["flaky", failsAmongNeighbours],
];

const ROWS_ON_TRACES = [
  ["not-run", lacksTrace],
  ["vacuous", vacuous],
];

// Gives a check's grade after [M33].
function regrade(facts, grade) {
  const { check } = grade;
  if (grade.reason !== null || !isPlain(check)) return grade;
  const hasNeighbours = modulesWithNeighbours(facts, check).size > 0;
  const rows = hasNeighbours ? [...ROWS_ON_ROUNDS, ...ROWS_ON_TRACES] : ROWS_ON_TRACES;
  for (const [reason, row] of rows) {
    const sentence = row(facts, check);
    if (sentence) return { check, reason, sentence };
  }
  return grade;
}

export function judgeMission2(trial, records, reruns) {
  const { claim } = trial;
  const neighbours = new Neighbours(claim, records.neighbours);
  const facts = {
    trial,
    records,
    neighbours,
    broken: neighbours.broken(),
    plainSelectors: new Set(claim.checks.filter(isPlain).flatMap((check) => check.tests)),
    lacksContact: needsContact(trial) && contactsThatCount(trial, records.traces).length === 0,
  };
  const checks = gradeChecks(trial, records, reruns).map((grade) => regrade(facts, grade));
  return { ...judgeByGrades(trial, checks), broken: facts.broken };
}
