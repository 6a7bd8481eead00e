// A flip: the runs of each side, the fix and the tests.

import { differingPaths } from "../../core/git/files.mjs";
import { pathOfText } from "../../core/git/paths.mjs";
import { namedResults, resultReader1, resultReader2, sameFailure } from "../../core/judges/results.mjs";
import { Trial } from "../../core/judges/trial.mjs";
import { pause } from "../../core/pause.mjs";
import { moduleOf } from "../../core/sides/test_ids.mjs";
import { RULES } from "../../core/tables.mjs";
import { code, element, passage, plural, quoted, section, tag, withId } from "../dom.mjs";
import { cell, grid, OUTCOME_WORDS } from "./grid.mjs";
import { diffListings } from "./listings.mjs";
import { foldedLog } from "./logs.mjs";
import { testListings } from "./test_source.mjs";

const MOST_FAILURES = 3;
const SIDES = { buggy: { wanted: "failed" }, fixed: { wanted: "passed" } };
const FIX_TITLES = { buggy: "Before the fix", fixed: "After the fix", change: "The fix" };
const REVIEW_TITLES = { buggy: "On the branch", fixed: "On its base", change: "Undoing the branch" };
const ANCESTRY = { parent: "the parent of the fix", child: "a child of the fix", neither: "not the fix’s parent" };

// Gives each test's outcome in each run of a side, all the outcomes that occur, the first distinct failures, and the
// index of the first run in which a test did not do as wanted.
async function summarise(claim, contents, side) {
  const trial = new Trial(claim, contents);
  const resultReader = RULES.get(claim.rules).recordVersion === 1 ? resultReader1 : resultReader2;
  const byTest = new Map(claim.tests.map((id) => [id, []]));
  const summary = { byTest, outcomes: new Set(), failures: [], oddRun: null };
  for (const [index, run] of contents.records.runs.get(side).entries()) {
    for (const [id, { outcome, failure }] of namedResults(trial, side, run, resultReader)) {
      summary.byTest.get(id).push(outcome);
      summary.outcomes.add(outcome);
      if (outcome !== SIDES[side].wanted) summary.oddRun ??= index;
      const isNew = failure && !summary.failures.some((each) => sameFailure(each, failure));
      if (isNew && summary.failures.length < MOST_FAILURES) summary.failures.push(failure);
    }
    await pause();
  }
  return summary;
}

// Gives the tone of a side, and its runs in a few words.
function describeRuns(outcomes, count) {
  if (outcomes.size === 0) return ["not-run", "no runs"];
  if (outcomes.size > 1) return ["mixed", `mixed results in ${plural(count, "run")}`];
  const [outcome] = outcomes;
  return [outcome, `${OUTCOME_WORDS[outcome]} in ${count} of ${plural(count, "run")}`];
}

function failureBox({ exception, message, file, line, function: name }) {
  const kind = element("strong", "", quoted(exception.replace(/^builtins\./, "") || "Failed", "", 300));
  const place = file && code(line === null ? file : `${file}:${line}`);
  return element(
    "div", "failure",
    element("p", "code", kind, message && ": ", message && passage(message.trim(), 400)),
    place && element("p", "aside", "in ", name && code(name), name && ", ", place),
  );
}

function resultGrid(byTest, wanted) {
  // Where not all tests fit, those that spoil the pattern are the ones to see.
  const isAsWanted = ([, outcomes]) => outcomes.every((outcome) => outcome === wanted);
  const tests = Array.from(byTest);
  const ordered = tests.filter((test) => !isAsWanted(test)).concat(tests.filter(isAsWanted));
  const cellOf = (outcome, index) => cell(outcome, `run ${index + 1}: ${OUTCOME_WORDS[outcome]}`);
  return grid(ordered, ([id]) => [quoted(id, "code", 300)], ([, outcomes]) => outcomes.map(cellOf));
}

async function sideCard(claim, contents, side, title) {
  const { byTest, outcomes, failures, oddRun } = await summarise(claim, contents, side);
  const [tone, words] = describeRuns(outcomes, contents.records.runs.get(side).length);
  const { commit, tree } = contents.states.get(side);
  const ancestry = side === "buggy" && contents.ancestry && `, ${ANCESTRY[contents.ancestry]}`;
  const shownRun = oddRun ?? 0;
  const card = element(
    "section", `card side ${tone}`,
    element("h2", "", title, " ", tag("", words)),
    element("p", "aside", commit ? "commit " : "tree ", code(commit ?? tree), ancestry),
    resultGrid(byTest, SIDES[side].wanted),
    ...failures.map(failureBox),
    foldedLog(`The author’s log of run ${shownRun + 1}`, contents.logs.get(side)[shownRun], { open: true }),
  );
  return withId(side, card);
}

function noFixCard({ expect }) {
  const how = expect ? [" with ", code(expect)] : [];
  const claimed = element("p", "aside", "The claim is only that the test fails", ...how, ".");
  return element("section", "card side absent", element("h2", "", "No fix"), claimed);
}

// The fix is what differs between the sides, so that a file with both code and tests shows only its code here.
async function fixCard({ source, sides }, title) {
  const [buggy, fixed] = [sides.get("buggy").files, sides.get("fixed").files];
  const paths = differingPaths(buggy, fixed);
  return section("fix", title, plural(paths.length, "file"), ...(await diffListings(source, paths, buggy, fixed)));
}

// Shows what the buggy side gets from the fix's commit, and the source of the named tests in unchanged files.
async function testCard(claim, contents) {
  const [state, side] = [contents.states.get("buggy").files, contents.sides.get("buggy").files];
  const paths = differingPaths(state, side);
  const changed = new Set(paths);
  const inUnchangedFiles = claim.tests.filter((id) => !changed.has(pathOfText(moduleOf(id))));
  const title = claim.tests.length === 1 ? "The test" : "The tests";
  return section(
    "test", title, contents.sides.has("fixed") && "the same on both sides",
    ...testListings(inUnchangedFiles, contents),
    ...(await diffListings(contents.source, paths, state, side)),
  );
}

export async function flipCards(claim, contents, provenance) {
  const titles = provenance?.review_base ? REVIEW_TITLES : FIX_TITLES;
  const hasFix = contents.sides.has("fixed");
  const before = await sideCard(claim, contents, "buggy", titles.buggy);
  const after = hasFix ? await sideCard(claim, contents, "fixed", titles.fixed) : noFixCard(claim);
  const runs = withId("runs", element("div", "pair", before, after));
  return [runs, hasFix && (await fixCard(contents, titles.change)), await testCard(claim, contents)];
}
