// The patterns of a mission's `allow` (§16.2). A regular expression would let a stranger's pattern take for ever.

// Says whether the steps match the items in order. A step that equals `wildcard` matches any number of items, and
// any other matches one item for which `fits` holds.
function matchesInOrder(steps, items, wildcard, fits) {
  let [step, item] = [0, 0];
  // Where to go on from if the last wildcard has to take one more item. No earlier wildcard ever has to.
  let retry = null;
  while (item < items.length) {
    if (steps[step] === wildcard) {
      step++;
      retry = { step, item };
    } else if (step < steps.length && fits(steps[step], items[item])) {
      step++;
      item++;
    } else if (retry) {
      retry.item++;
      ({ step, item } = retry);
    } else {
      return false;
    }
  }
  return steps.slice(step).every((rest) => rest === wildcard);
}

const characterFits = (wanted, character) => wanted === "?" || wanted === character;

const nameFits = (step, name) => matchesInOrder(Array.from(step), Array.from(name), "*", characterFits);

// Says whether the pattern matches the path, or a folder above it.
export function covers(pattern, path) {
  return matchesInOrder([...pattern.split("/"), "**"], path.split("/"), "**", nameFits);
}
