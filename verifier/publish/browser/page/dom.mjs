// Building the page. Strings only ever become text nodes: nothing is parsed as markup.

const UNSEEN = /([\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800])/u;

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const aside = (...children) => element("span", "aside", ...children);

// A stranger's text: kept from reordering what is around it, with each invisible character shown by its number.
export function quoted(text, className = "", most = 2000) {
  const characters = Array.from(text);
  const mark = (unseen) => `U+${unseen.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  const pieces = characters.slice(0, most).join("").split(UNSEEN);
  const shown = pieces.map((piece, index) => (index % 2 ? element("span", "unseen", mark(piece)) : piece));
  const rest = characters.length - most;
  return element("bdi", className, ...shown, rest > 0 && aside(` … and ${plural(rest, "more character")}`));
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
