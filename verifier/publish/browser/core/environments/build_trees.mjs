// Step 13 of §9: reads the build trees, and checks that none changes which other code runs (§19.4).

import { isRegular } from "../git/files.mjs";
import { checkPath, foldersAbove, nameOf, textOfPath } from "../git/paths.mjs";
import { CONFIG_NAMES, isCached } from "../sides/kinds/python.mjs";
import { endsInOneOf, foldersOf, isAtOrBelow } from "../sides/places.mjs";
import { attempt, demand } from "../stop.mjs";
import { ModuleNames, moduleNameOf } from "./module_names.mjs";
import { wheelsOf } from "./references.mjs";

const START_UP_MODULES = ["sitecustomize", "usercustomize"];
const METADATA_ENDING = /\.(dist-info|egg-info|egg)$/i;
// The bytes of U+212A, the one character outside ASCII whose lower case is an ASCII letter.
const KELVIN_SIGN = "\xe2\x84\xaa";

// The project that a wheel or its metadata is named after, in the spelling in which two are compared.
const projectOf = (name) => name.split("-", 1)[0].replaceAll(KELVIN_SIGN, "k").toLowerCase().replace(/[_.]+/g, "_");

// Gives the path of a folder from which modules are imported. [B2]
function checkImportFolder(text, tracked) {
  if (text === "") return "";
  const [folder, stop] = attempt(() => checkPath(text, "a folder of the import path"));
  demand(stop === null, "bad-build-tree", stop?.message);
  demand(!isAtOrBelow(folder, tracked), "bad-build-tree", `the import path "${text}" leads through a file or a link`);
  return folder;
}

// Gives the import paths and the package folders as paths. [B2]
function checkImportFolders({ import_paths, package_folders }, tracked) {
  const importPaths = import_paths.map((text) => checkImportFolder(text, tracked));
  const packageFolders = new Map();
  for (const [key, text] of package_folders) {
    packageFolders.set(key, checkImportFolder(text, tracked));
    const names = key.split(".");
    for (let length = 1; length < names.length; length += 1) {
      const outer = names.slice(0, length).join(".");
      demand(!package_folders.has(outer), "bad-build-tree", `the packages ${outer} and ${key} each have a folder`);
    }
  }
  return { importPaths, packageFolders };
}

// What is wrong with one file of a build tree, as the rest of a sentence about it, or null.
function findFault(path, entry, { tracked, trackedFolders, isTestFile, wheelProjects }) {
  const moduleName = moduleNameOf(path);
  const folderNames = foldersAbove(path).map(nameOf);
  const isWheelMetadata = (name) =>
    METADATA_ENDING.test(name) && wheelProjects.has(projectOf(name.replace(METADATA_ENDING, "")));
  const isStartUpModule = [moduleName, ...folderNames].some((name) => START_UP_MODULES.includes(name));

  if (trackedFolders.has(path) || isAtOrBelow(path, tracked)) return "takes the place of a tracked file"; // [B3]
  if (!isRegular(entry)) return "is not a regular file"; // [B4]
  if (endsInOneOf(path, [".pyc", ".pyo"]) || isCached(path)) return "is bytecode"; // [B5]
  if (path.endsWith(".pth") || isStartUpModule) return "would run when Python starts"; // [B6]
  if (moduleName === "conftest" || CONFIG_NAMES.includes(nameOf(path))) return "would configure pytest"; // [B7]
  if (isTestFile(path)) return "is a test file"; // [B8]
  if (path.split("/").some(isWheelMetadata)) return "would replace the metadata of a wheel"; // [B9]
  return null;
}

// Checks one side and its build tree, which may be undefined. Only a replay knows `installedNames`, the Set of the
// top-level modules of the standard library and of the side's wheels, so it calls this again at step 18.
export function checkBuildTree(environment, { sides, isTestFile }, sideName, tree, installedNames = new Set()) {
  const tracked = sides.get(sideName).files;
  const built = tree?.files ?? new Map();
  const { importPaths, packageFolders } = checkImportFolders(environment, tracked);
  if (built.size === 0) return;
  const names = new ModuleNames(tracked, isTestFile, importPaths, packageFolders);
  const builtModules = Array.from(built.keys()).filter((path) => moduleNameOf(path) !== null);
  names.checkCount(builtModules);

  const wheelProjects = new Set(wheelsOf(environment, sideName).map((wheel) => projectOf(wheel.filename)));
  const side = { tracked, trackedFolders: foldersOf(tracked.keys()), isTestFile, wheelProjects };
  const refuse = (path, fault) => demand(false, "bad-build-tree", `the build product "${textOfPath(path)}" ${fault}`);
  for (const [path, entry] of built) {
    const fault = findFault(path, entry, side);
    if (fault !== null) refuse(path, fault);
  }
  const shadowing = names.findShadowing(builtModules);
  if (shadowing !== undefined) refuse(shadowing, "could be imported in place of a tracked module");
  const intruding = builtModules.find((path) => names.shadowsInstalled(path, installedNames));
  if (intruding !== undefined) refuse(intruding, "could be imported in place of a standard or installed module");
}

// Gives each side's build tree by its name, or an empty Map. `readTree` reads a tree reference by §5.2 and §5.3.
export async function checkBuildTrees({ environment }, derived, readTree) {
  const trees = new Map();
  const { builds } = environment;
  if (builds === undefined) return trees; // Only Python's environments pack what a build adds.

  const sideNames = Array.from(derived.sides.keys());
  const isComplete = builds.size === sideNames.length && sideNames.every((name) => builds.has(name));
  demand(builds.size === 0 || isComplete, "bad-statement", "the build trees are not one for each side"); // [B1]
  for (const [name, reference] of builds) trees.set(name, await readTree(reference));
  for (const name of sideNames) checkBuildTree(environment, derived, name, trees.get(name));
  return trees;
}
