// Puts the sides together from the states, once a claim's rules have said where the tests lie (§6.2).

import { differingPaths, idOfFiles, isRegular, sameEntry } from "../git/files.mjs";
import { checkPath, foldersAbove, nameOf, pathOfText } from "../git/paths.mjs";
import { demand } from "../stop.mjs";
import { foldersOf, isAtOrBelow, pin, sharedCopyOf, testFileCheck } from "./places.mjs";

// All of the upper files, and those of the lower that are not at, below or a folder of one of their paths.
export function layOver(upper, lower) {
  const upperFolders = foldersOf(upper.keys());
  const files = new Map(upper);
  for (const [path, entry] of lower) {
    const isCovered = upper.has(path) || upperFolders.has(path) || foldersAbove(path).some((above) => upper.has(above));
    if (!isCovered) files.set(path, entry);
  }
  return files;
}

export const checkPaths = (texts, what) => new Set(texts.map((text) => checkPath(text, what)));

// Gives the path that the text spells, which has to be a regular file of the giver.
export function checkGivenFile(text, giver, what) {
  const path = pathOfText(text);
  demand(isRegular(giver.get(path)), "bad-statement", `${what} "${text}" is no file of the state that has the tests`);
  return path;
}

// Gives the path of the run's configuration, or null. [F4]
export function checkConfig(run, rule, giver) {
  if (run.config === null) return null;
  const config = checkGivenFile(run.config, giver, "the configuration");
  const message = `"${run.config}" cannot configure a run of the kind ${run.kind}`;
  demand(rule.isConfigName(nameOf(config), run), "bad-statement", message);
  return config;
}

// The check for test files, which also takes those that the rule finds in the states' contents. [RS7]
export function checkWithFurtherFiles(testFiles, rule, states, pack) {
  const { exceptions } = testFiles;
  const places = new Set(testFiles.places);
  for (const path of rule.findFurtherFiles(states, pack, testFileCheck(testFiles))) {
    if (!isAtOrBelow(path, exceptions)) places.add(path);
  }
  return testFileCheck({ places, exceptions });
}

// The copies of the giver's files that the run's kind shares with every side. [Y2], [GO8], [RS2]
function makeSharedCopies(run, rule, giver) {
  const copies = new Map();
  for (const text of rule.sharedFiles(run)) {
    const path = checkGivenFile(text, giver, "the shared file");
    copies.set(rule.copyOf(path), giver.get(path));
  }
  return copies;
}

function findChangedPaths(sides, isTestFile) {
  const [first, second] = sides.values();
  if (second !== undefined) return new Set(differingPaths(first.files, second.files));
  return new Set(Array.from(first.files.keys()).filter((path) => !isTestFile(path)));
}

// Gives {sides, changed, isTestFile, config}, where `config` is the path that the runner is given.
//
// `giver` is the giver's files, and `tested` has the files of each state that has a side, by its name.
export function assembleSides({ run, rule, config, giver, tested, pack }, { places, exceptions }) {
  const copies = makeSharedCopies(run, rule, giver);
  const testFiles = { places: new Set(places), exceptions: new Set(exceptions) };
  pin(testFiles, copies.keys());
  const isTestFile = checkWithFurtherFiles(testFiles, rule, [giver, ...tested.values()], pack);

  let given = new Map(Array.from(giver).filter(([path]) => isTestFile(path))); // [F11]
  let givenConfig = config;
  const hasOtherConfig = (files) => !sameEntry(files.get(config), giver.get(config));
  if (config !== null && !isTestFile(config) && Array.from(tested.values()).some(hasOtherConfig)) {
    givenConfig = sharedCopyOf(config);
    given = layOver(new Map([[givenConfig, giver.get(config)]]), given);
  }
  given = layOver(copies, given);

  const sides = new Map();
  for (const [name, state] of tested) {
    const product = new Map();
    for (const [path, entry] of state) {
      if (!isTestFile(path)) product.set(path, rule.productEntry(path, entry, giver.get(path), pack));
    }
    const files = layOver(given, product); // [F12]
    for (const path of rule.findDropped(Array.from(files.keys()))) files.delete(path);
    sides.set(name, { files, id: idOfFiles(files, pack.format) });
  }
  return { sides, changed: findChangedPaths(sides, isTestFile), isTestFile, config: givenConfig };
}
