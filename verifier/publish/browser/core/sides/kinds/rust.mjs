// The test files of the run kind cargo-test (§26.1), and the test items inside its product files (§26.4).

import { fromLatin1 } from "../../bytes.mjs";
import { sameEntry } from "../../git/files.mjs";
import { nameOf } from "../../git/paths.mjs";
import { outermostFolderNamed } from "../places.mjs";
import { findTestModuleFiles } from "../rust/module_files.mjs";
import { contentOf, isSource } from "../rust/sources.mjs";
import { splice } from "../rust/splice.mjs";

const TEST_FOLDERS = ["tests", "testdata", "test_data", "test-data"];

// The place that makes a path a test file, or null.
function placeOf(path) {
  const folder = outermostFolderNamed(TEST_FOLDERS, path);
  if (folder !== null) return folder;
  if (nameOf(path) === "tests.rs" || path.endsWith(".snap")) return path;
  return null;
}

// [RS1]. A named test's file is no place, since it is often a product file.
function findTestFiles({ paths, added, removed }) {
  const places = Array.from(paths, placeOf).filter((place) => place !== null);
  return { places: new Set([...places, ...added]), exceptions: removed };
}

// [RS6]
function productEntry(path, own, given, pack) {
  if (sameEntry(own, given) || !isSource(path, own, pack)) return own;
  let givenSource = "";
  if (isSource(path, given, pack)) givenSource = contentOf(given, pack);
  const spliced = splice(contentOf(own, pack), givenSource);
  return { mode: own.mode, id: pack.addBlob(fromLatin1(spliced)) };
}

export const RUST = {
  findTestFiles,
  findFurtherFiles: findTestModuleFiles,
  productEntry,
  staysProduct: (module) => !module.endsWith(".rs") || placeOf(module) === null, // [M19]
  isCodeFile: (path) => path.endsWith(".rs"),
  pathsOfRun: (run) => run.manifests, // [RS2]
  sharedFiles: (run) => run.manifests,
};
