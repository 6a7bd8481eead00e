// JSON under [J1] to [J5]. JSON.parse hides repeated keys and the spelling of numbers, so it reads only strings here.
// Objects become Maps, in which "__proto__" is a key like any other.

import { MAX_JSON_DEPTH } from "./limits.mjs";
import { Stop } from "./stop.mjs";

const LITERALS = new Map([["true", true], ["false", false], ["null", null]]);

class JsonReader {
  constructor(text, refuse) {
    Object.assign(this, { text, refuse, at: 0 });
  }

  // Skips white space, then consumes and gives what the sticky pattern matches, if it does.
  take(pattern) {
    while (this.at < this.text.length && " \t\n\r".includes(this.text[this.at])) this.at++;
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  expect(pattern) {
    return this.take(pattern) ?? this.refuse(`is malformed at character ${this.at}`);
  }

  value(depth) {
    const start = this.expect(/["[{]|true|false|null|-?[0-9][0-9.eE+-]*/y);
    if (start === '"') return this.restOfString();
    if (LITERALS.has(start)) return LITERALS.get(start);
    if (start !== "[" && start !== "{") return this.number(start);
    if (depth > MAX_JSON_DEPTH) this.refuse("nests too deeply"); // [J5]
    return start === "[" ? this.restOfArray(depth) : this.restOfObject(depth);
  }

  number(spelling) {
    const allowed = /^(0|-?[1-9][0-9]*)$/.test(spelling) && Number.isSafeInteger(Number(spelling)); // [J3]
    return allowed ? Number(spelling) : this.refuse("has a number that is not a plain integer within the limit");
  }

  restOfString() {
    const start = this.at - 1;
    while (this.at < this.text.length && this.text[this.at] !== '"') this.at += this.text[this.at] === "\\" ? 2 : 1;
    let parsed;
    try {
      parsed = JSON.parse(this.text.slice(start, ++this.at));
    } catch {
      this.refuse(`has a malformed string at character ${start}`);
    }
    return /\p{Surrogate}/u.test(parsed) ? this.refuse("has an unpaired surrogate") : parsed; // [J4]
  }

  restOfArray(depth) {
    const items = [];
    if (this.take(/\]/y)) return items;
    do items.push(this.value(depth + 1));
    while (this.expect(/[,\]]/y) === ",");
    return items;
  }

  restOfObject(depth) {
    const fields = new Map();
    if (this.take(/\}/y)) return fields;
    do {
      this.expect(/"/y);
      const key = this.restOfString();
      if (fields.has(key)) this.refuse("has the same key twice"); // [J2]
      this.expect(/:/y);
      fields.set(key, this.value(depth + 1));
    } while (this.expect(/[,}]/y) === ",");
    return fields;
  }
}

export function parseJson(bytes, reason, what) {
  const refuse = (fault) => {
    throw new Stop(reason, `${what} ${fault}`);
  };
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes); // [J1]: a mark stays, and fails
  } catch {
    refuse("is not UTF-8");
  }
  const reader = new JsonReader(text, refuse);
  const value = reader.value(1);
  reader.expect(/$/y);
  return value;
}
