// SHA-1, SHA-256, SHA-512 (FIPS 180-4), CRC-32 and Adler-32. WebCrypto cannot hash in slices, and is absent from pages
// served over HTTP.

import { concat, littleEndian, viewOf } from "./bytes.mjs";

// SHA-256 and SHA-512 take their constants from the fractions of roots of primes: here 64 bits of each, as two words.
function rootFractions(degree, howMany) {
  const primes = [];
  for (let n = 2n; primes.length < howMany; n++) if (primes.every((prime) => n % prime)) primes.push(n);
  const words = primes.flatMap((prime) => {
    let root = 0n;
    for (let bit = 1n << 68n; bit; bit >>= 1n) if ((root | bit) ** degree <= prime << (64n * degree)) root |= bit;
    return [root >> 32n, root].map((word) => Number(BigInt.asIntN(32, word)));
  });
  return Int32Array.from(words);
}

const highWords = (words) => words.filter((_, index) => index % 2 === 0);
const START_512 = rootFractions(2n, 8);
const ROUND_512 = rootFractions(3n, 80);
const START_256 = highWords(START_512);
const ROUND_256 = highWords(ROUND_512);
const START_1 = Int32Array.of(0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0);

const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));

function padding(length, blockBytes) {
  const lengthField = littleEndian(BigInt(length) * 8n, blockBytes / 8).reverse();
  const zeros = (blockBytes - ((length + 1 + lengthField.length) % blockBytes)) % blockBytes;
  return concat([[0x80], new Uint8Array(zeros), lengthField]);
}

function compress1(state, w, view, offset) {
  for (let t = 0; t < 16; t++) w[t] = view.getInt32(offset + 4 * t);
  for (let t = 16; t < 80; t++) w[t] = rotate(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 31);
  let a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
  for (let t = 0; t < 80; t++) {
    let mixed;
    if (t < 20) mixed = (((b & c) ^ (~b & d)) + 0x5a827999) | 0;
    else if (t < 40) mixed = ((b ^ c ^ d) + 0x6ed9eba1) | 0;
    else if (t < 60) mixed = (((b & c) ^ (b & d) ^ (c & d)) + (0x8f1bbcdc | 0)) | 0;
    else mixed = ((b ^ c ^ d) + (0xca62c1d6 | 0)) | 0;
    const next = (rotate(a, 27) + mixed + e + w[t]) | 0;
    e = d; d = c; c = rotate(b, 2); b = a; a = next;
  }
  state[0] += a; state[1] += b; state[2] += c; state[3] += d; state[4] += e;
}

function compress256(state, w, view, offset) {
  for (let t = 0; t < 16; t++) w[t] = view.getInt32(offset + 4 * t);
  for (let t = 16; t < 64; t++) {
    const x = w[t - 15], y = w[t - 2];
    const s0 = rotate(x, 7) ^ rotate(x, 18) ^ (x >>> 3);
    const s1 = rotate(y, 17) ^ rotate(y, 19) ^ (y >>> 10);
    w[t] = (w[t - 16] + s0 + w[t - 7] + s1) | 0;
  }
  let a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
  for (let t = 0; t < 64; t++) {
    const t1 = (h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + ROUND_256[t] + w[t]) | 0;
    const t2 = ((rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c))) | 0;
    h = g; g = f; f = e; e = (d + t1) | 0;
    d = c; c = b; b = a; a = (t1 + t2) | 0;
  }
  state[0] += a; state[1] += b; state[2] += c; state[3] += d;
  state[4] += e; state[5] += f; state[6] += g; state[7] += h;
}

// Working space that all hashes share, because a pack needs a hash for each of up to a million objects.
const SCHEDULE = new Int32Array(80);
const BLOCK = new Uint8Array(64);
const BLOCK_VIEW = viewOf(BLOCK);

// What SHA-1 and SHA-256 have in common: blocks of 64 bytes, their padding, and a state of 32-bit words.
class BlockHash {
  pending = new Uint8Array(64);
  length = 0;

  constructor(start, compress) {
    this.state = start.slice();
    this.compress = compress;
  }

  compressPending() {
    BLOCK.set(this.pending);
    this.compress(this.state, SCHEDULE, BLOCK_VIEW, 0);
  }

  addByte(byte) {
    this.pending[this.length++ % 64] = byte;
    if (this.length % 64 === 0) this.compressPending();
  }

  update(bytes) {
    let offset = 0;
    while (offset < bytes.length && this.length % 64 !== 0) this.addByte(bytes[offset++]);
    if (bytes.length - offset >= 64) {
      const view = viewOf(bytes);
      const start = offset;
      for (; offset + 64 <= bytes.length; offset += 64) this.compress(this.state, SCHEDULE, view, offset);
      this.length += offset - start;
    }
    while (offset < bytes.length) this.addByte(bytes[offset++]);
    return this;
  }

  finish() {
    const bits = this.length * 8;
    this.addByte(0x80);
    while (this.length % 64 !== 56) this.addByte(0);
    for (const word of [Math.floor(bits / 2 ** 32), bits]) {
      for (let shift = 24; shift >= 0; shift -= 8) this.addByte(word >>> shift);
    }
    const digest = new Uint8Array(4 * this.state.length);
    for (let at = 0; at < digest.length; at++) digest[at] = this.state[at >> 2] >>> (24 - 8 * (at % 4));
    return digest;
  }
}

export class Sha1 extends BlockHash {
  constructor() {
    super(START_1, compress1);
  }
}

export class Sha256 extends BlockHash {
  constructor() {
    super(START_256, compress256);
  }
}

export const sha256 = (bytes) => new Sha256().update(bytes).finish();

// SHA-512 sees only signed bytes, which are small, so it is written for plainness, with BigInt.
const toLongs = (words) =>
  BigUint64Array.from(highWords(words), (high, at) => (BigInt(high) << 32n) | BigInt(words[2 * at + 1] >>> 0));
const ROUND_LONGS = toLongs(ROUND_512);
const wrap64 = (value) => BigInt.asUintN(64, value);
const rotate64 = (long, bits) => (long >> bits) | wrap64(long << (64n - bits));

function compress512(state, view, offset) {
  const w = new BigUint64Array(80);
  for (let t = 0; t < 16; t++) w[t] = view.getBigUint64(offset + 8 * t);
  for (let t = 16; t < 80; t++) {
    const x = w[t - 15], y = w[t - 2];
    const s0 = rotate64(x, 1n) ^ rotate64(x, 8n) ^ (x >> 7n);
    const s1 = rotate64(y, 19n) ^ rotate64(y, 61n) ^ (y >> 6n);
    w[t] = w[t - 16] + s0 + w[t - 7] + s1;
  }
  let [a, b, c, d, e, f, g, h] = state;
  for (let t = 0; t < 80; t++) {
    const choice = (e & f) ^ (~e & g), majority = (a & b) ^ (a & c) ^ (b & c);
    const t1 = h + (rotate64(e, 14n) ^ rotate64(e, 18n) ^ rotate64(e, 41n)) + choice + ROUND_LONGS[t] + w[t];
    const t2 = (rotate64(a, 28n) ^ rotate64(a, 34n) ^ rotate64(a, 39n)) + majority;
    [a, b, c, d, e, f, g, h] = [wrap64(t1 + t2), a, b, c, wrap64(d + t1), e, f, g];
  }
  [a, b, c, d, e, f, g, h].forEach((long, index) => (state[index] += long));
}

export function sha512(bytes) {
  const state = toLongs(START_512);
  const view = viewOf(concat([bytes, padding(bytes.length, 128)]));
  for (let offset = 0; offset < view.byteLength; offset += 128) compress512(state, view, offset);
  return concat(Array.from(state, (long) => littleEndian(long, 8).reverse()));
}

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, entry) => {
  for (let bit = 0; bit < 8; bit++) entry = entry & 1 ? 0xedb88320 ^ (entry >>> 1) : entry >>> 1;
  return entry;
});

export function crc32(bytes, soFar = 0) {
  let crc = ~soFar;
  for (let index = 0; index < bytes.length; index++) crc = CRC_TABLE[(crc ^ bytes[index]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

export function adler32(bytes, soFar = 1) {
  // After this many bytes the sums are reduced, so that they stay below 2 ** 31.
  const runBytes = 2048;
  let low = soFar & 0xffff, high = soFar >>> 16;
  for (let start = 0; start < bytes.length; start += runBytes) {
    const end = Math.min(start + runBytes, bytes.length);
    for (let index = start; index < end; index++) {
      low += bytes[index];
      high += low;
    }
    low %= 65_521;
    high %= 65_521;
  }
  return ((high << 16) | low) >>> 0;
}
