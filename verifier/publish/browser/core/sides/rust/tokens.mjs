// Splits a Rust source into tokens (§26.2). The source is a string with one character for each byte.
//
// A token is {kind, start, end, text}. A group's kind is its opening bracket, and it has the `tokens` inside it.
// The loops here take the place of patterns that repeat a choice, which overflow an engine's stack on a long source.

export class Unreadable extends Error {}

const BYTE_ORDER_MARK = "\xef\xbb\xbf";
const CLOSING_BRACKETS = new Map([["(", ")"], ["[", "]"], ["{", "}"]]);

const SPACE = /[\t-\r ]|\xc2\x85|\xe2\x80[\x8e\x8f\xa8\xa9]/y;
const ASCII_LETTERS = /\w+/y;
const RAW_STRING_START = /[bc]?r#*"/y;
const STRING_START = /[bc]?"/y;
const CHARACTER = /b?'(?:[^\\\x80-\xff]|[\xc0-\xff][\x80-\xbf]{1,3}|\\[^][^'\n]{0,16})'/y;

// Where a match of `pattern` that begins at `start` ends, or null.
function endOfMatch(pattern, source, start) {
  pattern.lastIndex = start;
  if (!pattern.test(source)) return null;
  return pattern.lastIndex;
}

// Where the letters from `start` on end. That is `start` if there are none.
function skipLetters(source, start) {
  let position = start;
  for (;;) {
    position = endOfMatch(ASCII_LETTERS, source, position) ?? position;
    const isOtherLetter = source.charCodeAt(position) > 127 && endOfMatch(SPACE, source, position) === null;
    if (!isOtherLetter) return position;
    position += 1;
  }
}

function endOfLine(source, start) {
  const lineFeed = source.indexOf("\n", start);
  if (lineFeed === -1) return source.length;
  return lineFeed + 1;
}

// Each function below gives the end of its piece if one begins at `start`, or else null.

function endOfComment(source, start) {
  if (source.startsWith("//", start)) return endOfLine(source, start);
  if (!source.startsWith("/*", start)) return null;
  const delimiters = /\/\*|\*\//g;
  delimiters.lastIndex = start + 2;
  let depth = 1;
  while (depth > 0) {
    const delimiter = delimiters.exec(source);
    if (delimiter === null) throw new Unreadable("a comment does not end");
    depth += delimiter[0] === "/*" ? 1 : -1;
  }
  return delimiters.lastIndex;
}

function endOfRawString(source, start) {
  const content = endOfMatch(RAW_STRING_START, source, start);
  if (content === null) return null;
  const hashes = source.slice(source.indexOf("r", start) + 1, content - 1);
  const closing = source.indexOf(`"${hashes}`, content);
  if (closing === -1) throw new Unreadable("a string does not end");
  return skipLetters(source, closing + 1 + hashes.length);
}

function endOfString(source, start) {
  let position = endOfMatch(STRING_START, source, start);
  if (position === null) return null;
  while (source[position] !== '"') {
    if (position >= source.length) throw new Unreadable("a string does not end");
    position += source[position] === "\\" ? 2 : 1;
  }
  return skipLetters(source, position + 1);
}

function endOfCharacter(source, start) {
  const end = endOfMatch(CHARACTER, source, start);
  if (end === null) return null;
  return skipLetters(source, end);
}

function endOfWord(source, start) {
  if (source.startsWith("r#", start)) {
    const rawEnd = skipLetters(source, start + 2);
    if (rawEnd > start + 2) return rawEnd;
  }
  const end = skipLetters(source, start);
  if (end === start) return null;
  return end;
}

function endOfLifetime(source, start) {
  if (source[start] !== "'") return null;
  return endOfWord(source, start + 1);
}

function endOfBracketOrMark(source, start) {
  if (source[start] === "'") return null;
  return start + 1;
}

const endOfSpace = (source, start) => endOfMatch(SPACE, source, start);

// The rows of [RS3], in order.
const PIECES = [
  ["space", endOfSpace],
  ["comment", endOfComment],
  ["raw string", endOfRawString],
  ["string", endOfString],
  ["character", endOfCharacter],
  ["lifetime", endOfLifetime],
  ["word", endOfWord],
  ["mark", endOfBracketOrMark],
];

function readPiece(source, start) {
  for (const [kind, endOfPiece] of PIECES) {
    const end = endOfPiece(source, start);
    if (end !== null) return { kind, start, end, text: source.slice(start, end) };
  }
  throw new Unreadable("an apostrophe begins neither a character nor a lifetime");
}

function isToken({ kind, text }) {
  if (kind === "comment") return text[2] === "!";
  return kind !== "space";
}

// Whether `[` is the first thing from `start` on, but for spaces and comments.
function bracketFollows(source, start) {
  let position = start;
  for (;;) {
    const end = endOfSpace(source, position) ?? endOfComment(source, position);
    if (end === null) return source[position] === "[";
    position = end;
  }
}

// Where the prefix ends: a byte order mark, and a first line that names an interpreter.
export function endOfPrefix(source) {
  let end = 0;
  if (source.startsWith(BYTE_ORDER_MARK)) end = BYTE_ORDER_MARK.length;
  if (source.startsWith("#!", end) && !bracketFollows(source, end + 2)) return endOfLine(source, end);
  return end;
}

// The tokens from `start` on. Throws Unreadable.
export function readTokens(source, start) {
  const openGroups = [{ kind: null, tokens: [] }];
  let position = start;
  while (position < source.length) {
    const piece = readPiece(source, position);
    position = piece.end;
    const innermost = openGroups.at(-1);
    if (CLOSING_BRACKETS.has(piece.text)) {
      const group = { kind: piece.text, start: piece.start, end: null, text: null, tokens: [] };
      innermost.tokens.push(group);
      openGroups.push(group);
    } else if (piece.text === ")" || piece.text === "]" || piece.text === "}") {
      if (CLOSING_BRACKETS.get(innermost.kind) !== piece.text) throw new Unreadable("the brackets do not pair");
      innermost.end = piece.end;
      innermost.text = source.slice(innermost.start, innermost.end);
      openGroups.pop();
    } else if (isToken(piece)) {
      innermost.tokens.push(piece);
    }
  }
  if (openGroups.length > 1) throw new Unreadable("the brackets do not pair");
  return openGroups[0].tokens;
}
