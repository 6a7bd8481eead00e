// Runs the rounds of neighbouring tests that the rules flip/2 need (§20.5, [X15]).

import { roundsNeeded } from "../../core/judges/neighbours.mjs";
import { plainResult2 } from "../../core/judges/results.mjs";
import { moduleOf } from "../../core/sides/test_ids.mjs";

const selects = (selector, id) => id === selector || id.startsWith(`${selector}::`) || id.startsWith(`${selector}[`);

export const passes = (test) => plainResult2(test, "phases").outcome === "passed";

// Runs what `selectors` select in one module, and starts again behind each test that ends its run, so that such a test
// hides no other. Returns the runs, and the selectors for which no time was left.
async function runModule(harness, side, seed, selectors, secondsLeft) {
  const runs = [];
  const begun = new Set();
  let waiting = selectors;
  while (waiting.length > 0 && secondsLeft() > 0) {
    const selection = { tests: waiting, seed, exact: runs.length > 0, seconds: secondsLeft };
    const run = await harness.run(side, `neighbours in ${moduleOf(selectors[0])}, round ${seed}`, selection);
    runs.push(run);
    const before = begun.size;
    run.record.tests.forEach(({ id }) => begun.add(id));
    if (begun.size === before) return { runs, waiting: run.ceiling ? waiting : [] };
    waiting = runs[0].collected.filter((id) => !begun.has(id) && selectors.some((each) => selects(each, id)));
  }
  return { runs, waiting };
}

// Returns what kept a module from loading, under the module's own name, whichever file was the cause.
function collectionOf(module, { record, ceiling }) {
  if (ceiling) return [];
  const parts = record.collection.filter(({ id }) => moduleOf(id) === module || record.tests.length === 0);
  if (parts.length === 0 && record.tests.length === 0 && record.reported_status === null) {
    return [{ id: module, outcome: "failed", raised: null, note: "the run ended before its first test" }];
  }
  const part = parts.find(({ outcome }) => outcome === "failed") ?? parts[0];
  return part ? [{ ...part, id: module }] : [];
}

// Runs one round, each module in an interpreter of its own. Returns its runs, and their records merged into one.
async function runRound(harness, side, seed) {
  const { claim } = harness;
  const selectors = Map.groupBy(new Set([...claim.tests.map(moduleOf), ...claim.also]), moduleOf);
  const deadline = Date.now() + 1000 * claim.neighbour_seconds;
  const secondsLeft = () => (deadline - Date.now()) / 1000;
  const round = {
    side, tree: harness.sides.get(side).id, hash_seed: seed, grade: "phases", ending: "exited", exit_status: 0,
    tests: [], collection: [], missing_imports: [], changed: [], restored: [], out_of_time: [],
  };
  const allRuns = [];
  const addModule = async ([module, own]) => {
    const { runs, waiting } = await runModule(harness, side, seed, own, secondsLeft);
    round.out_of_time = round.out_of_time.concat(waiting);
    if (runs.length > 0) round.collection.push(...collectionOf(module, runs[0]));
    for (const { record, ceiling } of runs) {
      const last = record.tests.at(-1);
      const isCutOff = Boolean(ceiling) && last !== undefined && !passes(last);
      if (isCutOff) round.out_of_time.push(last.id);
      round.tests = round.tests.concat(isCutOff ? record.tests.slice(0, -1) : record.tests);
      for (const field of ["missing_imports", "changed", "restored"]) round[field] = round[field].concat(record[field]);
      round.exit_status ||= record.exit_status;
    }
    allRuns.push(...runs);
  };
  await Promise.all(Array.from(selectors, addModule));
  return { record: { ...round, reported_status: round.exit_status }, runs: allRuns };
}

// Makes rounds until the rules need no more. Returns the `rounds` by side, and all their `runs`.
export async function runNeighbours(harness) {
  const rounds = new Map([["fixed", []], ["buggy", []]]);
  const runs = [];
  const addRound = async (side) => {
    const round = await runRound(harness, side, rounds.get(side).length + 1);
    rounds.get(side).push(round.record);
    runs.push(...round.runs);
  };
  for (;;) {
    const needed = roundsNeeded(harness.claim, rounds);
    const lacking = Array.from(rounds.keys()).filter((side) => rounds.get(side).length < needed.get(side));
    if (lacking.length === 0) return { rounds, runs };
    await Promise.all(lacking.map(addRound));
  }
}
