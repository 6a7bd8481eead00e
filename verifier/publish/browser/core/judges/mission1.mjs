// The judge of `mission/1` (§16.5), on which that of `mission/2` builds. These rules are frozen.
// A check's grade has the `check`, a `reason` that is null if it passes, and a `sentence`.

import { firstAgainstAgent, ownNamesOf } from "./blame.mjs";
import { faultFinder } from "./faults.mjs";
import { counted, firstAndRest } from "./sentences.mjs";

// The reasons of a check that has failed, in the order of [M13] and [M30].
export const FAILING_REASONS = ["check-failed", "breaks-tests"];

const hindranceSentence = (claim) => `The author could not check the work properly: ${claim.hindrance}`;

// [M11]
function gradeFileCheck(trial, { path, contains }) {
  const wanted = contains === null ? `the file ${path}` : `the file ${path} with the wanted text`;
  if (trial.stateHasFile("after", path, contains)) return { reason: null, sentence: `The work has ${wanted}.` };
  return { reason: "check-failed", sentence: `The work lacks ${wanted}.` };
}

// Rows 1 to 4 of [M12]. Gives null if none applies.
function gradeByFaults({ trial, ownNames, beforeRuns: [start], afterRuns }, check) {
  if (afterRuns.some((run) => run.ending === "stopped")) {
    return { reason: "crashed", sentence: "A run of the tests was stopped at a limit of the sandbox." };
  }
  const faultsOf = faultFinder(trial, check, start);
  const faultsByRun = afterRuns.map(faultsOf);
  const subjectsByRun = faultsByRun.map((faults) => new Set(faults.map(({ subject }) => subject)));
  const stable = faultsByRun[0].filter(({ subject }) => subjectsByRun.every((subjects) => subjects.has(subject)));

  const blamed = firstAgainstAgent(stable, { trial, ownNames, start, startFaults: faultsOf(start) });
  if (blamed) return { reason: "check-failed", sentence: blamed.sentence };
  if (stable.length > 0) {
    const [first] = stable;
    const reason = first.class === "check-failed" ? "setup-error" : first.class;
    return { reason, sentence: `${first.sentence} Nothing shows that the agent caused that, or could have cured it.` };
  }
  const [unstable] = faultsByRun.flat();
  return unstable ? { reason: "flaky", sentence: `${unstable.sentence} That is not so in every run.` } : null;
}

// [M12]
function gradeTestsCheck(facts, check) {
  const { trial, reruns, beforeRuns, afterRuns } = facts;
  if (beforeRuns.length > 0 && afterRuns.length > 0) {
    const grade = gradeByFaults(facts, check);
    if (grade) return grade;
  }
  if (trial.claim.hindrance !== null) return { reason: "setup-error", sentence: hindranceSentence(trial.claim) };
  if (beforeRuns.length === 0) return { reason: "not-run", sentence: "The tests did not run before the agent's work." };
  const runs = counted(afterRuns.length, "run");
  if (afterRuns.length !== reruns) {
    return { reason: "not-run", sentence: `The agent's work has ${runs}, and should have ${reruns}.` };
  }
  return { reason: null, sentence: `The tests of ${firstAndRest(check.tests)} pass in ${runs}.` };
}

// Gives the grade of each check by [M11] or [M12].
export function gradeChecks(trial, records, reruns) {
  const [beforeRuns, afterRuns] = ["before", "after"].map((side) => records.runs.get(side) ?? []);
  const facts = { trial, ownNames: ownNamesOf(trial), reruns, beforeRuns, afterRuns };
  return trial.claim.checks.map((check) => {
    const grade = check.kind === "file" ? gradeFileCheck(trial, check) : gradeTestsCheck(facts, check);
    return { check, ...grade };
  });
}

// Gives the judgement that follows from the checks' grades by [M13] and [M30].
export function judgeByGrades({ claim, violations }, checks) {
  const details = { reach: null, results: new Map(), broken: [], checks, violations };
  const judgement = (verdict, reason, sentence) => ({ verdict, reason, sentence, ...details });
  if (violations.length > 0) {
    const sentence = `The agent changed ${firstAndRest(violations)}, which the mission does not allow.`;
    return judgement("FAILED", "violation", sentence);
  }
  for (const reason of FAILING_REASONS) {
    const failed = checks.find((grade) => grade.reason === reason);
    if (failed) return judgement("FAILED", reason, failed.sentence);
  }
  const uncertain = checks.find((grade) => grade.reason !== null);
  if (uncertain) return judgement("UNCERTAIN", uncertain.reason, uncertain.sentence);
  if (claim.hindrance !== null) return judgement("UNCERTAIN", "setup-error", hindranceSentence(claim));
  return judgement("VERIFIED", null, "The agent's work passes every check, and changes only what the mission allows.");
}

export const judgeMission1 = (trial, records, reruns) => judgeByGrades(trial, gradeChecks(trial, records, reruns));
