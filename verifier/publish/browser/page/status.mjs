// The banner. Level 1 proves no claim, so no banner is green and none says VERIFIED.

import { element, explain } from "./dom.mjs";

const TITLES = {
  rejected: "Rejected",
  untrusted: "Intact, but not trusted",
  "cannot-run": "This page cannot check it",
};

const ADVICE = {
  rejected: "Nothing in the file is shown, because none of it can be relied on. Ask the sender for a fresh copy.",
  untrusted: "It does not meet your policy. What follows is only what its signers say.",
  "cannot-run": "A later version of exf may know it.",
  "unknown-signer":
    "Anyone can sign anything. Get the author’s key or fingerprint from somewhere other than this file, " +
    "and paste it under “Whom you trust”.",
};

const UNPROVEN = "By the signer’s own verdict, its claim is unproven.";
const CAVEATS = {
  FAILED: UNPROVEN,
  UNCERTAIN: UNPROVEN,
  QUALIFIED: "Its claim has not been checked, and the signer’s own verdict is QUALIFIED: they set some rules aside.",
};

export function banner(status, title, ...paragraphs) {
  const body = paragraphs.map((parts) => element("p", "", ...[parts].flat()));
  return element("div", `banner ${status}`, element("h2", "", title), ...body);
}

export function stopBanner(stop) {
  return banner(stop.status, TITLES[stop.status], explain(stop), ADVICE[stop.reason] ?? ADVICE[stop.status]);
}

export function assessmentBanner({ stop, author, predicate }) {
  if (stop) return stopBanner(stop);
  const who = author === "trusted" ? "signed by a key that you trust" : "vouched for by witnesses you trust";
  const truth = CAVEATS[predicate.claim.verdict] ?? "Its claim has not been checked.";
  return banner("ok", "Intact and trusted, but not replayed", `The exhibit is unaltered, and ${who}. ${truth}`);
}
