// Building the page. Strings only ever become text nodes: nothing is parsed as markup.

const UNSEEN = /([\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800])/u;
const UNSEEN_IN_PASSAGE = new RegExp(`(?![\\n\\t])${UNSEEN.source}`, "u");
const MOST_ITEMS = 200;

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const aside = (...children) => element("span", "aside", ...children);

const numberOf = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

// Gives at most `most` characters of a text as nodes, with each character that `unseen` matches shown by its number.
function marked(text, most, unseen) {
  const kept = text.slice(0, most).replace(/[\ud800-\udbff]$/, "");
  const pieces = kept.split(unseen);
  const nodes = pieces.map((piece, index) => (index % 2 ? element("span", "unseen", numberOf(piece)) : piece));
  const rest = text.length - kept.length;
  return [...nodes, rest > 0 && aside(` … and ${plural(rest, "more character")}`)];
}

// A stranger's text: kept from reordering what is around it, with each invisible character shown by its number.
export const quoted = (text, className = "", most = 2000) => element("bdi", className, ...marked(text, most, UNSEEN));

// Likewise, but with its line breaks and tabs kept.
export function passage(text, most = 3000) {
  return element("bdi", "passage", ...marked(text.replaceAll("\r\n", "\n"), most, UNSEEN_IN_PASSAGE));
}

// For attestations, with which anyone can fill a file until the page crawls.
export const briefly = (text) => quoted(text, "", 300);

export const code = (text) => quoted(text, "code");

export const explain = ({ reason, message }) => [code(reason), ": ", quoted(message), "."];

// Rows are [label, ...contents]; one that is false or null is left out.
export function facts(...rows) {
  const cells = ([label, ...contents]) => [element("dt", "", label), element("dd", "", ...contents)];
  return element("dl", "", ...rows.filter(Boolean).flatMap(cells));
}

export const card = (title, ...children) => element("section", "card", element("h2", "", title), ...children);

export const paragraph = (...children) => element("p", "", ...children);

export const tag = (tone, text) => element("span", `tag ${tone}`, text);

export const withId = (id, node) => Object.assign(node, { id });

// A card with an id, and a remark beside its title.
export function section(id, title, remark, ...children) {
  const heading = element("h2", "", title, " ", remark && aside(remark));
  return withId(id, element("section", "card", heading, ...children));
}

export function folded(summary, content, { open = false } = {}) {
  return Object.assign(element("details", "", element("summary", "", summary), content), { open });
}

// A list of the first items. `show` gives the contents of one.
export function list(items, show, most = MOST_ITEMS) {
  const rest = items.length - most;
  const shown = items.slice(0, most).map((item) => element("li", "", ...show(item)));
  return element("ul", "", ...shown, rest > 0 && element("li", "", aside(`and ${rest.toLocaleString("en")} more`)));
}
