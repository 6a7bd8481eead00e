// Files of public keys as people save them, turned into the lines that core/trust_files.mjs reads.

import { fromBase64, toBase64, toLatin1 } from "../core/bytes.mjs";

const MOST_BYTES = 1 << 20;
const PRIVATE_KEY = /-----BEGIN[A-Z ]* PRIVATE KEY-----|PuTTY-User-Key-File-\d:|b3BlbnNzaC1rZXktdjE/;
const PUBLIC_KEY = /ssh-ed25519|SHA256:[A-Za-z0-9+/]{43}|PUBLIC KEY/;
// PEM, and the form in which PuTTY and `ssh-keygen -e` export a key (RFC 4716).
const BLOCK = /-{4,5} ?BEGIN (SSH2 |)PUBLIC KEY ?-{4,5}\n([^]{0,20000}?)-{4,5} ?END \1PUBLIC KEY ?-{4,5}/g;
const BLOCK_HEADER = /^[^:\n]+:(?:.*\\\n)*.*$/gm;
const ED25519_IN_PEM = "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const ED25519_IN_SSH = "\0\0\0\x0bssh-ed25519\0\0\0\x20";
const SIZE_BEFORE_FINGERPRINT = /^\d+ (?=SHA256:)/gm; // as `ssh-keygen -l` prints it

export class UnusableFile extends Error {}

export const holdsPrivateKey = (text) => PRIVATE_KEY.test(text);

// Gives the OpenSSH line for a block. One that cannot be read stays as it is, and is then refused with its line.
function blockAsLine(block, form, body) {
  const bytes = fromBase64(body.replace(BLOCK_HEADER, "").replace(/\s/g, ""));
  if (!bytes) return block;
  const data = toLatin1(bytes);
  if (form === "SSH2 ") return `${data.slice(4, 4 + bytes[3])} ${toBase64(bytes)}`;
  if (!data.startsWith(ED25519_IN_PEM)) return block;
  return `ssh-ed25519 ${btoa(ED25519_IN_SSH + data.slice(ED25519_IN_PEM.length))}`;
}

// Gives a forge's JSON list of objects with the field `key` as one key a line, and other text as it is.
function jsonAsLines(text) {
  try {
    return JSON.parse(text).map((entry) => entry.key.trim()).join("\n");
  } catch {
    return text;
  }
}

// Gives the text with each key on a line of its own.
export function keysAsLines(text) {
  const lines = jsonAsLines(text).replace(/\r\n?/g, "\n");
  return lines.replace(BLOCK, blockAsLine).replace(SIZE_BEFORE_FINGERPRINT, "");
}

// PowerShell's `>` and Notepad's "Unicode" write UTF-16, which its byte order mark or a first zero byte gives away.
function encodingOf([first, second]) {
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  return "utf-8";
}

async function textOf(file) {
  const bytes = new Uint8Array(await file.slice(0, MOST_BYTES).arrayBuffer());
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

export async function isKeyFile(file) {
  const text = await textOf(file);
  return !text.includes("\0") && (PUBLIC_KEY.test(text.slice(0, 1000)) || holdsPrivateKey(text));
}

// Gives the lines of a file of keys. The message of an UnusableFile follows the file's name.
export async function readKeyFile(file) {
  if (file.size > MOST_BYTES) throw new UnusableFile("is too large to be a file of keys");
  const text = await textOf(file);
  if (holdsPrivateKey(text)) throw new UnusableFile("is a private key. Give its public half, which ends in .pub");
  if (text.includes("\0") || text.startsWith("{\\rtf")) throw new UnusableFile("is not plain text");
  if (!text.trim()) throw new UnusableFile("is empty");
  return keysAsLines(text).trim();
}
