// Takes steps 12 and 13 of the JavaScript verifier for a generated project, and answers as test_sides.py expects.

import { fromLatin1 } from "../../../verifier/publish/browser/core/bytes.mjs";
import { checkBuildTree } from "../../../verifier/publish/browser/core/environments/build_trees.mjs";
import { objectId } from "../../../verifier/publish/browser/core/git/files.mjs";
import { pathOfText, textOfPath } from "../../../verifier/publish/browser/core/git/paths.mjs";
import { parseJson } from "../../../verifier/publish/browser/core/json.mjs";
import { deriveSides } from "../../../verifier/publish/browser/core/sides/derive.mjs";
import { findViolations } from "../../../verifier/publish/browser/core/sides/violations.mjs";
import { attempt } from "../../../verifier/publish/browser/core/stop.mjs";
import { RULES, RUN_KINDS } from "../../../verifier/publish/browser/core/tables.mjs";

const PLACE = { reason: "bad-statement", name: "project" };

// A pack that holds whatever is added to it.
function emptyPack() {
  const blobs = new Map();
  function addBlob(bytes) {
    const id = objectId("blob", bytes, "sha1");
    blobs.set(id, bytes);
    return id;
  }
  return { format: "sha1", addBlob, read: (id) => blobs.get(id), sizeOf: (id) => blobs.get(id).length };
}

function storeFiles(listing, pack) {
  const files = new Map();
  for (const [text, [mode, content]] of Object.entries(listing)) {
    files.set(pathOfText(text), { mode, id: pack.addBlob(fromLatin1(content)) });
  }
  return files;
}

function readTable(table, fields) {
  const parsed = parseJson(new TextEncoder().encode(JSON.stringify(fields)), PLACE.reason, PLACE.name);
  return { ...table.read(parsed, PLACE), kind: fields.kind };
}

function derive(project, pack) {
  const claim = readTable(RULES.get(project.claim.rules), project.claim);
  const run = readTable(RUN_KINDS.get(project.run.kind), project.run);
  const states = new Map();
  for (const [name, listing] of Object.entries(project.states)) {
    const files = storeFiles(listing, pack);
    const withheld = new Map();
    for (const path of project.withheld.map(pathOfText)) {
      if (files.has(path)) withheld.set(path, files.get(path));
      files.delete(path);
    }
    states.set(name, { files, withheld });
  }
  return attempt(() => deriveSides({ claim, run }, { states, pack }));
}

function listSides(sides) {
  const listed = {};
  for (const [name, { files, id }] of sides) {
    const entries = Array.from(files, ([path, entry]) => [textOfPath(path), entry.id]);
    listed[name] = { id, files: Object.fromEntries(entries) };
  }
  return listed;
}

const spellEach = (paths) => Object.fromEntries(Array.from(paths, (path) => [textOfPath(path), true]));

export function describeSides(project) {
  const [derived, stop] = derive(project, emptyPack());
  if (stop) return { refused: stop.reason };
  const paths = Object.values(project.states).flatMap(Object.keys).map(pathOfText);
  return {
    sides: listSides(derived.sides),
    written: listSides(derived.written),
    config: derived.config && textOfPath(derived.config),
    tests: spellEach(paths.filter(derived.isTestFile)),
    code: spellEach(paths.filter(derived.isCodeFile)),
    changed: spellEach(derived.changed),
  };
}

export function covers([pattern, text]) {
  const after = new Map([[pathOfText(text), { mode: "100644", id: "" }]]);
  return findViolations([pattern], new Map(), after).length === 0;
}

// For each of the build products, taken alone: the code with which it is refused, or null.
export function judgeProducts({ project, environment, products, installed }) {
  const pack = emptyPack();
  const [derived] = derive(project, pack);
  const read = { ...environment, package_folders: new Map(Object.entries(environment.package_folders)) };
  const answers = {};
  for (const [path, entry] of storeFiles(products, pack)) {
    const tree = { files: new Map([[path, entry]]) };
    const [, stop] = attempt(() => checkBuildTree(read, derived, "buggy", tree, new Set(installed)));
    answers[textOfPath(path)] = stop?.reason ?? null;
  }
  return answers;
}
