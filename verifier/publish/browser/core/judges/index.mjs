// Step 15: judges the records, and compares the judgement with the claim.

import { demand } from "../stop.mjs";
import { judgeFlip1 } from "./flip1.mjs";
import { judgeFlip2 } from "./flip2.mjs";
import { judgeMission1 } from "./mission1.mjs";
import { judgeMission2 } from "./mission2.mjs";
import { Trial } from "./trial.mjs";

const JUDGES = new Map([
  ["flip/1", judgeFlip1],
  ["flip/2", judgeFlip2],
  ["mission/1", judgeMission1],
  ["mission/2", judgeMission2],
]);

// Gives the judgement of records, the author's or a replay's. It reads nothing else and changes nothing. It has:
//   verdict, reason, reach   as a claim states them; a mission's reach is null
//   sentence                 why, for people
//   results                  for a flip, by side and id, each named test's result in run 1 (results.mjs)
//   broken                   the ids of the broken neighbours
//   checks, violations       for a mission, the grade of each check (mission1.mjs), and the paths of [M5]
export function judge(trial, records, reruns = trial.claim.reruns) {
  return JUDGES.get(trial.claim.rules)(trial, records, reruns);
}

function describeVerdict({ verdict, reason, reach }) {
  const details = [reason, reach && `reach ${reach}`].filter(Boolean);
  return details.length === 0 ? verdict : `${verdict} (${details.join(", ")})`;
}

function checkEnvironment({ claim, environment }, records) {
  const hasRun = Array.from(records.runs.values()).some((runs) => runs.length > 0);
  const needsOne = claim.kind === "flip" ? claim.verdict !== "UNCERTAIN" : hasRun; // [V16], [M15]
  demand(!needsOne || environment.kind !== "none", "bad-statement", "the claim rests on runs, but has no environment");
  const isWaived = claim.waivers?.includes("dependency-change") ?? false;
  const fits = isWaived === (environment.kind === "cpython-per-side"); // [H4]
  demand(fits, "bad-statement", "the waiver dependency-change and dependencies for each side have to come together");
}

// Gives the judgement, or stops if it is not what the claim states.
export function checkVerdict({ predicate, states, derived, buildTrees, records }) {
  const { claim } = predicate;
  const judgement = judge(new Trial(claim, { states, derived, buildTrees }), records);
  const agrees = ["verdict", "reason", "reach"].every((field) => (claim[field] ?? null) === judgement[field]);
  const difference = `the claim states ${describeVerdict(claim)}, but its records give ${describeVerdict(judgement)}`;
  demand(agrees, "verdict-mismatch", `${difference}. ${judgement.sentence}`); // [V15], [M14]
  checkEnvironment(predicate, records);
  return judgement;
}
