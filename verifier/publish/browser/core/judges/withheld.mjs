// Whether a test fails for want of a withheld file ([T14]).

import { firstDottedPart, firstFailure, lastDottedPart } from "./results.mjs";

const WORD = /[A-Za-z0-9_.-]+/g;

// Gives a function of a test and its run's grade. That gives a withheld file that the test's first failure is about,
// or undefined.
export function withheldFileFinder(trial) {
  const byName = new Map();
  const byModuleName = new Map();
  for (const path of trial.withheldPaths()) {
    const [name, folder] = path.split("/").reverse();
    byName.set(name, path);
    if (!trial.isCodeFile(path)) continue;
    byModuleName.set(firstDottedPart(name), path);
    if (folder !== undefined) byModuleName.set(folder, path);
  }
  return (test, grade) => {
    const failure = firstFailure(test, grade);
    if (failure === null) return undefined;
    const word = failure.message.match(WORD)?.find((each) => byName.has(each));
    if (word !== undefined) return byName.get(word);
    return test.missing?.kind === "module" ? byModuleName.get(lastDottedPart(test.missing.name)) : undefined;
  };
}
