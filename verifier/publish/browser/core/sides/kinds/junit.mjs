// The test files of the run kinds maven and junit (§27.2).

import { joinPath, nameOf, parentOf } from "../../git/paths.mjs";
import { endsInOneOf, isAtOrBelow, outermostFolderNamed, pin, withClaimedFiles } from "../places.mjs";

const JAVA_ENDINGS = [".java", ".kt", ".groovy", ".scala", ".class", ".jar"];
const COMMAND_ENDINGS = [...JAVA_ENDINGS, ".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".py", ".sh"];

const BUILD_ENDINGS = [".cmake", ".cmake.in", ".mk"];
const BUILD_NAMES = [
  "CMakeLists.txt", "CMakePresets.json", "CMakeUserPresets.json", "Makefile", "makefile", "GNUmakefile", "Makefile.am",
  "Makefile.in", "meson.build", "build.ninja", "build.xml", "build.gradle", "build.gradle.kts", "pom.xml",
];

const isBuildFile = (path) => BUILD_NAMES.includes(nameOf(path)) || endsInOneOf(path, BUILD_ENDINGS);

const findPoms = (paths) => Array.from(paths).filter((path) => nameOf(path) === "pom.xml");

const foldersBeside = (poms, name) => new Set(poms.map((pom) => joinPath(parentOf(pom), name)));

function testFoldersOf(paths) {
  const folders = Array.from(paths, (path) => outermostFolderNamed(["test", "tests"], path));
  return folders.filter((folder) => folder !== null);
}

// [JU3], [JU5]
function findMavenFiles(facts) {
  const poms = findPoms(facts.paths);
  const testSources = foldersBeside(poms, "src/test");
  const settings = foldersBeside(poms, ".mvn");
  const namedElsewhere = Array.from(facts.named).filter((module) => !isAtOrBelow(module, testSources));
  const testFiles = withClaimedFiles([...testSources, ...settings, ...testFoldersOf(namedElsewhere)], facts);
  pin(testFiles, poms);
  pin(testFiles, Array.from(facts.paths).filter((path) => isAtOrBelow(path, settings)));
  return testFiles;
}

// [JU6]
function findMavenOutput(paths) {
  const isBelowSources = (pom) => outermostFolderNamed(["src"], pom) !== null;
  const targets = foldersBeside(findPoms(paths).filter((pom) => !isBelowSources(pom)), "target");
  return paths.filter((path) => isAtOrBelow(path, targets));
}

// [JU4], [JU5]
function findCommandFiles(facts) {
  const testFiles = withClaimedFiles(testFoldersOf(facts.paths), facts);
  pin(testFiles, Array.from(facts.paths).filter(isBuildFile));
  return testFiles;
}

export const MAVEN = {
  findTestFiles: findMavenFiles,
  findDropped: findMavenOutput,
  isCodeFile: (path) => endsInOneOf(path, JAVA_ENDINGS),
  foldersOfRun: (run) => run.modules, // [JU2]
};

export const JUNIT = {
  findTestFiles: findCommandFiles,
  isCodeFile: (path) => endsInOneOf(path, COMMAND_ENDINGS),
  pathsOfRun: (run) => [run.file, ...run.reports], // [JU2]
};
