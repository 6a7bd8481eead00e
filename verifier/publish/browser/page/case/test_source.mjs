// The source of the named tests. No language is parsed: a test is found by its name and its indentation.

import { pathOfText } from "../../core/git/paths.mjs";
import { moduleOf } from "../../core/sides/test_ids.mjs";
import { linesOf } from "./lines.mjs";
import { sourceListing, textOfEntry } from "./listings.mjs";

const MOST_TESTS = 5;
const WINDOW_LINES = 30;

const indentOf = (line) => line.search(/\S/);

// Gives a test's own name, without its file, its groups and its parameters.
const nameOf = (id) => id.split("[", 1)[0].split("::").at(-1);

// Gives the first and last line of the block that begins with the one line that defines `name`, or else null.
function definitionOf(name, lines) {
  const spellings = [` ${name}(`, `"${name}"`, `'${name}'`];
  const defines = (line) => spellings.some((spelling) => line.includes(spelling));
  const start = lines.findIndex(defines);
  if (start < 0 || lines.findLastIndex(defines) !== start) return null;
  let end = start;
  for (let at = start + 1; at < lines.length; at++) {
    const indent = indentOf(lines[at]);
    if (indent < 0) continue;
    const closes = indent === indentOf(lines[start]) && ")]}".includes(lines[at][indent]);
    if (indent <= indentOf(lines[start]) && !closes) break;
    end = at;
  }
  return [start + 1, end + 1];
}

function linesUpTo(failingLine, lineCount) {
  const last = Math.min(lineCount, Math.max(WINDOW_LINES, (failingLine ?? 0) + 3));
  return [Math.max(1, last - WINDOW_LINES + 1), last];
}

// Gives listings of the first few of these tests, as the buggy side has them.
export function testListings(tests, { source, sides, judgement }) {
  const byFunction = Map.groupBy(tests, (id) => id.split("[", 1)[0]);
  const listings = new Map();
  for (const [id] of Array.from(byFunction.values()).slice(0, MOST_TESTS)) {
    const path = pathOfText(moduleOf(id));
    const text = textOfEntry(source, sides.get("buggy").files.get(path));
    if (!text) continue;
    const lines = linesOf(text);
    const failure = judgement.results.get("buggy")?.get(id).failure;
    const failingLine = failure?.file === moduleOf(id) ? failure.line : null;
    const span = definitionOf(nameOf(id), lines) ?? linesUpTo(failingLine, lines.length);
    listings.set(`${span} ${path}`, sourceListing(path, lines, span, failingLine));
  }
  return Array.from(listings.values());
}
