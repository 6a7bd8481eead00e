// Finds the Rust files that only test modules use (§26.5).

import { nameOf, parentOf } from "../../git/paths.mjs";
import { demand } from "../../stop.mjs";
import { readSource } from "./items.mjs";
import { contentOf, isRustFile, isSource } from "./sources.mjs";

const MAX_TOTAL_BYTES = 64 * 1024 * 1024;
const CRATE_ROOTS = ["lib.rs", "main.rs"];

// What stands between the quotation marks of a module's first attribute path = "P", or null.
function pathAttributeOf(module) {
  for (const [key, sign, value, further] of module.attributes) {
    const isPath = key?.text === "path" && sign?.text === "=" && further === undefined;
    if (isPath && value?.kind === "string" && /^".*"$/s.test(value.text)) return value.text.slice(1, -1);
  }
  return null;
}

// Each module that is not inline, with the names of the inline ones around it.
function* declarationsIn(scope, inline = [], isInTest = false) {
  for (const item of scope.items) {
    if (item.name === null) continue;
    const isTest = isInTest || item.isTest;
    if (item.inside !== null) yield* declarationsIn(item.inside, [...inline, item.name], isTest);
    else yield { name: item.name, givenPath: pathAttributeOf(item), inline, isTest };
  }
}

// The path that the parts give once "." and ".." are resolved, or null if that leaves the tree.
function resolve(parts) {
  if (parts.some((part) => part.startsWith("/"))) return null;
  const names = [];
  for (const name of parts.join("/").split("/")) {
    if (name === "" || name === ".") continue;
    if (name !== "..") names.push(name);
    else if (names.pop() === undefined) return null;
  }
  return names.join("/");
}

// The paths at which a module's file may lie, in the order in which they are tried.
function candidatesFor({ name, givenPath, inline }, declaringFile) {
  const folder = parentOf(declaringFile);
  if (givenPath !== null && inline.length === 0) return [resolve([folder, givenPath])];
  let bases = [declaringFile.slice(0, -".rs".length), folder];
  if ([...CRATE_ROOTS, "mod.rs"].includes(nameOf(declaringFile))) bases = [folder];
  let endings = [`${name}.rs`, `${name}/mod.rs`];
  if (givenPath !== null) endings = [givenPath];
  return bases.flatMap((base) => endings.map((ending) => resolve([base, ...inline, ending])));
}

// Each version of each source that is no test file, with the states that have it.
function listVersions(states, pack, isTestFile) {
  const versions = new Map();
  let totalBytes = 0;
  for (const files of new Set(states)) {
    for (const [path, entry] of files) {
      if (!isSource(path, entry, pack) || isTestFile(path)) continue;
      const key = `${entry.id} ${path}`;
      if (!versions.has(key)) {
        versions.set(key, { path, entry, holders: [] });
        totalBytes += pack.sizeOf(entry.id);
      }
      versions.get(key).holders.push(files);
    }
  }
  demand(totalBytes <= MAX_TOTAL_BYTES, "limit-exceeded", "the Rust sources are too large together"); // [RS8]
  return versions.values();
}

// For each source's path: whether it is marked, and the files that it declares in any state, by kind of declaration.
function readModuleGraph(states, pack, isTestFile) {
  const graph = new Map();
  for (const { path, entry, holders } of listVersions(states, pack, isTestFile)) {
    if (!graph.has(path)) graph.set(path, { isMarked: true, plain: new Set(), test: new Set() });
    const node = graph.get(path);
    const source = readSource(contentOf(entry, pack));
    if (!source?.scope.isTestOnly) node.isMarked = false;
    if (source === null) continue;
    for (const declaration of declarationsIn(source.scope)) {
      const candidates = candidatesFor(declaration, path).filter((candidate) => candidate !== null);
      for (const files of holders) {
        const declared = candidates.find((candidate) => isRustFile(candidate, files.get(candidate)));
        if (declared === undefined) continue;
        if (declaration.isTest) node.test.add(declared);
        else node.plain.add(declared);
      }
    }
  }
  return graph;
}

// The starts, and every file that they reach by plain declarations of files that `mayEnter` allows.
function reachedFrom(starts, graph, mayEnter) {
  const reached = new Set(starts);
  // A loop over a Set also visits what is added during it.
  for (const path of reached) {
    for (const declared of graph.get(path)?.plain ?? []) {
      if (mayEnter(declared)) reached.add(declared);
    }
  }
  return reached;
}

// The files of test modules among the states' files, given the test files by name. [RS7]
export function findTestModuleFiles(states, pack, isTestFile) {
  const graph = readModuleGraph(states, pack, isTestFile);
  const isUnmarked = (path) => !graph.get(path)?.isMarked;

  const starts = new Set();
  for (const [path, node] of graph) {
    if (node.isMarked) starts.add(path);
    for (const declared of node.test) starts.add(declared);
  }
  const taken = reachedFrom(starts, graph, () => true);

  const isProductRoot = (path) => isUnmarked(path) && (!taken.has(path) || CRATE_ROOTS.includes(nameOf(path)));
  const productRoots = Array.from(graph.keys()).filter(isProductRoot);
  const product = reachedFrom(productRoots, graph, isUnmarked);
  return Array.from(taken).filter((path) => !product.has(path));
}
