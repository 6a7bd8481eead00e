// One side of a flip as the sandbox gets it: its files with its build tree laid over them ([X5]). Paths are text here.

import { isRegular } from "../../core/git/files.mjs";
import { textOfPath } from "../../core/git/paths.mjs";
import { CannotRunHere } from "./cannot_run.mjs";
import { isNative, nativeModuleName } from "./dependencies.mjs";

export const WORK = "/work";

const MOST_LINKS = 40; // as in Linux
const MOST_BYTES = 512 * 2 ** 20;

// Returns a path without `.` and `..`.
function normalPath(path) {
  const names = [];
  for (const name of path.split("/")) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== "." && name !== "") names.push(name);
  }
  return names.join("/");
}

export class Side {
  #entries = new Map(); // by path: {mode, bytes}
  #links = new Map();
  #bytes = 0;

  // `dependencies` is what installWheels gave for this side.
  constructor(name, { source, sides, buildTrees }, dependencies) {
    this.name = name;
    this.id = sides.get(name).id;
    this.dependencies = dependencies;
    this.#add(sides.get(name).files, source);
    this.tracked = new Set(this.#entries.keys());
    const build = buildTrees.get(name);
    if (build) this.#add(build.files, build.pack);
  }

  #add(files, pack) {
    for (const [bytePath, { mode, id }] of files) {
      const path = textOfPath(bytePath);
      if (path.includes("\0")) throw new CannotRunHere("file-name", "A file has a name that is not UTF-8.");
      const content = mode === "160000" ? new Uint8Array() : pack.read(id);
      this.#bytes += content.length;
      if (this.#bytes > MOST_BYTES) throw new CannotRunHere("limit", "A side is over this page’s limit of 512 MiB.");
      // A copy, since a view would take the whole pack with it to the worker.
      this.#entries.set(path, { mode, bytes: content.slice() });
      if (mode === "120000") this.#links.set(path, new TextDecoder().decode(content));
    }
  }

  has(path) {
    return this.#entries.has(path);
  }

  // Returns the bytes of a regular file, or null.
  read(path) {
    const entry = this.#entries.get(path);
    return isRegular(entry) ? entry.bytes : null;
  }

  // Returns the files to write in the sandbox. Native ones are left out, since Pyodide would try to load them.
  files() {
    const kept = Array.from(this.#entries).filter(([path]) => !isNative(path));
    return kept.map(([path, entry]) => ({ path: `${WORK}/${path}`, ...entry }));
  }

  // Returns the names of the native modules that are left out, given the folders on the import path.
  nativeModules(importPaths) {
    const names = [...this.dependencies.nativeModules];
    for (const path of Array.from(this.#entries.keys()).filter(isNative)) {
      const roots = importPaths.filter((root) => root === "" || path.startsWith(`${root}/`));
      names.push(...roots.map((root) => nativeModuleName(root ? path.slice(root.length + 1) : path)));
    }
    return names;
  }

  // Returns the links that a path leads through, and then the path at which it ends.
  route(path) {
    const followed = [];
    while (followed.length < MOST_LINKS) {
      const link = Array.from(this.#links.keys()).find((each) => path === each || path.startsWith(`${each}/`));
      if (link === undefined) break;
      followed.push(link);
      path = normalPath(`${link}/../${this.#links.get(link)}${path.slice(link.length)}`);
    }
    return [...followed, path];
  }

  target(path) {
    return this.route(path).at(-1);
  }
}
