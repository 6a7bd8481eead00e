// Tests or checks, each with a mark for each of its results.

import { element, list } from "../dom.mjs";

const MOST_ROWS = 20;
const MARKS = { passed: "✓", failed: "✕", "setup-error": "!", "not-run": "–" };

export const OUTCOME_WORDS = {
  passed: "passed",
  failed: "failed",
  "setup-error": "could not be set up",
  "not-run": "did not run",
};

export function cell(outcome, title) {
  const mark = Object.assign(element("b", outcome, MARKS[outcome]), { title });
  mark.setAttribute("role", "img");
  return mark;
}

// `labelOf` gives the nodes that name an item, and `cellsOf` its marks.
export function grid(items, labelOf, cellsOf) {
  const show = (item) => [element("span", "", ...labelOf(item)), element("span", "cells", ...cellsOf(item))];
  return Object.assign(list(items, show, MOST_ROWS), { className: "grid" });
}
