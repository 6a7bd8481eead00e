// Building the page. Strings only ever become text nodes: nothing is parsed as markup.

const UNSEEN = /([\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800])/u;
const MOST_CHARACTERS = 2000;

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const aside = (...children) => element("span", "aside", ...children);

// A stranger's text: kept from reordering what is around it, with each invisible character shown by its number.
export function quoted(text, className = "") {
  const characters = Array.from(text);
  const mark = (unseen) => `U+${unseen.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  const pieces = characters.slice(0, MOST_CHARACTERS).join("").split(UNSEEN);
  const shown = pieces.map((piece, index) => (index % 2 ? element("span", "unseen", mark(piece)) : piece));
  const rest = characters.length - MOST_CHARACTERS;
  return element("bdi", className, ...shown, rest > 0 && aside(` … and ${plural(rest, "more character")}`));
}

export const code = (text) => quoted(text, "code");

// Rows are [label, ...contents]; one that is false or null is left out.
export function facts(...rows) {
  const cells = rows.filter(Boolean).flatMap(([label, ...rest]) => [element("dt", "", label), element("dd", "", ...rest)]);
  return element("dl", "", ...cells);
}

export const card = (title, ...children) => element("section", "card", element("h2", "", title), ...children);
