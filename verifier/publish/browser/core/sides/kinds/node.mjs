// The test files of the four kinds of run for JavaScript and TypeScript (§24.2).

import { nameOf, pathOfText } from "../../git/paths.mjs";
import { endsInOneOf, outermostFolderNamed, withClaimedFiles } from "../places.mjs";

const TEST_FOLDERS = [
  "test", "tests", "spec", "specs", "__test__", "__tests__", "__snapshots__", "__mocks__", "__fixtures__", "fixtures",
  "testdata", "test-utils", "test-helpers",
];

const TEST_NAMES = [
  /^(tests?|spec|test-.*|.*[-_]test|.*[._]spec|.*\.tests?)\.([cm]?[jt]s|[jt]sx)$/s, // [JS4]
  /\.(test|spec|snap|snapshot)(\.|$)/, // [JS5]
  /^(jest|vitest|mocha)[-.](.*[-.])?(config|setup|workspace|projects|preset)\./s,
  /^(setupTests|setup-tests|testSetup|testUtils|testHelpers)\./,
  /^\.mocharc\.|^mocha\.opts$/,
];

const hasTestName = (path) => TEST_NAMES.some((pattern) => pattern.test(nameOf(path)));

function findTestFiles(facts) {
  const places = new Set();
  for (const path of facts.paths) {
    const folder = outermostFolderNamed(TEST_FOLDERS, path); // [JS3]
    if (folder !== null) places.add(folder);
    else if (hasTestName(path)) places.add(path);
  }
  return withClaimedFiles(places, facts); // [JS6]
}

export const NODE = {
  findTestFiles,
  isCodeFile: (path) => endsInOneOf(path, [".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"]),
  isConfigName: (name, run) => run.config !== null && name === pathOfText(nameOf(run.config)), // [JS7]
  foldersOfRun: ({ compiled }) => (compiled === null ? [] : [compiled.source, compiled.output]), // [JS2]
};
