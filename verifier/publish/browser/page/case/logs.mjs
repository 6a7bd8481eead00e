// A log: its beginning and its end, since that is where the first failure and the summary are.

import { element, folded, plural } from "../dom.mjs";
import { decode, HOW_TO_GET_ALL, linesOf, Room } from "./lines.mjs";

const END_BYTES = 1 << 18;
const ROOM_FOR_EACH_END = 30_000;
const FAILURES_BEGIN = /^=+ (?:FAILURES|ERRORS) =+$/;
const HEADING = /^([=_-]{12,})( .{1,300} )([=_-]{12,})$/; // as pytest prints one
const RULE = /^[=_ -]{24,500}$/;
// How pytest, unittest, Go, cargo, Maven, TAP, jest and vitest begin a line about a failure.
const ABOUT_FAILURE =
  /^(?:[E>] |\s{0,40}(?:FAIL|--- FAIL|\[ERROR\]|not ok |[✖✕×●] |\w{0,60}Error\b|thread .{1,200} panicked))/;

const rule = (text) => element("span", "rule", text);
const gap = (text) => element("span", "gap", `… ${text} …`);

function rowOf(line, room) {
  const [, before, title, after] = (line.length < 1000 && HEADING.exec(line)) || [];
  if (title) return element("span", "", rule(before), room.take(title), rule(after));
  if (RULE.test(line)) return element("span", "", rule(room.take(line)));
  return element("span", ABOUT_FAILURE.test(line) ? "error" : "", room.take(line));
}

// Gives rows for as many of the first lines as there is room for.
function firstRows(lines) {
  const room = new Room(ROOM_FOR_EACH_END);
  const rows = [];
  while (rows.length < lines.length && !room.isFull) rows.push(rowOf(lines[rows.length], room));
  return rows;
}

function rowsOf(bytes) {
  const isWhole = bytes.length <= 2 * END_BYTES;
  const start = linesOf(decode(isWhole ? bytes : bytes.subarray(0, END_BYTES)));
  const skipped = Math.max(start.findIndex((line) => FAILURES_BEGIN.test(line)), 0);
  const head = firstRows(start.slice(skipped));
  const end = isWhole ? start.slice(skipped + head.length) : linesOf(decode(bytes.subarray(-END_BYTES)));
  const tail = firstRows(end.reverse()).reverse();
  const between = isWhole ? plural(end.length - tail.length, "line") : `the middle of ${plural(bytes.length, "byte")}`;
  const isCut = !isWhole || tail.length < end.length;
  return [
    skipped > 0 && gap(`${plural(skipped, "line")} before the first failure`),
    ...head,
    isCut && gap(`${between} left out; ${HOW_TO_GET_ALL}`),
    ...tail,
  ];
}

// Gives a log under its title, or null if there is none or it is empty.
export function foldedLog(title, bytes, options) {
  if (!bytes?.length) return null;
  const rows = rowsOf(bytes).filter(Boolean);
  const log = element("pre", "log", ...rows.flatMap((row) => [row, "\n"]));
  log.tabIndex = 0;
  return folded(title, log, options);
}
