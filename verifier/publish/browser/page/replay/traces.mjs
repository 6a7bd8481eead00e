// Reads the events of a traced run into the fields of a trace (§6.3, §20.2).
//
// The contacts are those of [Y5] that need no child process, native code, build product or entry point, and no change
// to a link. So a change that the tests meet only in such a way is not seen to run, and nothing is seen that did not.

import { eventsOf } from "./events.mjs";
import { isPython } from "./jobs.mjs";

// Returns `called` and `loaded`, for the rules flip/1. A file that product code reads counts as loaded.
export function reachedCode(events, side, trial) {
  const called = new Map();
  const loaded = new Set();
  for (const { event, path, detail } of events) {
    if (event === "called") {
      const target = side.target(path);
      if (!called.has(target)) called.set(target, []);
      called.get(target).push(detail);
    } else if (event === "loaded" || (event === "read" && isProduct(detail, side, trial))) {
      side.route(path).forEach((each) => loaded.add(each));
    }
  }
  return { called: Object.fromEntries(called), loaded: Array.from(loaded).filter((path) => side.has(path)) };
}

function isProduct(path, side, trial) {
  const target = side.target(path);
  return side.has(target) && !trial.isTestFile(target);
}

// Returns the contacts, for the rules flip/2.
export function contactsOf(events, side, trial) {
  const finder = new ContactFinder(events, side, trial);
  const contacts = [...finder.functions(), ...finder.topLevels(), ...finder.dataFiles(), ...finder.templates()];
  return contacts.filter(({ path }) => trial.changedPaths.has(path) && side.tracked.has(path));
}

class ContactFinder {
  constructor(events, side, trial) {
    Object.assign(this, { events, side, trial });
    // The page's own code reports these before the exhibit's begins, so the first word on a path stands.
    const byPath = (kind) => new Map(eventsOf(events, kind).toReversed().map((event) => [event.path, event]));
    this.compared = byPath("compared");
    this.meanings = byPath("meaning");
    this.executed = eventsOf(events, "executed").map(({ path, by }) => ({ path: side.target(path), by }));
    this.readByProduct = new Set();
    this.readByTests = new Set();
    for (const { path, by, builders, in_background, as_text } of eventsOf(events, "used")) {
      if (!as_text) continue;
      const isForProduct = in_background || [by, ...builders].some((each) => isProduct(each, side, trial));
      (isForProduct ? this.readByProduct : this.readByTests).add(side.target(path));
    }
  }

  // Yields each function that ran and whose own code differs or is new.
  *functions() {
    for (const event of eventsOf(this.events, "ran")) {
      const path = this.side.target(event.path);
      const changed = this.compared.get(path)?.functions ?? [];
      const isChanged = changed.some(([line, name]) => line === event.line && name.split(".").at(-1) === event.name);
      if (isChanged || !this.trial.hasTwoSides) {
        yield { path, how: event.collecting ? "loaded" : "called", name: event.name };
      }
    }
  }

  // Yields each module whose top level ran and differs, unless the tests look at the change as text.
  *topLevels() {
    const runFromText = new Set(this.executed.filter(({ by }) => by).map(({ path }) => path));
    const readAsText = Array.from(this.readByTests).filter((path) => !runFromText.has(path));
    const hasReadTheChange = readAsText.some((path) => this.trial.changedPaths.has(path));
    for (const { path } of this.executed) {
      const change = this.compared.get(path);
      let counts = !this.trial.hasTwoSides && isPython(path, this.side.read(path));
      if (change?.top_level && !readAsText.includes(path)) counts = true;
      if (change?.declarations && !hasReadTheChange) counts = true;
      if (counts) yield { path, how: "loaded" };
    }
  }

  // Yields each file that is not Python, differs in meaning, and was opened.
  *dataFiles() {
    for (const path of new Set([...this.readByProduct, ...this.readByTests])) {
      const meaning = this.meanings.get(path);
      if (!meaning?.differs) continue;
      if (this.readByProduct.has(path) && !meaning.is_prose) yield { path, how: "read" };
      else if (!meaning.is_code) yield { path, how: "opened" };
    }
  }

  // Yields each Python file that differs and serves the product only as data, such as a template of a new project.
  *templates() {
    for (const path of this.readByProduct) {
      const change = this.compared.get(path);
      const differs = change?.top_level || change?.functions.length > 0;
      if (differs && !this.executed.some((each) => each.path === path)) yield { path, how: "read" };
    }
  }
}
