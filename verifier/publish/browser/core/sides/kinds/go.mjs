// The test files of the run kind go-test (§25.2).

import { nameOf } from "../../git/paths.mjs";
import { endsInOneOf, isAtOrBelow, outermostFolderNamed, withClaimedFiles } from "../places.mjs";

const DATA_FOLDERS = [
  "test", "tests", "_test", "_testdata", "test_data", "test-data", "fixtures", "_fixtures", "test-fixtures",
  "__snapshots__", ".snapshots",
];
const MODULE_FILES = ["go.mod", "go.sum", "go.work", "go.work.sum"];
const SOURCE_ENDINGS = [".go", ".s", ".c", ".h", ".cc", ".cpp", ".syso"];

// The place that makes a path a test file, or null.
function placeOf(path) {
  const testdata = outermostFolderNamed(["testdata"], path);
  if (testdata !== null) return testdata; // [GO4]
  if (endsInOneOf(path, ["_test.go", ".golden"])) return path; // [GO5]
  const isBuilt = MODULE_FILES.includes(nameOf(path)) || endsInOneOf(path, SOURCE_ENDINGS);
  if (!isBuilt && outermostFolderNamed(DATA_FOLDERS, path) !== null) return path; // [GO6]
  return null;
}

function findTestFiles(facts) {
  const places = new Set();
  for (const path of facts.paths) {
    const place = placeOf(path);
    if (place !== null && !isAtOrBelow(place, facts.removed)) places.add(place);
  }
  return withClaimedFiles(places, facts); // [GO7]
}

export const GO = {
  findTestFiles,
  isCodeFile: (path) => path.endsWith(".go"),
  pathsOfRun: (run) => run.module_files, // [GO2]
  sharedFiles: (run) => run.module_files, // [GO8]
};
