// The types of §2.1, under [J6] and [J7]. A type takes a parsed value and its place, and gives the value or stops.

import { demand } from "./stop.mjs";

const typeWhere = (description, test) => (value, place) => {
  demand(test(value), place.reason, `${place.name} is not ${description}`);
  return value;
};

const within = (place, step) => ({ reason: place.reason, name: place.name + step });

export const string = typeWhere("a string", (value) => typeof value === "string");
export const boolean = typeWhere("a boolean", (value) => typeof value === "boolean");
export const integer = typeWhere("an integer", Number.isInteger);
export const object = typeWhere("an object", (value) => value instanceof Map);

export const between = (least, most) =>
  typeWhere(`an integer from ${least} to ${most}`, (n) => Number.isInteger(n) && least <= n && n <= most);

export const oneOf = (...choices) => typeWhere(choices.join(" or "), (value) => choices.includes(value));

export function matching(description, pattern) {
  const whole = new RegExp(`^(?:${pattern.source})$`);
  return typeWhere(description, (value) => typeof value === "string" && whole.test(value));
}

// Seconds since 1970, or null. Date reads 30 February as a day in March, so the text has to come back unchanged.
export function parseTime(text) {
  if (typeof text !== "string" || !/^(?!0000)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/.test(text)) return null;
  const date = new Date(text);
  return date.toJSON() === text.replace("Z", ".000Z") ? date.getTime() / 1000 : null;
}

export const count = between(0, Number.MAX_SAFE_INTEGER);
export const digest = matching("a SHA-256 digest", /[0-9a-f]{64}/);
export const gitId = matching("a git id", /[0-9a-f]{40}|[0-9a-f]{64}/);
export const time = typeWhere("a time", (value) => parseTime(value) !== null);
export const argument = matching("a string without U+0000", /[^\0]*/);
export const identifier = matching("a name", /[A-Za-z_][A-Za-z0-9_]*/);
export const platform = matching("a platform", /[a-z0-9]+-[a-z0-9_]+/);

export function listOf(type, least = 0, most = Infinity) {
  return (value, place) => {
    typeWhere("an array", Array.isArray)(value, place);
    demand(least <= value.length && value.length <= most, place.reason, `${place.name} has ${value.length} entries`);
    return value.map((item, index) => type(item, within(place, `[${index}]`)));
  };
}

// A list of tables in which no two have the same value for any of the fields.
export const differingIn = (fields, listType) => (value, place) => {
  const items = listType(value, place);
  for (const field of fields) {
    const values = new Set(items.map((item) => item[field]));
    demand(values.size === items.length, place.reason, `two of ${place.name} have one ${field}`);
  }
  return items;
};

export const mapOf = (keyType, valueType) => (value, place) =>
  new Map(
    Array.from(object(value, place), ([key, item]) => [
      keyType(key, within(place, "'s key")),
      valueType(item, within(place, `[${JSON.stringify(key)}]`)),
    ]),
  );

export const withDefault = (type, fallback) => Object.assign((value, place) => type(value, place), { fallback });

export const orNull = (type) => withDefault((value, place) => (value === null ? null : type(value, place)), null);

// Gives a plain object with the listed fields and no other.
export const table = (fields) => (value, place) => {
  object(value, place);
  const read = ([name, type]) => {
    if (value.has(name)) return [name, type(value.get(name), within(place, `.${name}`))];
    demand("fallback" in type, place.reason, `${place.name} lacks ${name}`);
    return [name, type.fallback];
  };
  return Object.fromEntries(Object.entries(fields).map(read));
};
