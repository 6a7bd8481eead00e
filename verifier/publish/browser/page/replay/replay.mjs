// Steps 17 to 20 in the browser: lays out both sides, makes every run that the claim needs, and has them judged.

import { checkBuildTree } from "../../core/environments/build_trees.mjs";
import { wheelsOf } from "../../core/environments/references.mjs";
import { textOfPath } from "../../core/git/paths.mjs";
import { compareReplay } from "../../core/judges/replay.mjs";
import { Trial } from "../../core/judges/trial.mjs";
import { checkNeeds, explainDifference } from "./cannot_run.mjs";
import { installWheels } from "./dependencies.mjs";
import { Harness } from "./harness.mjs";
import { interpreterVersion, loadInterpreter } from "./interpreter.mjs";
import { Jobs } from "./jobs.mjs";
import { runNeighbours } from "./neighbours.mjs";
import { Sandbox } from "./sandbox.mjs";
import { Side } from "./side.mjs";

// Returns each Side by its name, the buggy one first, with its dependencies installed.
async function layOutSides(exhibit, standardNames) {
  const { predicate, contents } = exhibit;
  const installed = new Map(); // by list of wheels, since both sides have the same list as a rule
  const sides = new Map();
  for (const name of ["buggy", "fixed"].filter((each) => contents.sides.has(each))) {
    const wheels = wheelsOf(predicate.environment, name);
    if (!installed.has(wheels)) installed.set(wheels, await installWheels(wheels, exhibit));
    const dependencies = installed.get(wheels);
    const takenNames = new Set([...standardNames, ...dependencies.names]);
    checkBuildTree(predicate.environment, contents.derived, name, contents.buildTrees.get(name), takenNames); // [B11]
    sides.set(name, new Side(name, contents, dependencies));
  }
  return sides;
}

async function makeHarness(exhibit, { signal, openLog }) {
  const { predicate, contents } = exhibit;
  const interpreter = loadInterpreter();
  const sides = await layOutSides(exhibit, interpreter.standardNames);
  signal.throwIfAborted();
  const trial = new Trial(predicate.claim, contents);
  const config = contents.derived.config ? textOfPath(contents.derived.config) : null;
  const jobs = new Jobs(predicate, trial, sides, config);
  const harness = new Harness({ sandbox: new Sandbox(interpreter, signal), jobs, sides, trial, predicate, openLog });
  await harness.compileCommonModules(interpreter.runtime.library);
  return harness;
}

// Replays an exhibit that checkReplayable has passed. If it reproduces, returns the `judgement` of the `fresh` records,
// and the `nativeModules` that the tests did without. Otherwise throws a CannotRunHere, or a Stop for a bad wheel or
// build tree. The caller aborts `signal` afterwards in any case, which removes the sandbox.
export async function replay(exhibit, { signal, openLog, onStep }) {
  const { predicate, contents } = exhibit;
  const { claim } = predicate;
  onStep("Preparing Python and the dependencies");
  const harness = await makeHarness(exhibit, { signal, openLog });
  const sideNames = Array.from(harness.sides.keys());
  const fresh = { runs: new Map(sideNames.map((side) => [side, []])), neighbours: new Map(), traces: new Map() };
  const runs = [];

  async function runNamedTests(side, seed) {
    const run = await harness.run(side, `run ${seed}`, { tests: claim.tests, seed, listsImports: seed === 1 });
    checkNeeds(run);
    fresh.runs.get(side)[seed - 1] = run.record;
    runs.push(run);
  }

  async function trace(side) {
    fresh.traces.set(side, await harness.trace(side));
  }

  async function addNeighbours() {
    if (claim.rules === "flip/1" || !harness.sides.has("fixed")) return [];
    const neighbours = await runNeighbours(harness);
    fresh.neighbours = neighbours.rounds;
    return neighbours.runs;
  }

  function demandReproduced(comparison, suspectedRuns) {
    if (comparison.outcome === "reproduced") return;
    const pythonVersion = interpreterVersion();
    throw explainDifference({ runs: suspectedRuns, comparison, contents, predicate, pythonVersion });
  }

  onStep("Running the tests");
  await Promise.all(sideNames.map((side) => runNamedTests(side, 1)));
  // This borrows the signed traces and neighbours, but only to learn whether going on is worth the time.
  const firstRuns = { ...contents.records, runs: fresh.runs };
  demandReproduced(compareReplay({ predicate, contents, fresh: firstRuns, reruns: 1 }), runs);

  onStep("The first runs match the record. Running them again, and checking that the change is what runs");
  if (claim.reruns > 1) await harness.compileImportsOf(runs); // otherwise too few runs are left to gain by it
  const longest = [addNeighbours(), trace(sideNames.at(-1))];
  const reruns = [];
  for (let seed = 2; seed <= claim.reruns; seed++) reruns.push(...sideNames.map((side) => runNamedTests(side, seed)));
  const [neighbourRuns] = await Promise.all([...longest, ...reruns]);
  let comparison = compareReplay({ predicate, contents, fresh });
  if (comparison.reason === "vacuous" && sideNames.length > 1) {
    await trace("buggy"); // a fix that only deletes a file leaves nothing to reach on the fixed side
    comparison = compareReplay({ predicate, contents, fresh });
  }
  // A neighbour that was cut off is no cause, since it has neither passed nor failed.
  demandReproduced(comparison, [...runs, ...neighbourRuns.filter((run) => !run.ceiling)]);
  const nativeNeeds = runs.flatMap((run) => run.needs).filter(({ need }) => need === "native");
  const nativeModules = Array.from(new Set(nativeNeeds.map(({ name }) => name)));
  return { judgement: comparison.judgement, fresh, nativeModules };
}
