// Reads an ordinary ZIP file, such as a wheel. fflate inflates; its own ZIP reader is not used, since that neither
// notices a member that is encrypted or larger than it states, nor checks a CRC.

import { Inflate } from "fflate";

import { sameBytes } from "../bytes.mjs";
import { crc32 } from "../hashes.mjs";
import { allocate } from "../memory.mjs";

export class BadZip extends Error {}

const END = 0x06054b50;
const END_64 = 0x06064b50;
const LOCATOR = 0x07064b50;
const CENTRAL = 0x02014b50;
const LOCAL = 0x04034b50;

const STORED = 0;
const DEFLATED = 8;
const ENCRYPTED_FLAG = 0x1;
const UTF8_FLAG = 0x800;
const IN_ZIP64_FIELD = 0xffffffff;
// Deflate expands at most about a thousandfold, so one slice gives at most 16 MiB.
const SLICE_BYTES = 16_384;

// The characters of the bytes from 128 on, in a name that is not marked as UTF-8.
const CODE_PAGE_437 =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
  "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";

function slice(bytes, start, length) {
  if (start < 0 || start + length > bytes.length) throw new BadZip("it refers to bytes that it does not have");
  return bytes.subarray(start, start + length);
}

const numberAt = (bytes, start, length) => slice(bytes, start, length).reduceRight((sum, byte) => sum * 256 + byte, 0);

function expectSignature(bytes, start, signature) {
  if (numberAt(bytes, start, 4) !== signature) throw new BadZip("a header is not where it should be");
}

// Where the central directory lies, as {start, length}.
function findDirectory(bytes) {
  // The end record has 22 bytes, and a comment of up to 65,535 may follow it.
  const earliest = Math.max(bytes.length - 22 - 65_535, 0);
  let end = bytes.length - 22;
  while (end >= earliest && numberAt(bytes, end, 4) !== END) end -= 1;
  if (end < earliest) throw new BadZip("it is no ZIP file");
  if (end < 20 || numberAt(bytes, end - 20, 4) !== LOCATOR) {
    return { length: numberAt(bytes, end + 12, 4), start: numberAt(bytes, end + 16, 4) };
  }
  const end64 = numberAt(bytes, end - 12, 8);
  expectSignature(bytes, end64, END_64);
  return { length: numberAt(bytes, end64 + 40, 8), start: numberAt(bytes, end64 + 48, 8) };
}

// Fills in those of a member's numbers that its ZIP64 field holds.
function readLargeNumbers(member, extra) {
  for (let field = 0; field + 4 <= extra.length; field += 4 + numberAt(extra, field + 2, 2)) {
    if (numberAt(extra, field, 2) !== 1) continue;
    const numbers = slice(extra, field + 4, numberAt(extra, field + 2, 2));
    const names = ["size", "packedSize", "offset"].filter((name) => member[name] === IN_ZIP64_FIELD);
    for (const [index, name] of names.entries()) member[name] = numberAt(numbers, 8 * index, 8);
  }
}

function decodeName(nameBytes, flags) {
  if (!(flags & UTF8_FLAG)) {
    return Array.from(nameBytes, (byte) => CODE_PAGE_437[byte - 128] ?? String.fromCharCode(byte)).join("");
  }
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(nameBytes);
  } catch {
    throw new BadZip("a name is not UTF-8");
  }
}

// Gives each member's {name, size, ...} in turn, and expands nothing. Throws BadZip.
export function* listMembers(bytes) {
  const { start, length } = findDirectory(bytes);
  let directory = slice(bytes, start, length);
  while (directory.length > 0) {
    expectSignature(directory, 0, CENTRAL);
    const flags = numberAt(directory, 8, 2);
    const nameBytes = slice(directory, 46, numberAt(directory, 28, 2));
    const extra = slice(directory, 46 + nameBytes.length, numberAt(directory, 30, 2));
    const member = {
      name: decodeName(nameBytes, flags),
      nameBytes,
      method: numberAt(directory, 10, 2),
      crc: numberAt(directory, 16, 4),
      packedSize: numberAt(directory, 20, 4),
      size: numberAt(directory, 24, 4),
      offset: numberAt(directory, 42, 4),
    };
    readLargeNumbers(member, extra);
    if (flags & ENCRYPTED_FLAG) throw new BadZip(`${member.name} is encrypted`);
    if (![STORED, DEFLATED].includes(member.method)) throw new BadZip(`${member.name} is neither stored nor deflated`);
    yield member;
    directory = directory.subarray(46 + nameBytes.length + extra.length + numberAt(directory, 32, 2));
  }
}

// Inflates in slices, and stops at the first that gives more than the member states.
function inflate(packed, { name, size }) {
  const content = allocate(size);
  let filled = 0;
  const inflater = new Inflate((chunk) => {
    if (filled + chunk.length > size) throw new BadZip(`${name} is larger than it states`);
    content.set(chunk, filled);
    filled += chunk.length;
  });
  try {
    for (let start = 0; start < packed.length; start += SLICE_BYTES) {
      inflater.push(packed.subarray(start, start + SLICE_BYTES), start + SLICE_BYTES >= packed.length);
    }
  } catch (error) {
    // fflate's own errors have a number as their code.
    if (typeof error.code === "number") throw new BadZip(`${name} cannot be inflated`);
    throw error;
  }
  return content.subarray(0, filled);
}

// A member's bytes. Throws BadZip.
export function readMember(bytes, member) {
  const { name, offset } = member;
  expectSignature(bytes, offset, LOCAL);
  const localName = slice(bytes, offset + 30, numberAt(bytes, offset + 26, 2));
  if (!sameBytes(localName, member.nameBytes)) throw new BadZip(`${name} has two names`);
  const dataStart = offset + 30 + localName.length + numberAt(bytes, offset + 28, 2);
  let content = slice(bytes, dataStart, member.packedSize);
  if (member.method === DEFLATED) content = inflate(content, member);
  if (content.length !== member.size || crc32(content) !== member.crc) throw new BadZip(`${name} is damaged`);
  return content;
}
