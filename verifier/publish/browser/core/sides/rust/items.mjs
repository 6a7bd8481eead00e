// Reads the items of a Rust source, and tells test items from product items (§26.3).
//
// A scope is {head, items, tail, isTestOnly}. An item is {lead, text, attributes, name, inside, isTest}, where `name`
// is null unless it is a module, and `inside` is the scope of an inline module. Every text has one character a byte.

import { endOfPrefix, readTokens, Unreadable } from "./tokens.mjs";

const MAX_MODULE_DEPTH = 16;
const MAX_CONDITION_DEPTH = 16;
const ENDED_BY_SEMICOLON = ["use", "static", "type"];
const FUNCTION_AFTER_CONST = ["fn", "unsafe", "async", "extern"];

export const EMPTY_SCOPE = { head: "", items: [], tail: "", isTestOnly: false };

function partsBetweenCommas(tokens) {
  const parts = [[]];
  for (const token of tokens) {
    if (token.text === ",") parts.push([]);
    else parts.at(-1).push(token);
  }
  return parts;
}

const isCallOf = (word, tokens) => tokens.length === 2 && tokens[0].text === word && tokens[1].kind === "(";

function requiresTest(group, levelsLeft) {
  for (const part of partsBetweenCommas(group.tokens)) {
    if (part.length === 1 && part[0].text === "test") return true;
    if (levelsLeft > 0 && isCallOf("all", part) && requiresTest(part[1], levelsLeft - 1)) return true;
  }
  return false;
}

// An attribute is given as the tokens between its square brackets.
const isTestCondition = (attribute) => isCallOf("cfg", attribute) && requiresTest(attribute[1], MAX_CONDITION_DEPTH);

// Whether an attribute makes its function a test, as #[test] and #[tokio::test(...)] do.
function isTestAttribute(attribute) {
  const texts = attribute.map((token) => token.text);
  if (attribute.at(-1)?.kind === "(") texts.pop();
  if (texts.length === 1) return texts[0] === "test" || texts[0] === "bench";
  return texts.at(-3) === ":" && texts.at(-2) === ":" && texts.at(-1) === "test" && !texts.includes("=");
}

// The inner attributes at the start of a scope, and the index of the first token after its head.
function readHead(tokens) {
  const attributes = [];
  let next = 0;
  for (;;) {
    if (tokens[next]?.kind === "comment") {
      next += 1;
    } else if (tokens[next]?.text === "#" && tokens[next + 1]?.text === "!" && tokens[next + 2]?.kind === "[") {
      attributes.push(tokens[next + 2].tokens);
      next += 3;
    } else {
      return { attributes, next };
    }
  }
}

// The attributes of the item at the index `first`, and the index of its first token after those and `pub`.
function readItemStart(tokens, first) {
  const attributes = [];
  let next = first;
  while (tokens[next]?.text === "#" && tokens[next + 1]?.kind === "[") {
    attributes.push(tokens[next + 1].tokens);
    next += 2;
  }
  if (tokens[next]?.text === "pub") {
    next += 1;
    if (tokens[next]?.kind === "(") next += 1;
  }
  return { attributes, keyword: next };
}

// The index of an item's last token. [RS4]
function findItemEnd(tokens, keyword) {
  const word = tokens[keyword]?.text;
  const isConstant = word === "const" && !FUNCTION_AFTER_CONST.includes(tokens[keyword + 1]?.text);
  const needsSemicolon = isConstant || ENDED_BY_SEMICOLON.includes(word);
  for (let index = keyword; index < tokens.length; index += 1) {
    if (tokens[index].text === ";") return index;
    if (needsSemicolon || tokens[index].kind !== "{") continue;
    const following = tokens[index + 1]?.text;
    if (following !== ">" && following !== ",") return index;
  }
  throw new Unreadable("an item does not end");
}

// The scope whose tokens lie between `start` and `end`, within `depth` inline modules.
function readScope(source, { tokens, start, end }, depth) {
  if (depth > MAX_MODULE_DEPTH) throw new Unreadable("modules nest too deeply");
  const head = readHead(tokens);
  const headEnd = tokens[head.next - 1]?.end ?? start;
  const items = [];
  let previousEnd = headEnd;
  let first = head.next;
  while (first < tokens.length) {
    const { attributes, keyword } = readItemStart(tokens, first);
    const last = findItemEnd(tokens, keyword);
    const lastToken = tokens[last];
    let name = null;
    let inside = null;
    if (tokens[keyword].text === "mod" && last === keyword + 2) {
      name = tokens[keyword + 1].text.replace(/^r#/, "");
      if (lastToken.kind === "{") {
        const braces = { tokens: lastToken.tokens, start: lastToken.start + 1, end: lastToken.end - 1 };
        inside = readScope(source, braces, depth + 1);
      }
    }
    const isTest = attributes.some(isTestCondition) || attributes.some(isTestAttribute) || Boolean(inside?.isTestOnly);
    const lead = source.slice(previousEnd, tokens[first].start);
    const text = source.slice(tokens[first].start, lastToken.end);
    items.push({ lead, text, attributes, name, inside, isTest }); // [RS5]
    previousEnd = lastToken.end;
    first = last + 1;
  }
  return {
    head: source.slice(start, headEnd),
    items,
    tail: source.slice(previousEnd, end),
    isTestOnly: head.attributes.some(isTestCondition),
  };
}

// A source's {prefix, scope}, or null if it is unreadable.
export function readSource(source) {
  try {
    const start = endOfPrefix(source);
    const scope = readScope(source, { tokens: readTokens(source, start), start, end: source.length }, 0);
    return { prefix: source.slice(0, start), scope };
  } catch (error) {
    if (error instanceof Unreadable) return null;
    throw error;
  }
}
