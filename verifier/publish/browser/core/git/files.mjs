// Sets of files (§5.3): Maps from a path to an entry, which is {mode, id}.

import { fromLatin1 } from "../bytes.mjs";
import { objectId } from "./objects.mjs";

export { objectId };

export const FILE_MODE = "100644";
export const EXECUTABLE_MODE = "100755";
export const LINK_MODE = "120000";
export const SUBMODULE_MODE = "160000";
export const FOLDER_MODE = "40000";

export const isRegular = (entry) => entry?.mode === FILE_MODE || entry?.mode === EXECUTABLE_MODE;

// Tells whether two entries have one mode and id, or are both absent.
export const sameEntry = (a, b) => a?.mode === b?.mode && a?.id === b?.id;

// Gives the paths that only one of the sets has, or that differ in mode or id, in byte order.
export function differingPaths(first, second) {
  const paths = [];
  for (const [path, entry] of first) if (!sameEntry(entry, second.get(path))) paths.push(path);
  for (const path of second.keys()) if (!first.has(path)) paths.push(path);
  return paths.sort();
}

function spellEntry(mode, name, id) {
  let raw = "";
  for (let at = 0; at < id.length; at += 2) raw += String.fromCharCode(parseInt(id.slice(at, at + 2), 16));
  return `${mode} ${name}\0${raw}`;
}

// Gives the id of the tree that git would write for the files, in the hash format "sha1" or "sha256".
export function idOfFiles(files, format) {
  // The byte order of whole paths is git's order too, in which a folder's name counts with its "/".
  const paths = Array.from(files.keys()).sort();
  let next = 0;

  function idOfFolder(prefix) {
    const entries = [];
    while (next < paths.length && paths[next].startsWith(prefix)) {
      const path = paths[next];
      const slash = path.indexOf("/", prefix.length);
      if (slash < 0) {
        const { mode, id } = files.get(path);
        entries.push(spellEntry(mode, path.slice(prefix.length), id));
        next++;
      } else {
        entries.push(spellEntry(FOLDER_MODE, path.slice(prefix.length, slash), idOfFolder(path.slice(0, slash + 1))));
      }
    }
    return objectId("tree", fromLatin1(entries.join("")), format);
  }

  return idOfFolder("");
}
