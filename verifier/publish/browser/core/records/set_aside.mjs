// What the traces of a mission under `mission/2` set aside (§21.2).

import { utf8, toLatin1 } from "../bytes.mjs";
import { pathOfText } from "../git/paths.mjs";
import { demand } from "../stop.mjs";

// Gives the paths, as text, that the traces show to be opened only by the tests. They are in no order.
function onlyOpenedPaths(traces) {
  const opened = new Set();
  const usedOtherwise = new Set();
  for (const trace of traces.values()) {
    for (const { path, how } of trace.contacts) (how === "opened" ? opened : usedOtherwise).add(path);
  }
  return Array.from(opened).filter((path) => !usedOtherwise.has(path));
}

// Strings compare by UTF-16 unit, but their UTF-8 bytes by code point.
const byCodePoints = (a, b) => (toLatin1(utf8(a)) < toLatin1(utf8(b)) ? -1 : 1);

// Says whether the claim's `set_aside` is the list that these traces give by [M21].
export function tracesGiveSetAside(claim, derived, traces) {
  const askedFor = new Set(claim.allow);
  for (const check of claim.checks) {
    if (check.kind === "file") askedFor.add(check.path);
  }
  const isSetAside = (text) => {
    const path = pathOfText(text);
    return derived.writtenChanged.has(path) && derived.written.get("before").files.has(path) && !askedFor.has(text);
  };
  const wanted = onlyOpenedPaths(traces).filter(isSetAside).sort(byCodePoints);
  return wanted.length === claim.set_aside.length && wanted.every((path, index) => path === claim.set_aside[index]);
}

export function checkSetAside(claim, derived, traces) {
  const agrees = tracesGiveSetAside(claim, derived, traces);
  demand(agrees, "record-mismatch", "the files that the claim sets aside are not those that its traces give"); // [M21]
}
