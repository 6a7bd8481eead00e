// Reading the bytes and bits of a zstd frame. To read past either end is `bad-pack` ([G1]).

import { Stop } from "../stop.mjs";

export function demandOfFrame(condition, fault) {
  if (!condition) throw new Stop("bad-pack", `a pack's zstd frame ${fault}`);
}

// Gives up to 25 bits, little-endian, that start at a position which is counted in bits.
function bitsAt(bytes, position, count) {
  const at = position >> 3;
  const word = bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
  return (word >>> (position & 7)) & ((1 << count) - 1);
}

export const highestBit = (number) => 31 - Math.clz32(number);

// Reads from the first bit on.
export class ForwardCursor {
  position = 0;

  constructor(bytes) {
    this.bytes = bytes;
  }

  skipBits(count) {
    this.position += count;
    demandOfFrame(this.position <= 8 * this.bytes.length, "has a block that is cut short");
  }

  takeBits(count) {
    this.skipBits(count);
    return bitsAt(this.bytes, this.position - count, count);
  }

  takeBytes(count) {
    const start = this.position / 8;
    this.skipBits(8 * count);
    return this.bytes.subarray(start, start + count);
  }

  skipToWholeByte() {
    this.skipBits(-this.position & 7);
  }

  rest() {
    return this.bytes.subarray(this.position / 8);
  }
}

// Reads from the end, where the highest set bit of the last byte marks the start (RFC 8878, section 4.1).
export class BackwardCursor {
  constructor(bytes) {
    demandOfFrame(bytes.at(-1), "has sequences without a start mark");
    this.bytes = bytes;
    this.position = 8 * (bytes.length - 1) + highestBit(bytes.at(-1));
  }

  takeBits(count) {
    this.position -= count;
    demandOfFrame(this.position >= 0, "has sequences that are cut short");
    return bitsAt(this.bytes, this.position, count);
  }
}
