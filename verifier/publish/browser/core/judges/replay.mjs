// Step 20: judges the records of a replay, and compares them with the author's (§10, §16.6, §21.5).
// A divergence has a `reason` and a `sentence`.

import { tracesGiveSetAside } from "../records/set_aside.mjs";
import { judge } from "./index.mjs";
import { FAILING_REASONS } from "./mission1.mjs";
import { describeResult, sameResult } from "./results.mjs";
import { firstAndRest } from "./sentences.mjs";
import { Trial } from "./trial.mjs";

// [X10], and what the waiver `breaks-tests` covers.
function flipDivergence(recorded, replayed) {
  if (replayed.verdict === "UNCERTAIN") return { reason: replayed.reason, sentence: replayed.sentence };
  for (const [id, onRecord] of recorded.results.get("buggy")) {
    const now = replayed.results.get("buggy").get(id);
    if (sameResult(now, onRecord)) continue;
    const sentence = `On the buggy side, ${id} ${describeResult(now)}, but on record it ${describeResult(onRecord)}.`;
    return { reason: "different-failure", sentence };
  }
  const brokenOnRecord = new Set(recorded.broken);
  const newlyBroken = replayed.broken.filter((id) => !brokenOnRecord.has(id));
  if (newlyBroken.length === 0) return null;
  const sentence = `The fix breaks ${firstAndRest(newlyBroken)}, which it did not break on record.`;
  return { reason: "breaks-tests", sentence };
}

// [M16]
function checkDivergence(recorded, replayed) {
  const hasFailed = (grade) => FAILING_REASONS.includes(grade.reason);
  for (const [index, onRecord] of recorded.checks.entries()) {
    const now = replayed.checks[index];
    if ((onRecord.reason === null && now.reason !== null) || (hasFailed(onRecord) && !hasFailed(now))) {
      const sentence = `On record, check ${index + 1} ${hasFailed(onRecord) ? "failed" : "passed"}. ${now.sentence}`;
      return { reason: "different-verdict", sentence };
    }
  }
  return null;
}

// [M32]
function setAsideDivergence(claim, { derived, records }, fresh) {
  if (claim.rules !== "mission/2" || records.traces.size === 0) return null;
  if (tracesGiveSetAside(claim, derived, fresh.traces)) return null;
  const sentence = "The changed files that only the tests open are not the same as on record.";
  return { reason: "different-verdict", sentence };
}

// Gives the `outcome` of a replay (reproduced, diverged or cannot-run), its `reason` and `sentence`, and the
// `judgement` of its records. `contents` is what steps 9 to 15 gave, for a claim that is not UNCERTAIN. `fresh` has
// `runs`, `neighbours` and `traces` as step 14 gives them, and `reruns` is the number of runs that was asked for.
export function compareReplay({ predicate: { claim }, contents, fresh, reruns = claim.reruns }) {
  const judgement = judge(new Trial(claim, contents), fresh, reruns);
  const runs = Array.from(fresh.runs.values()).flat();
  if (runs.some((run) => run.ending === "stopped")) {
    const sentence = "A limit of this verifier stopped a run, which says nothing of the exhibit.";
    return { outcome: "cannot-run", reason: "ceiling-reached", sentence, judgement }; // [X11]
  }
  let divergence;
  if (claim.kind === "flip") divergence = flipDivergence(contents.judgement, judgement);
  else divergence = checkDivergence(contents.judgement, judgement) ?? setAsideDivergence(claim, contents, fresh);
  if (divergence) return { outcome: "diverged", ...divergence, judgement };
  return { outcome: "reproduced", reason: null, sentence: judgement.sentence, judgement };
}
