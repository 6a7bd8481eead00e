// Diffs and source files, as tables of lines.

import { structuredPatch } from "diff";

import { SUBMODULE_MODE } from "../../core/git/files.mjs";
import { textOfPath } from "../../core/git/paths.mjs";
import { pause } from "../../core/pause.mjs";
import { aside, code, element, folded, plural } from "../dom.mjs";
import { decode, HOW_TO_GET_ALL, Room } from "./lines.mjs";

const MOST_FILES = 100;
const MOST_FILE_BYTES = 1 << 20;
const MOST_ROWS = 600;
const SECTION_ROOM = 400_000;
// Comparing takes quadratic time at worst, except for a file that is added or deleted.
const MOST_EDITS = 2000;
const FILE_MILLISECONDS = 2000;
const SECTION_MILLISECONDS = 15_000;
const PROGRAM_SOURCE = /\.(pyx?|[cm]?[jt]sx?|go|rs|java|kt|c|h|cc|cpp|hpp)$/;
const SIGN_STYLES = { "+": "added", "-": "removed", " ": "" };

const leftOut = (count, noun) => element("p", "aside", `${plural(count, noun)} left out; ${HOW_TO_GET_ALL}.`);

function row(style, numbers, sign, content) {
  const heads = numbers.map((number) => element("th", "", number && String(number)));
  return element("tr", style, ...heads, element("td", "sign", sign), element("td", "", content));
}

function listing(path, remarks, rows, linesLeftOut) {
  return element(
    "figure", "listing",
    element("figcaption", "", code(textOfPath(path)), ...remarks),
    rows.length > 0 && element("table", "code", element("tbody", "", ...rows)),
    linesLeftOut > 0 && leftOut(linesLeftOut, "more line"),
  );
}

// Gives the text of a file: "" if it is absent, and null if it is binary or too large.
export function textOfEntry(pack, entry) {
  if (!entry) return "";
  if (entry.mode === SUBMODULE_MODE) return `Submodule at commit ${entry.id}\n`;
  if (pack.sizeOf(entry.id) > MOST_FILE_BYTES) return null;
  const bytes = pack.read(entry.id);
  return bytes.includes(0) ? null : decode(bytes);
}

// Yields the rows of a hunk. A carriage return is shown only where lines differ in having one.
function* hunkRows({ oldStart, oldLines, newStart, newLines, lines }, room) {
  yield row("gap", [null, null], "", `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`);
  const allEndInReturn = lines.every((line) => line.endsWith("\r") || line.startsWith("\\"));
  let [oldNumber, newNumber] = [oldStart, newStart];
  for (const line of lines) {
    const sign = line[0];
    if (sign === "\\") {
      yield row("gap", [null, null], "", "no newline at the end of the file");
      continue;
    }
    const numbers = [sign !== "+" && oldNumber++, sign !== "-" && newNumber++];
    yield row(SIGN_STYLES[sign], numbers, sign, room.take(line.slice(1, allEndInReturn ? -1 : undefined)));
  }
}

function* rowsOfHunks(hunks, room) {
  for (const hunk of hunks) yield* hunkRows(hunk, room);
}

function hunksListing(path, remarks, hunks, room) {
  const rows = [];
  for (const each of rowsOfHunks(hunks, room)) {
    rows.push(each);
    if (rows.length === MOST_ROWS || room.isFull) break;
  }
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const count = (sign) => lines.filter((line) => line[0] === sign).length;
  const [added, removed] = [element("span", "plus", `+${count("+")}`), element("span", "minus", `−${count("-")}`)];
  const tally = element("span", "tally", added, " ", removed);
  return listing(path, [aside(remarks.join(", ")), tally], rows, hunks.length + lines.length - rows.length);
}

function diffListing(pack, path, before, after, room) {
  const remarks = [];
  if (!before) remarks.push("added");
  else if (!after) remarks.push("deleted");
  else if (before.mode !== after.mode) remarks.push(`mode ${before.mode} to ${after.mode}`);
  const withoutLines = (why) => listing(path, [aside([...remarks, why].join(", "))], [], 0);

  if (room.isFull) return withoutLines("no room for its lines");
  const [oldText, newText] = [before, after].map((entry) => textOfEntry(pack, entry));
  if (oldText === null || newText === null) return withoutLines("binary or very large");
  const isEdited = before && after && before.id !== after.id;
  if (isEdited && oldText === newText) return withoutLines("bytes differ that are not UTF-8");
  const options = { context: 3, maxEditLength: isEdited ? MOST_EDITS : Infinity, timeout: FILE_MILLISECONDS };
  const patch = structuredPatch("", "", oldText, newText, "", "", options);
  if (!patch) return withoutLines(`too many changes to compare here; ${HOW_TO_GET_ALL}`);
  return hunksListing(path, remarks, patch.hunks, room);
}

// Gives the diffs of these paths between two sets of files, with program source first and the rest folded below it.
export async function diffListings(pack, paths, before, after) {
  const source = paths.filter((path) => PROGRAM_SOURCE.test(path));
  const others = paths.filter((path) => !PROGRAM_SOURCE.test(path));
  const room = new Room(SECTION_ROOM);
  const deadline = performance.now() + SECTION_MILLISECONDS;
  const listings = [];
  for (const path of source.concat(others).slice(0, MOST_FILES)) {
    if (performance.now() > deadline) break;
    listings.push(diffListing(pack, path, before.get(path), after.get(path), room));
    await pause();
  }
  if (listings.length < paths.length) listings.push(leftOut(paths.length - listings.length, "more file"));
  if (source.length === 0 || source.length >= MOST_FILES || others.length <= 2) return listings;
  const rest = element("div", "", ...listings.splice(source.length));
  return [...listings, folded(plural(others.length, "other file"), rest)];
}

// Gives the lines `first` to `last` of a file, counted from 1, with the one marked at which a test fails.
export function sourceListing(path, lines, [first, last], failingLine) {
  const room = new Room(SECTION_ROOM / 10);
  const rows = [];
  for (let number = first; number <= last && !room.isFull; number++) {
    rows.push(row(number === failingLine ? "marked" : "", [number], "", room.take(lines[number - 1])));
  }
  const isMarked = failingLine >= first && failingLine <= last;
  return listing(path, [isMarked && aside(`fails at line ${failingLine}`)], rows, last - first + 1 - rows.length);
}
