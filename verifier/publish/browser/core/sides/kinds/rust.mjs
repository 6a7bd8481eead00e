// The test files of the run kind cargo-test (§26.1), and the test items inside its product files (§26.4).

import { fromLatin1 } from "../../bytes.mjs";
import { sameEntry } from "../../git/files.mjs";
import { nameOf } from "../../git/paths.mjs";
import { isAtOrBelow, outermostFolderNamed, testFileCheck } from "../places.mjs";
import { findTestModuleFiles } from "../rust/module_files.mjs";
import { contentOf, isSource } from "../rust/sources.mjs";
import { splice } from "../rust/splice.mjs";

const TEST_FOLDERS = ["tests", "testdata", "test_data", "test-data"];

// [RS1]. A named test's file is no place, since it is often a product file.
function findTestFiles({ paths, added, removed, states, pack }) {
  const places = new Set(added);
  for (const path of paths) {
    const folder = outermostFolderNamed(TEST_FOLDERS, path);
    if (folder !== null) places.add(folder);
    if (nameOf(path) === "tests.rs" || path.endsWith(".snap")) places.add(path);
  }
  const testFiles = { places, exceptions: new Set(removed) };
  for (const path of findTestModuleFiles(states, pack, testFileCheck(testFiles))) {
    if (!isAtOrBelow(path, removed)) places.add(path); // [RS7]
  }
  return testFiles;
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
  productEntry,
  isCodeFile: (path) => path.endsWith(".rs"),
  pathsOfRun: (run) => run.manifests, // [RS2]
  sharedFiles: (run) => run.manifests,
};
