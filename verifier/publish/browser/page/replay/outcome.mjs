// Shows how a replay ended. Each banner has the outcome in `data-outcome`.

import { code, element, facts, plural, quoted } from "../dom.mjs";
import { interpreterVersion } from "./interpreter.mjs";
import { passes } from "./neighbours.mjs";

const REACH = new Map([
  ["called", "A traced run called a function that the fix changes."],
  ["loaded", "A traced run loaded changed code, but called no changed function."],
  ["read", "In a traced run, the product read a changed file."],
  ["none", "A traced run met no changed code, which the author’s waiver allows."],
]);

const HEADLINES = new Map([
  ["VERIFIED", "The tests fail on the bug and pass on the fix."],
  ["QUALIFIED", "The tests fail on the bug and pass on the fix, but the author waived a rule."],
  ["PARTIAL", "The tests fail as claimed. There is no fix in this exhibit."],
]);

function banner(outcome, tone, title, ...children) {
  const node = element("div", `banner ${tone}`, element("h3", "", title), ...children);
  node.dataset.outcome = outcome;
  return node;
}

function neighboursText({ rules }, rounds) {
  const round = rounds.get("fixed")?.[0];
  if (rules === "flip/1") return "Not run, since the rules flip/1 have none.";
  if (!round) return "Not run, since there is no fix that could break one.";
  const passed = round.tests.filter(passes).length;
  const sentences = [`Of the tests in the same files, ${passed.toLocaleString("en")} passed on the fix.`];
  if (passed < round.tests.length) {
    sentences.push(`${plural(round.tests.length - passed, "test")} did not pass here, so those are not vouched for.`);
  }
  if (round.out_of_time.length > 0) sentences.push("Some were cut off by a limit, and were not judged.");
  return sentences.join(" ");
}

// `result` is what `replay` gave.
export function reproducedBanner({ claim, environment }, { judgement, fresh, nativeModules }) {
  const { version, platform } = environment.runtime;
  const hasFix = fresh.runs.has("fixed");
  const where = hasFix ? "each side" : "the bug";
  return banner(
    "reproduced",
    judgement.verdict === "VERIFIED" ? "passed" : "doubt",
    `Reproduced in this browser: ${judgement.verdict}`,
    element("p", "", HEADLINES.get(judgement.verdict), ` The rules ${claim.rules} judged these new runs alone.`),
    facts(
      ["Python", `${interpreterVersion()} in WebAssembly. The record is of `, quoted(`${version} on ${platform}`), "."],
      ["Runs", `${claim.reruns} on ${where}, each in a new interpreter with its own hash seed.`],
      ["Reach", hasFix ? REACH.get(judgement.reach) : "A traced run met the project’s code."],
      ["Neighbours", neighboursText(claim, fresh.neighbours)],
      nativeModules.length > 0 && ["Native code", "The tests ran without ", code(nativeModules.join(", ")), "."],
      ["Not repeated", "The search for concerns, and the build. Dependencies and settings are the author’s word."],
    ),
  );
}

// `problem` is a CannotRunHere.
export function cannotRunBanner({ need, message }) {
  const node = banner("cannot-run", "doubt", "Cannot run here", element("p", "", quoted(message)));
  node.dataset.cause = need;
  if (need !== "uncertain") {
    node.append(element("p", "aside", "This neither confirms nor disputes the claim. ", code("exf verify"), " can."));
  }
  return node;
}

// `stop` is a Stop, for a wheel or a build tree that breaks the format's rules.
export function refusedBanner({ reason, message }) {
  return banner("refused", "bad", "Refused before anything ran", element("p", "", code(reason), ": ", quoted(message)));
}

export const stoppedBanner = () => banner("stopped", "", "Stopped", element("p", "", "There is no result."));
