// Joins the product items of one Rust source with the test items of another (§26.4).

import { EMPTY_SCOPE, readSource } from "./items.mjs";

// A scope's product items by their keys, in order.
function productItemsByKey(scope) {
  const counts = new Map();
  const items = new Map();
  for (const item of scope.items) {
    if (item.isTest) continue;
    const nameOrText = item.name ?? item.text;
    const earlier = counts.get(nameOrText) ?? 0;
    counts.set(nameOrText, earlier + 1);
    items.set(`${earlier} ${nameOrText}`, item);
  }
  return items;
}

// Where the given test items go: the text to put before each given item that both scopes have, and before the tail.
function placeTestItems(given, sharedItems) {
  const beforeItem = new Map();
  let waiting = "";
  for (const item of given.items) {
    if (item.isTest) {
      waiting += item.lead + item.text;
    } else if (sharedItems.has(item)) {
      beforeItem.set(item, waiting);
      waiting = "";
    }
  }
  return { beforeItem, beforeTail: waiting };
}

function lengthOf(scope) {
  let length = scope.head.length + scope.tail.length;
  for (const item of scope.items) length += item.lead.length + item.text.length;
  return length;
}

// The text of an own product item, with the inside spliced if it is an inline module.
function spliceItem(item, counterpart) {
  if (item.inside === null) return item.text;
  const upToBrace = item.text.slice(0, -lengthOf(item.inside) - 1);
  return `${upToBrace}${item.inside.head}${spliceAfterHead(item.inside, counterpart?.inside ?? EMPTY_SCOPE)}}`;
}

function spliceAfterHead(own, given) {
  const ownItems = productItemsByKey(own);
  const givenItems = productItemsByKey(given);
  const sharedItems = new Set();
  for (const [key, item] of givenItems) {
    if (ownItems.has(key)) sharedItems.add(item);
  }
  const { beforeItem, beforeTail } = placeTestItems(given, sharedItems);
  let spliced = "";
  for (const [key, item] of ownItems) {
    const counterpart = givenItems.get(key);
    spliced += beforeItem.get(counterpart) ?? "";
    spliced += item.lead + spliceItem(item, counterpart);
  }
  return spliced + beforeTail + own.tail;
}

// The own source with the given one's test items in place of its own. If either is unreadable, the own one. [RS6]
export function splice(ownSource, givenSource) {
  const own = readSource(ownSource);
  const given = readSource(givenSource);
  if (own === null || given === null) return ownSource;
  const start = own.prefix + own.scope.head;
  const rest = spliceAfterHead(own.scope, given.scope);
  // Without a line feed, a last line that is a comment would swallow the first item.
  const needsLineFeed = rest !== "" && start === ownSource && start !== "" && !start.endsWith("\n");
  if (needsLineFeed) return `${start}\n${rest}`;
  return start + rest;
}
