// The changes that a mission does not allow (§16.2).

import { differingPaths } from "../git/files.mjs";
import { textOfPath } from "../git/paths.mjs";

// Whether the steps match all of the items. A step for which `isWildcard` holds matches any number of items.
// Only the last wildcard is ever tried again, so no pattern takes more than steps × items comparisons.
function matchesAll(steps, items, isWildcard, matchesOne) {
  let step = 0;
  let item = 0;
  let retry = null;
  while (item < items.length) {
    if (step < steps.length && isWildcard(steps[step])) {
      step += 1;
      retry = { step, item };
    } else if (step < steps.length && matchesOne(steps[step], items[item])) {
      step += 1;
      item += 1;
    } else if (retry !== null) {
      retry.item += 1;
      ({ step, item } = retry);
    } else {
      return false;
    }
  }
  return steps.slice(step).every(isWildcard);
}

const isStar = (character) => character === "*";
const matchesCharacter = (wanted, character) => wanted === "?" || wanted === character;

const isDoubleStar = (step) => step.length === 2 && step.every(isStar);
const matchesName = (step, name) => matchesAll(step, name, isStar, matchesCharacter);

// The parts between slashes, each as a list of characters.
const splitText = (text) => text.split("/").map((part) => Array.from(part));

// The paths that differ between the two sets of files and that no pattern covers, in byte order. [M5]
export function findViolations(allow, before, after) {
  if (allow === null) return [];
  // To match a folder above a path is to match the path with a further "**".
  const patterns = allow.map((pattern) => splitText(`${pattern}/**`));
  return differingPaths(before, after).filter((path) => {
    const names = splitText(textOfPath(path));
    return !patterns.some((steps) => matchesAll(steps, names, isDoubleStar, matchesName));
  });
}
