// The test-file rule of each kind of run. A new language adds a file under kinds/, and a line to the table here.
//
// A rule has `isCodeFile(path)` and `findTestFiles(facts)`, and may replace any of the defaults below. `findTestFiles`
// gives {places, exceptions} (§6.2), as two Sets of paths. Its facts are:
//
//   paths                   all paths, as a Set
//   named, added, removed   the named modules, `added_test_files` and `removed_test_files`, as Sets of paths
//   run, config             the statement's run, and the path of its configuration or null

import { GO } from "./kinds/go.mjs";
import { JUNIT, MAVEN } from "./kinds/junit.mjs";
import { NODE } from "./kinds/node.mjs";
import { PYTEST, PYTEST_2, UNITTEST } from "./kinds/python.mjs";
import { RUST } from "./kinds/rust.mjs";
import { sharedCopyOf } from "./places.mjs";

const RULES = new Map([
  ["pytest", PYTEST],
  ["pytest/2", PYTEST_2],
  ["unittest", UNITTEST],
  ["node-test", NODE],
  ["vitest", NODE],
  ["jest", NODE],
  ["mocha", NODE],
  ["go-test", GO],
  ["cargo-test", RUST],
  ["maven", MAVEN],
  ["junit", JUNIT],
]);

const DEFAULTS = {
  // The texts of the kind's own fields that step 9 checks. Of these, only a folder may be empty.
  pathsOfRun: (run) => [],
  foldersOfRun: (run) => [],
  // Whether this is one of the run's configuration names.
  isConfigName: (name, run) => false,
  // The texts of the files of which every side gets the giver's version as a test file, and where it gets each.
  sharedFiles: (run) => [],
  copyOf: sharedCopyOf,
  // The names of the files that take effect by lying in a folder above a test.
  loadedWithTests: [],
  // Those of the list of a side's paths that it has to do without.
  findDropped: (paths) => [],

  // The rest are for a language whose product files hold tests.
  // Whether a named module stays product code in a mission.
  staysProduct: (module) => false,
  // The files that only their content shows to be tests, given the files of each state and the other test files.
  findFurtherFiles: (states, pack, isTestFile) => [],
  // What a side has at a path that is no test file, given its state's entry and the giver's.
  productEntry: (path, own, given, pack) => own,
};

export const ruleOf = (run) => ({ ...DEFAULTS, ...RULES.get(run.kind) });
