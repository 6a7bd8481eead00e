// A mission: each check, the agent, and what it changed.

import { differingPaths, isRegular } from "../../core/git/files.mjs";
import { FAILING_REASONS, gradeChecks } from "../../core/judges/mission1.mjs";
import { Trial } from "../../core/judges/trial.mjs";
import { aside, code, element, facts, list, paragraph, passage, plural, quoted, section, withId } from "../dom.mjs";
import { agentFacts, labelOfCheck } from "../report.mjs";
import { cell, grid } from "./grid.mjs";
import { diffListings } from "./listings.mjs";
import { foldedLog } from "./logs.mjs";

const MOST_SHOWN = 20;
const AGENT_LOG = "agent/output.log";

// Gives how each check fares on the start, by grading an agent that changed nothing.
function gradesOnStart(claim, contents) {
  const start = contents.states.get("before");
  const states = new Map([["before", start], ["after", start]]);
  const firstRun = contents.records.runs.get("before").slice(0, 1);
  const runs = new Map([["before", firstRun], ["after", firstRun]]);
  return gradeChecks(new Trial({ ...claim, hindrance: null }, { ...contents, states }), { runs }, 1);
}

function gradeCell({ reason }, when) {
  if (reason === null) return cell("passed", `passed ${when} the agent`);
  if (FAILING_REASONS.includes(reason)) return cell("failed", `failed ${when} the agent`);
  return cell("not-run", `uncertain ${when} the agent`);
}

// Gives what a check asks for, in words that follow its label.
function askedBy(check) {
  if (check.kind === "tests") return [check.function ? "returns True, or raises nothing" : "every test passes"];
  return check.contains === null ? ["is a regular file"] : ["contains “", quoted(check.contains, "", 300), "”"];
}

function violationsBox(violations) {
  const title = element("strong", "", `${plural(violations.length, "change")} that the mission does not allow`);
  const paths = list(violations, (path) => [code(path)], MOST_SHOWN);
  return withId("violations", element("div", "failure", paragraph(title), paths));
}

function checksCard(claim, contents) {
  const { checks, violations } = contents.judgement;
  const onStart = gradesOnStart(claim, contents);
  const rows = checks.map((after, index) => ({ before: onStart[index], after }));
  const labelOf = ({ after: { check } }) => [quoted(labelOfCheck(check), "code", 300), " ", aside(...askedBy(check))];
  const unmet = checks.filter(({ reason }) => reason !== null).slice(0, MOST_SHOWN);
  return section(
    "checks", "The checks", "before the agent, and after",
    grid(rows, labelOf, ({ before, after }) => [gradeCell(before, "before"), gradeCell(after, "after")]),
    ...unmet.map(({ sentence }) => element("div", "failure", element("p", "code", passage(sentence, 800)))),
    violations.length > 0 && violationsBox(violations),
    foldedLog("The log of the run before the agent", contents.logs.get("before")[0]),
    foldedLog("The log of the first run after the agent", contents.logs.get("after")[0], { open: true }),
  );
}

function agentCard(claim, { states, evidence }) {
  const trees = ["before", "after"].map((state) => [`Tree ${state}`, code(states.get(state).tree)]);
  const printed = isRegular(evidence.files.get(AGENT_LOG)) ? evidence.read(AGENT_LOG) : null;
  return section(
    "agent", "The agent", "",
    facts(...agentFacts(claim), ...trees),
    foldedLog("What the agent printed, which has no part in the grade", printed),
  );
}

export async function missionCards(claim, contents) {
  const [before, after] = ["before", "after"].map((state) => contents.states.get(state).files);
  const changed = differingPaths(before, after);
  const work = changed.filter((path) => !contents.derived.isTestFile(path));
  const tests = changed.filter((path) => contents.derived.isTestFile(path));
  const workDiffs = await diffListings(contents.source, work, before, after);
  const testDiffs = await diffListings(contents.source, tests, before, after);
  const remark = "the checks ran with the mission’s own";
  return [
    withId("grade", element("div", "pair", checksCard(claim, contents), agentCard(claim, contents))),
    section("work", "The agent’s work", plural(work.length, "file"), ...workDiffs),
    tests.length > 0 && section("test", "Its changes to test files", remark, ...testDiffs),
  ];
}
