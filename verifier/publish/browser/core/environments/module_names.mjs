// The names under which Python could import a side's files, and whether a build product takes one of them (§19.4).
// A dotted name is written with "/" between its parts here, since a folder's name may hold a dot.

import { isRegular } from "../git/files.mjs";
import { foldersAbove, joinPath, nameOf, parentOf } from "../git/paths.mjs";
import { MAX_MODULE_NAMES } from "../limits.mjs";
import { foldersOf } from "../sides/places.mjs";
import { demand } from "../stop.mjs";

const MODULE_FILE = /^([^.]+)\.(?:py|pyc|so|[^.]+\.so)$/;

// A file's module name, or null.
export const moduleNameOf = (path) => MODULE_FILE.exec(nameOf(path))?.[1] ?? null;

const foldersAndRootAbove = (path) => [...foldersAbove(path), ""];

// A file's dotted name from a folder above it.
function dottedName(path, folder) {
  const between = parentOf(path).slice(folder.length).replace(/^\//, "");
  const last = moduleNameOf(path) ?? nameOf(path);
  if (last === "__init__") return between;
  return joinPath(between, last);
}

export class ModuleNames {
  // `importPaths` is a list of folders, and `packageFolders` a Map from a name with dots to a folder.
  constructor(files, isTestFile, importPaths, packageFolders) {
    this.isTestFile = isTestFile;
    this.code = [];
    this.packages = new Set();
    for (const [path, entry] of files) {
      const moduleName = moduleNameOf(path);
      if (moduleName !== null || !isRegular(entry)) this.code.push(path);
      if (moduleName === "__init__") this.packages.add(parentOf(path));
    }
    this.codeFolders = foldersOf(this.code);

    this.roots = new Set(["", ...importPaths]);
    for (const path of this.code.filter(isTestFile)) {
      this.roots.add(foldersAbove(path).find((folder) => !this.packages.has(folder)) ?? "");
    }
    this.possibleRoots = new Set(this.roots);
    for (const folder of this.codeFolders) {
      const isInPackage = [folder, ...foldersAbove(folder)].some((step) => this.packages.has(step));
      if (!isInPackage) this.possibleRoots.add(folder);
    }

    this.aliasesByFolder = new Map();
    for (const [key, folder] of packageFolders) {
      if (!this.aliasesByFolder.has(folder)) this.aliasesByFolder.set(folder, []);
      this.aliasesByFolder.get(folder).push(key.replaceAll(".", "/"));
    }
  }

  // Each dotted name of a file from one of the roots, and each aliased name.
  *namesOf(path, roots) {
    for (const folder of foldersAndRootAbove(path)) {
      if (roots.has(folder)) yield dottedName(path, folder);
      for (const alias of this.aliasesByFolder.get(folder) ?? []) {
        const rest = dottedName(path, folder);
        yield rest === "" ? alias : `${alias}/${rest}`;
      }
    }
  }

  // Stops if the side and these built modules have too many names to list. [B12]
  checkCount(builtModules) {
    let count = 0;
    const countNames = (path, roots) => {
      for (const folder of foldersAndRootAbove(path)) {
        if (roots.has(folder)) count += 1;
        count += this.aliasesByFolder.get(folder)?.length ?? 0;
      }
      demand(count <= MAX_MODULE_NAMES, "limit-exceeded", "a side has too many names of modules");
    };
    for (const path of [...this.code, ...this.codeFolders]) countNames(path, this.roots);
    for (const path of builtModules) countNames(path, this.possibleRoots);
  }

  listTrackedModules() {
    const modules = new Set();
    const addWithStarts = (name) => {
      for (let start = name; start !== "" && !modules.has(start); start = parentOf(start)) modules.add(start);
    };
    for (const aliases of this.aliasesByFolder.values()) aliases.forEach(addWithStarts);
    for (const path of this.code) {
      for (const name of this.namesOf(path, this.roots)) addWithStarts(name);
    }
    for (const folder of this.packages) {
      const isOutermost = !this.packages.has(parentOf(folder));
      if (isOutermost && !this.isTestFile(joinPath(folder, "__init__.py"))) addWithStarts(nameOf(folder));
    }
    return modules;
  }

  // The first of the built modules that shadows a tracked module, if any does. [B10]
  findShadowing(builtModules) {
    const tracked = this.listTrackedModules();
    return builtModules.find((path) => {
      // Such a file has an empty name from its root, which it would turn into a package.
      if (moduleNameOf(path) === "__init__" && this.roots.has(parentOf(path))) return true;
      return Array.from(this.namesOf(path, this.possibleRoots)).some((name) => tracked.has(name));
    });
  }

  // Whether the sources own the start of a dotted name from this possible root.
  ownsName(root, name) {
    const [first, second] = name.split("/");
    if (second === undefined) return false;
    const topFolder = joinPath(root, first);
    return this.packages.has(topFolder) || this.codeFolders.has(joinPath(topFolder, second));
  }

  // Whether a built module shadows one of the top-level modules of the standard library or the wheels. [B11]
  shadowsInstalled(path, installedNames) {
    const isInstalled = (name) => installedNames.has(name.split("/", 1)[0]);
    for (const folder of foldersAndRootAbove(path)) {
      const name = dottedName(path, folder);
      if (this.possibleRoots.has(folder) && isInstalled(name) && !this.ownsName(folder, name)) return true;
      const aliases = this.aliasesByFolder.get(folder) ?? [];
      if (aliases.some(isInstalled) && !this.codeFolders.has(folder)) return true;
    }
    return false;
  }
}
