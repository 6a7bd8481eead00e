// All that a judge knows besides the records: the claim, and facts about the files. Records spell paths as text
// (§2.2), so every path that goes in or comes out of a trial is text.

import { toLatin1, utf8 } from "../bytes.mjs";
import { differingPaths, isRegular, sameEntry } from "../git/files.mjs";
import { nameOf, pathOfText, textOfPath } from "../git/paths.mjs";
import { MAX_PATH_DEPTH } from "../limits.mjs";

const COMPILED_SOURCE = /\.(c|h|cc|cpp|cxx|hh|hpp|hxx|pyx|pxd|pxi|rs|f|f90)$/;
const SEARCH_BYTES = 1 << 24;

// Gives the path that a record's text stands for. No step checks that text, and a name that is the spelling of no
// bytes is the name of no file, though it still has an ending and lies in its folder.
function recordedPath(text) {
  const names = text.split("/");
  // No rule tells folders apart far below the deepest file, so those are dropped to bound the work.
  names.splice(2 * MAX_PATH_DEPTH, names.length - 1 - 2 * MAX_PATH_DEPTH);
  return names.map((name) => pathOfText(name) ?? toLatin1(utf8(name))).join("/");
}

// Says whether `wanted` occurs in `bytes`. Both are searched as text of one character for each byte, a part at a time.
function holdsBytes(bytes, wanted) {
  const decoder = new TextDecoder("latin1");
  const wantedText = decoder.decode(wanted);
  for (let start = 0; start <= bytes.length; start += SEARCH_BYTES) {
    const part = bytes.subarray(start, start + SEARCH_BYTES + wanted.length);
    if (decoder.decode(part).includes(wantedText)) return true;
  }
  return false;
}

export class Trial {
  #states;
  #derived;
  #buildTrees;

  constructor(claim, { states, derived, buildTrees }) {
    this.#states = states;
    this.#derived = derived;
    this.#buildTrees = buildTrees;
    this.claim = claim;
    this.hasTwoSides = derived.sides.size === 2;
    this.changedPaths = new Set(Array.from(derived.changed, textOfPath));
    this.violations = derived.violations.map(textOfPath);
  }

  isTestFile(text) {
    return this.#derived.isTestFile(recordedPath(text));
  }

  isCodeFile(text) {
    return this.#derived.isCodeFile(recordedPath(text));
  }

  hasConfigName(text) {
    return this.#derived.isConfigName(nameOf(recordedPath(text)));
  }

  // Gives the mode and id of a file of a side, or undefined.
  entryOfSide(side, text) {
    return this.#derived.sides.get(side).files.get(pathOfText(text));
  }

  pathsOfState(state) {
    return Array.from(this.#states.get(state).files.keys(), textOfPath);
  }

  // Gives the withheld files (§5.5) of all states.
  withheldPaths() {
    const paths = new Set();
    for (const state of this.#states.values()) {
      for (const path of state.withheld.keys()) paths.add(textOfPath(path));
    }
    return Array.from(paths);
  }

  // Says whether a state has this regular file, and whether it holds `contents` unless that is null.
  stateHasFile(state, text, contents) {
    const tree = this.#states.get(state);
    const path = pathOfText(text);
    if (!isRegular(tree.files.get(path))) return false;
    return contents === null || holdsBytes(tree.read(path), utf8(contents));
  }

  // Gives the changed extensions of a flip (§19.6).
  changedExtensions() {
    const sourceChanged = Array.from(this.changedPaths).some((path) => COMPILED_SOURCE.test(path));
    if (!sourceChanged) return [];
    const [buggy, fixed] = ["buggy", "fixed"].map((state) => this.#buildTrees.get(state)?.files ?? new Map());
    return differingPaths(buggy, fixed).filter((path) => path.endsWith(".so")).map(textOfPath);
  }

  // Gives those of the modules that have new data (§20.6), for a flip with two states.
  withNewData(modules) {
    const [buggy, fixed] = ["buggy", "fixed"].map((state) => this.#states.get(state).files);
    if (!differingPaths(buggy, fixed).some((path) => this.#derived.isTestFile(path))) return [];
    return modules.filter((module) => sameEntry(buggy.get(pathOfText(module)), fixed.get(pathOfText(module))));
  }
}
