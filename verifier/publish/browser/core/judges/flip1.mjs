// The judge of `flip/1` (§6.6). These rules are frozen.

import {
  anyResultIs, gatherFacts, inAnyRun, inAnyRunNotAdmitted, judgeByRows, noChange, ROWS_V8_TO_V12, timedOut, vacuous,
} from "./flip_rows.mjs";
import { reach1 } from "./reach.mjs";
import { resultReader1 } from "./results.mjs";
import { crash1, failedCollections, tampering1 } from "./runs.mjs";

const REFUSED_CONFIGURATION = 4; // §19.6

const tampered = ({ trial, runs }) => inAnyRun(runs, ({ record }) => tampering1(trial, record)); // [V4]

const crashed = (facts) => inAnyRunNotAdmitted(facts, crash1); // [V6]

function failureToLoad({ record }) {
  const [entry] = failedCollections(record);
  if (entry) return `could not load ${entry.id || "the tests"}`;
  const wasRefused = record.exit_status === REFUSED_CONFIGURATION && record.reported_status === REFUSED_CONFIGURATION;
  return wasRefused ? "has a configuration that the test runner refused" : null;
}

const setupError = ({ runs }) => inAnyRun(runs, failureToLoad) ?? anyResultIs(runs, "setup-error"); // [V7]

const ROWS = [
  ["no-change", noChange],
  ["tampered", tampered],
  ["timeout", timedOut],
  ["crashed", crashed],
  ["setup-error", setupError],
  ...ROWS_V8_TO_V12,
  ["vacuous", vacuous],
];

export function judgeFlip1(trial, records, reruns) {
  const facts = gatherFacts(trial, records, reruns, resultReader1);
  return judgeByRows(ROWS, { ...facts, reach: reach1(trial, records.traces) });
}
