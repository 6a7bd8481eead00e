// The judge of `flip/2` (§20.6).

import { moduleOf } from "../sides/test_ids.mjs";
import {
  anyResultIs, findResult, gatherFacts, inAnyRun, inAnyRunNotAdmitted, judgeByRows, noChange, ROWS_V8_TO_V12, timedOut,
  vacuous,
} from "./flip_rows.mjs";
import { Neighbours } from "./neighbours.mjs";
import { contactsThatCount, reach2 } from "./reach.mjs";
import { resultReader2 } from "./results.mjs";
import { crash2, failedCollections, tampering2 } from "./runs.mjs";
import { firstAndRest } from "./sentences.mjs";
import { withheldFileFinder } from "./withheld.mjs";

// What each waiver allows (§20.1).
const ALLOWED = new Map([
  ["breaks-tests", "a fix that breaks other tests"],
  ["data-only", "a change to a file that only the test opens"],
  ["dependency-change", "different dependencies on each side"],
  ["new-name", "a test that fails only because the fix adds a name"],
]);

const tampered = ({ trial, runs }) => inAnyRun(runs, ({ record }) => tampering2(trial, record)); // [H14]

const crashed = (facts) => inAnyRunNotAdmitted(facts, crash2); // [H15]

function failureToLoad({ side, record }) {
  const [missing] = record.missing_imports;
  if (side === "fixed" && missing) return `lacks ${missing.name}, which ${missing.file} needs`;
  const explained = new Set(record.missing_imports.map(({ file }) => file));
  const entry = failedCollections(record).find(({ id }) => !explained.has(id));
  return entry ? `could not load ${entry.id || "the tests"}` : null;
}

// [T14]
function lacksWithheldFile({ trial, runs }) {
  const withheldFileIn = withheldFileFinder(trial);
  const buggyRuns = runs.filter(({ side }) => side === "buggy");
  return inAnyRun(buggyRuns, ({ record, results }) => {
    for (const test of record.tests.filter(({ id }) => results.has(id))) {
      const path = withheldFileIn(test, record.grade);
      if (path !== undefined) return `may fail ${test.id} only because the file ${path} is withheld`;
    }
    return null;
  });
}

// [H16]
function setupError(facts) {
  return inAnyRun(facts.runs, failureToLoad) ?? anyResultIs(facts.runs, "setup-error") ?? lacksWithheldFile(facts);
}

// [H17]
function vacuousUnlessDataOnly(facts) {
  const { trial, claim, contacts } = facts;
  const opensData = contacts.some(({ path, how }) => how === "opened" && !trial.isCodeFile(path));
  return opensData && claim.waivers.includes("data-only") ? null : vacuous(facts);
}

// [H18]
function newName({ firstRuns }) {
  const found = findResult([firstRuns.get("buggy")], (result) => result.newName);
  return found && `The test ${found.id} fails on the buggy side only because it asks for a name that is not there.`;
}

// Gives an id less its parameters. Two tests have the same function (§20.6) if that is equal.
function functionOf(id) {
  const parameters = id.indexOf("[", moduleOf(id).length);
  return parameters === -1 ? id : id.slice(0, parameters);
}

// [H19]
function failsAmongNeighbours({ trial, claim, neighbours }) {
  const modules = claim.tests.map(moduleOf);
  const unloadable = neighbours.unloadable();
  const module = modules.find((each) => unloadable.has(each));
  if (module !== undefined) return `On the fixed side, ${module} cannot be loaded as a whole.`;
  const functions = new Set(claim.tests.map(functionOf));
  const withNewData = new Set(trial.withNewData(modules));
  const named = new Set(claim.tests);
  const counts = (id) => named.has(id) || (functions.has(functionOf(id)) && !withNewData.has(moduleOf(id)));
  const id = neighbours.failingByThemselves().find(counts);
  return id === undefined ? null : `On the fixed side, ${id} fails when all the tests of its file run.`;
}

// [H20]
function lacksRounds({ neighbours }) {
  return neighbours.lacksRounds() ? "The neighbouring tests were not run as often as the rules need." : null;
}

// [H23]
function tamperedAmongNeighbours({ trial, neighbours }) {
  const { changed, restored } = neighbours.newWrites();
  const path =
    [...changed, ...restored].find((each) => trial.isCodeFile(each)) ?? changed.find((each) => trial.isTestFile(each));
  return path === undefined ? null : `The neighbouring tests write to ${path}, and only on the fixed side.`;
}

// [H21]
function breaksTests({ broken }) {
  return broken.length === 0 ? null : `The fix breaks ${firstAndRest(broken)}, which passed on the buggy side.`;
}

// Each row has its reason, its function, and perhaps the waiver that sets it aside.
const ROWS = [
  ["no-change", noChange],
  ["tampered", tampered],
  ["timeout", timedOut],
  ["crashed", crashed],
  ["setup-error", setupError],
  ...ROWS_V8_TO_V12,
  ["vacuous", vacuousUnlessDataOnly, "dependency-change"],
  ["new-name", newName, "new-name"],
];

// With one side, no round is judged (§20.5).
const ROWS_ON_ROUNDS = [
  ["fails-on-fixed", failsAmongNeighbours],
  ["not-run", lacksRounds],
  ["tampered", tamperedAmongNeighbours],
  ["breaks-tests", breaksTests, "breaks-tests"],
];

export function judgeFlip2(trial, records, reruns) {
  const { claim } = trial;
  const neighbours = new Neighbours(claim, records.neighbours);
  const facts = {
    ...gatherFacts(trial, records, reruns, resultReader2),
    reach: reach2(trial, records.traces),
    contacts: contactsThatCount(trial, records.traces),
    neighbours,
    broken: neighbours.broken(),
  };
  const rows = trial.hasTwoSides ? [...ROWS, ...ROWS_ON_ROUNDS] : ROWS;
  const notWaived = rows.filter(([, , waiver]) => !claim.waivers.includes(waiver)); // [H13]
  const judgement = { ...judgeByRows(notWaived, facts), broken: facts.broken };
  if (judgement.verdict === "UNCERTAIN" || claim.waivers.length === 0) return judgement;
  const allowed = claim.waivers.map((waiver) => ALLOWED.get(waiver)).join(", and ");
  const sentence = `${judgement.sentence} The author set rules aside to allow ${allowed}.`;
  return { ...judgement, verdict: "QUALIFIED", sentence }; // [H22]
}
