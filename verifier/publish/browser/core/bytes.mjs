// Bytes and their spellings.

export const utf8 = (text) => new TextEncoder().encode(text);

const HEX_PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

export function toHex(bytes) {
  const pairs = new Array(bytes.length);
  for (let index = 0; index < bytes.length; index++) pairs[index] = HEX_PAIRS[bytes[index]];
  return pairs.join("");
}

export const fromHex = (text) => Uint8Array.from(text.match(/[0-9a-f]{2}/g) ?? [], (pair) => parseInt(pair, 16));

// Gives one character for each byte. TextDecoder's "latin1" is windows-1252, which would change some of them.
export function toLatin1(bytes) {
  const mostArguments = 8192;
  let text = "";
  for (let start = 0; start < bytes.length; start += mostArguments) {
    text += String.fromCharCode.apply(null, bytes.subarray(start, start + mostArguments));
  }
  return text;
}

export function fromLatin1(text) {
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

export const toBase64 = (bytes) => btoa(toLatin1(bytes));

// Null unless encoding the bytes gives the same text (§4.1): atob forgives white space, padding and spare bits.
export function fromBase64(text) {
  let binary;
  try {
    binary = atob(text);
  } catch {
    return null;
  }
  return btoa(binary) === text ? fromLatin1(binary) : null;
}

export function concat(parts) {
  const joined = new Uint8Array(parts.reduce((total, part) => total + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

export const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export const sameBytes = (a, b) => a.length === b.length && a.every((byte, index) => byte === b[index]);

export const readLittleEndian = (bytes) => bytes.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);

export const littleEndian = (value, length) =>
  Uint8Array.from({ length }, (_, index) => Number((BigInt(value) >> BigInt(8 * index)) & 0xffn));
