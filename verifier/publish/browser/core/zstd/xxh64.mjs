// XXH64 with the seed 0, of which a zstd frame's checksum is the lower half (RFC 8878, section 3.1.1).

import { viewOf } from "../bytes.mjs";

const PRIME_1 = 0x9e3779b185ebca87n;
const PRIME_2 = 0xc2b2ae3d27d4eb4fn;
const PRIME_3 = 0x165667b19e3779f9n;
const PRIME_4 = 0x85ebca77c2b2ae63n;
const PRIME_5 = 0x27d4eb2f165667c5n;
const STRIPE_BYTES = 32;

const wrap = (value) => BigInt.asUintN(64, value);
const rotate = (long, bits) => wrap(long << bits) | (long >> (64n - bits));
const round = (sum, lane) => wrap(rotate(wrap(sum + lane * PRIME_2), 31n) * PRIME_1);

// Hashes a buffer that is filled from its start: `advance` as it fills, then `finish`.
export class Xxh64 {
  sums = BigUint64Array.of(PRIME_1 + PRIME_2, PRIME_2, 0n, -PRIME_1);
  offset = 0;

  constructor(buffer) {
    this.view = viewOf(buffer);
  }

  advance(end) {
    const { sums, view } = this;
    for (; this.offset + STRIPE_BYTES <= end; this.offset += STRIPE_BYTES) {
      for (let lane = 0; lane < 4; lane++) {
        sums[lane] = round(sums[lane], view.getBigUint64(this.offset + 8 * lane, true));
      }
    }
  }

  mergeSums() {
    const [a, b, c, d] = this.sums;
    let hash = wrap(rotate(a, 1n) + rotate(b, 7n) + rotate(c, 12n) + rotate(d, 18n));
    for (const sum of this.sums) hash = wrap((hash ^ round(0n, sum)) * PRIME_1 + PRIME_4);
    return hash;
  }

  finish() {
    const { view } = this;
    const end = view.byteLength;
    this.advance(end);
    let hash = wrap((end < STRIPE_BYTES ? PRIME_5 : this.mergeSums()) + BigInt(end));
    let at = this.offset;
    for (; at + 8 <= end; at += 8) {
      hash = wrap(rotate(hash ^ round(0n, view.getBigUint64(at, true)), 27n) * PRIME_1 + PRIME_4);
    }
    for (; at + 4 <= end; at += 4) {
      hash = wrap(rotate(hash ^ wrap(BigInt(view.getUint32(at, true)) * PRIME_1), 23n) * PRIME_2 + PRIME_3);
    }
    for (; at < end; at++) hash = wrap(rotate(hash ^ wrap(BigInt(view.getUint8(at)) * PRIME_5), 11n) * PRIME_1);
    hash = wrap((hash ^ (hash >> 33n)) * PRIME_2);
    hash = wrap((hash ^ (hash >> 29n)) * PRIME_3);
    return hash ^ (hash >> 32n);
  }
}
