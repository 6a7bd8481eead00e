// Paths (§2.2). A path is a byte string: a string with one character for each byte, so that it can be the key of a Map
// and sorts in byte order. What a statement or a record holds is text, which has to be converted first.

import { fromLatin1, toLatin1, utf8 } from "../bytes.mjs";
import { MAX_PATH_BYTES, MAX_PATH_DEPTH } from "../limits.mjs";
import { demand } from "../stop.mjs";

const PLAIN_ASCII = /^[\x01-\x7f]*$/;

// The well-formed sequences of UTF-8 (RFC 3629, section 4), or else one byte that starts none.
const SEQUENCE_OR_BYTE = new RegExp(
  "([\\xc2-\\xdf][\\x80-\\xbf]" +
    "|(?:\\xe0[\\xa0-\\xbf]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf]|\\xed[\\x80-\\x9f])[\\x80-\\xbf]" +
    "|(?:\\xf0[\\x90-\\xbf]|[\\xf1-\\xf3][\\x80-\\xbf]|\\xf4[\\x80-\\x8f])[\\x80-\\xbf]{2})" +
    "|[\\x80-\\xff]",
  "g",
);
const DECODER = new TextDecoder("utf-8", { ignoreBOM: true });

export const pathBytes = fromLatin1;

// Spells a path as text: valid UTF-8 stands for itself, and each other byte is U+0000 and two hex digits.
export function textOfPath(path) {
  return path.replace(SEQUENCE_OR_BYTE, (found, sequence) => {
    if (sequence) return DECODER.decode(fromLatin1(sequence));
    return `\0${found.charCodeAt(0).toString(16)}`;
  });
}

function bytesOfText(text) {
  if (PLAIN_ASCII.test(text)) return text;
  return toLatin1(utf8(text)).replace(/\0([0-9a-f]{2})/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
}

// Gives the path that the text spells, or null if it is not the one spelling of any.
export function pathOfText(text) {
  const path = bytesOfText(text);
  return !path.includes("\0") && textOfPath(path) === text ? path : null;
}

// [P2]. Without the flag u, the flag i folds no other character to an ASCII letter.
export const isSafeName = (name) => !/^(|\.|\.\.|\.git)$/i.test(name) && !name.includes("\0");

// Gives the path that the text spells, once it has passed the checks of §2.2. `what` names it in a message.
export function checkPath(text, what = "a path") {
  const path = bytesOfText(text);
  demand(path.length <= MAX_PATH_BYTES, "limit-exceeded", `${what} is too long`); // [P1]
  const names = path.split("/");
  demand(names.length <= MAX_PATH_DEPTH, "limit-exceeded", `${what} is too deep`);
  demand(names.every(isSafeName), "unsafe-path", `${what} is not a safe path: "${text}"`); // [P2]
  demand(textOfPath(path) === text, "unsafe-path", `${what} is not spelled in the one way: "${text}"`); // [P3]
  return path;
}

export const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);

// Gives the folder that holds the path, which is "" for the root.
export const parentOf = (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

export const joinPath = (folder, name) => (folder === "" ? name : `${folder}/${name}`);

// Gives the folders above a path, nearest first, without the root.
export function foldersAbove(path) {
  const folders = [];
  for (let folder = parentOf(path); folder !== ""; folder = parentOf(folder)) folders.push(folder);
  return folders;
}
