// Step 12 for a mission: the claim's checks, its test files and its sides (§16.1, §16.3, §19.7, §21.2).

import { foldersAbove, joinPath, nameOf, parentOf, pathOfText } from "../git/paths.mjs";
import { demand } from "../stop.mjs";
import { assembleSides, checkConfig, checkGivenFile, checkPaths, checkWithFurtherFiles } from "./assembly.mjs";
import { findSettings, findSnapshots, findTestFolders } from "./kinds/python.mjs";
import { upToFirstDot, without } from "./places.mjs";
import { moduleOf } from "./test_ids.mjs";
import { findViolations } from "./violations.mjs";

const METADATA_NAME = /\.(dist|egg)-info$/i;
const LOADED_UNASKED = ["sitecustomize", "usercustomize", "pytest", "_pytest", "pluggy"];

const testChecksOf = (claim) => claim.checks.filter((check) => check.kind === "tests");

const plainChecksOf = (claim) => testChecksOf(claim).filter((check) => check.function === null);

const checkedFilesOf = (claim) => claim.checks.filter((check) => check.kind === "file").map((check) => check.path);

const modulesOf = (checks) => checks.flatMap((check) => check.tests.map(moduleOf));

// [M7]
function couldActUnasked(path, giver) {
  const isPackage = (folder) => folder !== "" && giver.has(joinPath(folder, "__init__.py"));
  const acts = (step) => {
    const name = nameOf(step);
    return METADATA_NAME.test(name) || (LOADED_UNASKED.includes(upToFirstDot(name)) && !isPackage(parentOf(step)));
  };
  return nameOf(path) === "conftest.py" || [path, ...foldersAbove(path)].some(acts);
}

// The named modules that do not count as such for the places. [M19]
function findProductModules(claim, run, rule) {
  const plainModules = modulesOf(plainChecksOf(claim)).map(pathOfText);
  return [...rule.sharedFiles(run).map(pathOfText), ...plainModules.filter(rule.staysProduct)];
}

// The places that both versions of the rules have, less the hidden files. [M6], [M7]
function findCommonPlaces(claim, namedModules, { run, rule, config, giver, tested }) {
  const named = without(namedModules, findProductModules(claim, run, rule));
  const paths = new Set(giver.keys());
  const isPlanted = (path) => !giver.has(path) && couldActUnasked(path, giver);
  const planted = Array.from(tested.get("after").keys()).filter(isPlanted);
  const places = [...named, ...findSettings(paths, config), ...planted];
  if (plainChecksOf(claim).length === 0) return places;
  return [...places, ...findTestFolders(paths, named), ...findSnapshots(paths, named)];
}

// The further places of mission/2. [M19]
function findKindPlaces(claim, { added, removed }, { run, rule, config, giver, pack }) {
  const plainChecks = plainChecksOf(claim);
  if (plainChecks.length === 0) return [];

  const paths = new Set(giver.keys());
  const named = new Set(modulesOf(plainChecks).map(pathOfText));
  const testFiles = rule.findTestFiles({ paths, named, added: new Set(), removed: new Set(), run, config });
  const isTestFileOfKind = checkWithFurtherFiles(testFiles, rule, [giver], pack);
  const askedFor = new Set([...(claim.allow ?? []), ...checkedFilesOf(claim)].map(pathOfText));
  const places = [...added, ...Array.from(paths).filter(isTestFileOfKind)];
  return places.filter((path) => !askedFor.has(path) && !removed.has(path));
}

// `states` has the files of each state, by its name.
export function deriveMissionSides({ claim, run }, rule, states, pack) {
  // [N1] leaves the order within a step open. This is exf's, so that both give one code for a claim with two faults.
  const setAside = checkPaths(claim.set_aside ?? [], "a file that is set aside"); // [M18]
  const added = checkPaths(claim.added_test_files ?? [], "an added test file");
  const removed = checkPaths(claim.removed_test_files ?? [], "a removed test file");

  const giverName = states.has("mission") ? "mission" : "before";
  const names = new Set(["before", "after", giverName]);
  const hasRightStates = states.has("before") && states.has("after") && states.size === names.size;
  demand(hasRightStates, "bad-statement", "a mission's states are before and after, and perhaps mission"); // [M2]

  const modules = modulesOf(testChecksOf(claim));
  const namedModules = checkPaths(modules, "the file of a check's test"); // [M3]
  const hidden = checkPaths(claim.hidden, "a hidden file");
  checkPaths(checkedFilesOf(claim), "the file of a check");
  const giver = states.get(giverName);
  for (const module of modules) checkGivenFile(module, giver, "the test file"); // [M4]
  const config = checkConfig(run, rule, giver);

  const tested = new Map([["before", states.get("before")], ["after", states.get("after")]]);
  const parts = { run, rule, config, giver, tested, pack };
  let places = [...hidden, ...findCommonPlaces(claim, namedModules, parts)];
  if (claim.rules === "mission/2") places = places.concat(findKindPlaces(claim, { added, removed }, parts));

  const written = assembleSides(parts, { places, exceptions: [] }); // [M8], [M20]
  let assembled = written;
  if (setAside.size > 0) assembled = assembleSides(parts, { places: [...places, ...setAside], exceptions: [] });
  const violations = findViolations(claim.allow, states.get("before"), states.get("after"));
  return { assembled, written, giver: giverName, namedModules, violations };
}
