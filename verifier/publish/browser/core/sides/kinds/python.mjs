// The test files of the run kinds pytest (§19.5), pytest/2 (§19.9) and unittest (§19.11).

import { foldersAbove, joinPath, nameOf, parentOf, pathOfText } from "../../git/paths.mjs";
import {
  endsInOneOf, foldersOf, isAtOrBelow, pin, sharedCopyOf, upToFirstDot, withClaimedFiles, without,
} from "../places.mjs";

const OWN_CONFIG_NAMES = ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"];
export const CONFIG_NAMES = [...OWN_CONFIG_NAMES, "pyproject.toml", "tox.ini", "setup.cfg"];

const SNAPSHOT_FOLDERS = ["__snapshots__", "snapshots", "cassettes"];
const TEST_MODULE = /^(test_.*|.*_test|tests)\.py$/s;
const TEST_FOLDER_OUTSIDE_PACKAGES = /^(testing|tests?_.*|.*_tests)$/s;
const HELPER_MODULE = /^(_?tests?_.*|.*_tests?|tests)$/s;
const HELPER_MODULE_OR_FOLDER = /^(.*_)?test(s|ing)?_?(util|helper|support)/s;

export const isCached = (path) => `/${path}/`.includes("/__pycache__/");

// [F5]
export function findTestFolders(paths, named) {
  const isProductFolder = (folder) => nameOf(folder) === "src" || paths.has(`${folder}/__init__.py`);
  const isTestFolder = (folder) => {
    const name = nameOf(folder);
    if (name === "tests" || name === "test") return true;
    return TEST_FOLDER_OUTSIDE_PACKAGES.test(name) && !foldersAbove(folder).some(isProductFolder);
  };
  const testModules = Array.from(paths).filter((path) => TEST_MODULE.test(nameOf(path)));
  return Array.from(foldersOf([...named, ...testModules])).filter(isTestFolder);
}

// [F7]
export function findSnapshots(paths, named) {
  const places = [];
  const snapshotStems = new Set();
  for (const module of named) {
    const folder = parentOf(module);
    const stem = nameOf(module).replace(/\.py$/, "");
    const ownFolder = joinPath(folder, stem);
    if (!paths.has(`${ownFolder}/__init__.py`)) places.push(ownFolder);
    for (const name of SNAPSHOT_FOLDERS) {
      const snapshots = joinPath(folder, name);
      snapshotStems.add(stem === "" ? snapshots : `${snapshots}/${stem}`);
    }
  }
  for (const path of paths) {
    const stem = upToFirstDot(nameOf(path)).replace(/^snap_/, "");
    if (snapshotStems.has(`${parentOf(path)}/${stem}`)) places.push(path);
  }
  return [...places, ...snapshotStems];
}

// Each conftest.py, and the configuration if it is pytest's alone. [F6], [F8]
export function findSettings(paths, config) {
  const places = Array.from(paths).filter((path) => nameOf(path) === "conftest.py");
  if (config !== null && OWN_CONFIG_NAMES.includes(nameOf(config))) places.push(config);
  return places;
}

function findPytestFiles(facts) {
  const { paths, named, config } = facts;
  const places = [...findTestFolders(paths, named), ...findSettings(paths, config), ...findSnapshots(paths, named)];
  return withClaimedFiles(places, facts);
}

function isHelper(path) {
  if (!path.endsWith(".py")) return false;
  const stem = nameOf(path).slice(0, -".py".length);
  if (HELPER_MODULE.test(stem) || HELPER_MODULE_OR_FOLDER.test(stem)) return true;
  return HELPER_MODULE_OR_FOLDER.test(nameOf(parentOf(path)));
}

// [Y1], [Y2]
function findFilesWithHelpers(facts) {
  const named = without(facts.named, facts.run.doctest_modules.map(pathOfText));
  const testFiles = findPytestFiles({ ...facts, named });
  for (const path of facts.paths) {
    if (isHelper(path) && !isAtOrBelow(path, facts.removed)) testFiles.places.add(path);
  }
  return testFiles;
}

// [Y6]
function findUnittestFiles(facts) {
  const testFiles = findFilesWithHelpers(facts);
  if (facts.run.script === null) return testFiles;
  const script = pathOfText(facts.run.script);
  const isSettings = (path) => {
    const name = nameOf(path);
    return parentOf(path) === parentOf(script) && name.includes("settings") && name.endsWith(".py");
  };
  const settings = Array.from(facts.paths).filter((path) => isSettings(path) && !isAtOrBelow(path, facts.removed));
  pin(testFiles, [script, ...settings]);
  return testFiles;
}

export const PYTEST = {
  findTestFiles: findPytestFiles,
  findDropped: (paths) => paths.filter(isCached),
  isCodeFile: (path) => endsInOneOf(path, [".py", ".pyc", ".so"]),
  isConfigName: (name) => CONFIG_NAMES.includes(name),
  loadedWithTests: ["conftest.py", "__init__.py", ...OWN_CONFIG_NAMES],
};

export const PYTEST_2 = {
  ...PYTEST,
  findTestFiles: findFilesWithHelpers,
  sharedFiles: (run) => run.doctest_modules, // [Y2]
  copyOf: (path) => `${sharedCopyOf(path)}.doctests`,
};

export const UNITTEST = {
  ...PYTEST_2,
  findTestFiles: findUnittestFiles,
  pathsOfRun: (run) => (run.script === null ? [] : [run.script]),
  foldersOfRun: (run) => [run.label_root ?? ""],
};
