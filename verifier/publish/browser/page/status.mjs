// The banner. It is about the author's record and not about a replay, so it is never green.

import { Incomplete } from "../core/container.mjs";
import { Stop } from "../core/stop.mjs";
import { code, element, explain, paragraph, passage, plural, quoted, withId } from "./dom.mjs";

const VERDICT_TONES = { VERIFIED: "trusted", FAILED: "bad" };

const STATED_OF_FLIP = {
  VERIFIED: "the tests fail on the buggy state and pass on the fixed one",
  QUALIFIED: "the tests fail on the buggy state and pass on the fixed one, but only with some rules set aside",
  PARTIAL: "the tests fail on the buggy state, and there is no fix",
  FAILED: "the runs contradict the claim",
  UNCERTAIN: "the runs do not prove the claim",
};

const STATED_OF_MISSION = {
  VERIFIED: "the agent’s work passes every check, and makes no forbidden change",
  FAILED: "the agent’s work fails a check, or makes a forbidden change",
  UNCERTAIN: "the checks could not settle it",
};

const TRUST_ADVICE = {
  "unknown-signer":
    "Anyone can sign anything. Get the author’s key or fingerprint from somewhere other than this file, " +
    "and put it under “Whom you trust”.",
  "revoked-key": "It is among your revoked keys. Someone else may hold it now, so its signature proves nothing.",
};

const heading = (text) => element("h2", "", text);
const strong = (text) => element("strong", "", text);
const withReason = ({ verdict, reason }) => (reason ? `${verdict} (${reason})` : verdict);
const toneOf = ({ verdict }) => VERDICT_TONES[verdict] ?? "doubt";

// Each column is a list of nodes.
function banner(tone, ...columns) {
  return element("section", `banner ${tone}`, ...columns.map((nodes) => element("div", "", ...nodes)));
}

export const busyBanner = (title, progress) => banner("busy absent", [heading(title), progress]);

function describeFailure(error) {
  if (!(error instanceof Stop)) return ["doubt", "The file could not be checked", "Choose it again, or use exf."];
  if (error instanceof Incomplete) {
    return ["bad", "The file is incomplete", "A download or a copy may have stopped early, so get the file again."];
  }
  if (error.reason === "not-an-exhibit" || error.reason === "wrong-type") {
    const advice = "Choose the file whose name ends in .exf. If it came in an archive, unpack that first.";
    return ["doubt", "This file is not an exhibit", advice];
  }
  if (error.status === "cannot-run") {
    const advice = error.reason === "too-large" ? "Check it with exf." : "A later version of exf may know it.";
    return ["doubt", "This page cannot check it", advice];
  }
  const wasAltered = ["bad-container", "digest-mismatch", "bad-signature"].includes(error.reason);
  const advice = wasAltered ? "Ask the sender for a fresh copy." : "Tell its sender what this page says.";
  return ["bad", "Rejected", `Nothing in the file is shown, because none of it can be relied on. ${advice}`];
}

// The banner for a check that did not come to its end.
export function failureBanner(error) {
  const [tone, title, advice] = describeFailure(error);
  const cause = error instanceof Stop ? explain(error) : [quoted(String(error.message))];
  return banner(tone, [heading(title), paragraph(...cause)], [paragraph(advice)]);
}

function statedVerdict(claim) {
  const meanings = claim.kind === "mission" ? STATED_OF_MISSION : STATED_OF_FLIP;
  return paragraph(`The signer says that ${meanings[claim.verdict]}. This page has not checked that.`);
}

function judgedVerdict(claim, judgement) {
  const waived = claim.waivers?.length;
  return [
    paragraph("By the author’s records: ", passage(judgement.sentence, 600)),
    waived > 0 && paragraph(strong(`The author waived ${plural(waived, "rule")}.`)),
  ];
}

function openButton(onOpen) {
  const button = withId("open", element("button", "button", "Open it anyway"));
  button.addEventListener("click", onOpen);
  return element("div", "", paragraph(button), element("p", "aside", "That unpacks the file, and runs nothing."));
}

function untrustedBanner({ assessment, faults, judgement, onOpen }) {
  const { stop, predicate } = assessment;
  const advice = TRUST_ADVICE[stop.reason] ?? "It does not meet your rules. What follows is only what its signers say.";
  let trust = [heading("Intact, but not trusted"), paragraph(...explain(stop)), paragraph(advice)];
  if (faults.length > 0) {
    trust = [heading("Intact, but your trust settings cannot be read"), paragraph(faults.join(" "))];
  }
  const tone = stop.reason === "revoked-key" || predicate?.claim.verdict === "FAILED" ? "bad" : "doubt";
  if (!predicate) return banner(tone, trust);
  if (!judgement) return banner(tone, trust, [statedVerdict(predicate.claim), onOpen && openButton(onOpen)]);
  const recorded = paragraph(strong(`Recorded as ${withReason(judgement)}, by a signer who could have made it up.`));
  return banner(tone, trust, [recorded, ...judgedVerdict(predicate.claim, judgement)]);
}

// The banner for an intact exhibit. `judgement` is there once level 2 is done, and `onOpen` while it can be begun.
export function verdictBanner({ assessment, faults, judgement, onOpen }) {
  const { stop, author, predicate } = assessment;
  if (stop?.status === "untrusted") return untrustedBanner({ assessment, faults, judgement, onOpen });
  if (stop) return failureBanner(stop);
  const { claim } = predicate;
  const who = author === "trusted" ? "signed by a key that you trust" : "vouched for by witnesses you trust";
  const trust = paragraph(`The exhibit is unaltered, and ${who}.`);
  if (!judgement) {
    const isPlain = claim.verdict === "VERIFIED";
    const title = isPlain ? "Intact and trusted, but not replayed" : `The signer states ${withReason(claim)}`;
    return banner(toneOf(claim), [heading(title), statedVerdict(claim)], [trust]);
  }
  const basis = paragraph(
    strong("This is the author’s record, not a replay. "),
    "This page checked the code against its signed ids, and judged the recorded runs again by the rules ",
    code(claim.rules), ".",
  );
  const verdict = [heading(`Recorded as ${withReason(judgement)}`), ...judgedVerdict(claim, judgement)];
  return banner(toneOf(judgement), verdict, [basis, trust]);
}
