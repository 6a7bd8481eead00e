// Places and exceptions (§6.2), and the questions about paths from which each kind of run builds its own.

import { foldersAbove, joinPath, nameOf, parentOf } from "../git/paths.mjs";

// Gives the function that tells whether a path is a test file. [F10]
export function testFileCheck({ places, exceptions }) {
  const knownFolders = new Map([["", false]]);

  function isTestFile(path) {
    if (exceptions.has(path)) return false;
    if (places.has(path)) return true;
    const folder = parentOf(path);
    if (!knownFolders.has(folder)) knownFolders.set(folder, isTestFile(folder));
    return knownFolders.get(folder);
  }

  return isTestFile;
}

export function without(paths, unwanted) {
  const remaining = new Set(paths);
  for (const path of unwanted) remaining.delete(path);
  return remaining;
}

// The places of a run's kind with what the claim says: named modules and added files are places, and a removed file
// is an exception unless it is a named module. [F9], [F10]
export function withClaimedFiles(places, { named, added, removed }) {
  return { places: new Set([...places, ...named, ...added]), exceptions: without(removed, named) };
}

// Makes each of the paths a place, and never an exception.
export function pin({ places, exceptions }, paths) {
  for (const path of paths) {
    places.add(path);
    exceptions.delete(path);
  }
}

export const isAtOrBelow = (path, set) => set.has(path) || foldersAbove(path).some((folder) => set.has(folder));

export const endsInOneOf = (path, endings) => endings.some((ending) => path.endsWith(ending));

export const upToFirstDot = (name) => name.split(".", 1)[0];

// The outermost folder above a path that has one of the names, or null.
export function outermostFolderNamed(names, path) {
  const folderNames = path.split("/").slice(0, -1);
  const index = folderNames.findIndex((name) => names.includes(name));
  if (index === -1) return null;
  return folderNames.slice(0, index + 1).join("/");
}

// All the folders above any of the paths, without the root.
export function foldersOf(paths) {
  const folders = new Set();
  for (const path of paths) {
    for (let folder = parentOf(path); folder !== "" && !folders.has(folder); folder = parentOf(folder)) {
      folders.add(folder);
    }
  }
  return folders;
}

// Where every side has the giver's version of a file that is also its own.
export const sharedCopyOf = (path) => joinPath(parentOf(path), `.exf.${nameOf(path)}`);
