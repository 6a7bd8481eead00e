// What a verdict rests on: its waivers, rules, grade and reach, the neighbouring tests and the withheld files.

import { judge } from "../../core/judges/index.mjs";
import { plainResult2 } from "../../core/judges/results.mjs";
import { Trial } from "../../core/judges/trial.mjs";
import { code, element, facts, list, passage, plural, section, tag } from "../dom.mjs";
import { WAIVERS } from "../report.mjs";

const GRADES = {
  phases: "exf’s probe watched each phase of each test",
  outcomes: "only the runner’s own report was read",
};

const REACHES = {
  called: (what) => `the tests ran a function of the ${what}`,
  loaded: (what) => `the tests loaded the ${what}, and were not seen to run a function of it`,
  read: (what) => `a file of the ${what} was read or run while the tests ran`,
  none: (what) => `the tests were not seen to run the ${what}`,
};

// Gives what the judge would say without a waiver, or null if it would say the same.
function objectionTo(waiver, claim, contents) {
  const waivers = claim.waivers.filter((each) => each !== waiver);
  const { reason, sentence } = judge(new Trial({ ...claim, waivers }, contents), contents.records);
  return reason === contents.judgement.reason ? null : sentence;
}

export function waiversCard(claim, contents) {
  const rows = claim.waivers.map((waiver) => {
    const objection = objectionTo(waiver, claim, contents);
    const without = objection && element("div", "aside", "Without it, the judge objects: ", passage(objection, 600));
    return [tag("doubt", waiver), `It says that ${WAIVERS[waiver]}.`, without];
  });
  return section("waivers", "Waivers", "rules that the author set aside", facts(...rows));
}

// Gives the lowest grade among the runs, or null if nothing ran. Only exf's probe made records without a grade.
function gradeOf(records) {
  const runs = Array.from(records.runs.values()).flat();
  if (runs.length === 0) return null;
  return runs.some((run) => run.grade === "outcomes") ? "outcomes" : "phases";
}

function describeNeighbours(claim, { records, judgement }) {
  const [round] = records.neighbours.get("fixed") ?? [];
  if (!round) return null;
  const named = new Set(claim.tests);
  const others = round.tests.filter((test) => !named.has(test.id));
  const passed = others.filter((test) => plainResult2(test, round.grade).outcome === "passed");
  const share = `${passed.length.toLocaleString("en")} of ${plural(others.length, "neighbouring test")}`;
  const parts = [`${share} passed after the fix`];
  if (others.length === 0) parts[0] = "no other test ran beside the named ones";
  if (judgement.broken.length > 0) parts.push(`the fix breaks ${judgement.broken.length.toLocaleString("en")}`);
  else if (passed.length < others.length) parts.push("the fix was not seen to break the others");
  if (round.collection.length > 0) parts.push("some tests were not loaded");
  if (round.out_of_time.length > 0) parts.push("time ran out before all had run");
  return parts.join("; ");
}

export function basisCard(claim, source, contents) {
  const { reach, broken } = contents.judgement;
  const grade = gradeOf(contents.records);
  const neighbours = describeNeighbours(claim, contents);
  const tested = contents.sides.size === 2 ? "change" : "product";
  return section(
    "basis", "What the verdict rests on", "",
    facts(
      ["Rules", code(claim.rules)],
      grade && ["Grade", `${grade}: ${GRADES[grade]}`],
      reach && ["Reach", `${reach}: ${REACHES[reach](tested)}`],
      neighbours && ["Nearby", neighbours],
      broken.length > 0 && ["Broken", list(broken, (id) => [code(id)], 20)],
      source.withheld.length > 0 && ["Withheld", list(source.withheld, (path) => [code(path)], 20)],
      ["Concerns", "Not looked for here. Only exf’s own command works them out: ", code("exf show FILE"), "."],
    ),
  );
}
