// The literals at the start of a compressed block (RFC 8878, section 3.1.1.3.1). The library decodes and checks them.

import { demandOfFrame, ForwardCursor } from "./cursor.mjs";
import { takeTable } from "./fse.mjs";

const [RAW_LITERALS, REPEATED_LITERAL, LITERALS_WITH_TREE] = [0, 1, 2];
const MOST_WEIGHT_ACCURACY = 6;
const WEIGHT_CODES = 256;

// A table of Huffman weights in which no state takes a bit spells weights without end, and the library would read them.
function checkWeightsEnd(cursor) {
  const size = cursor.takeBits(8);
  const hasTable = size < 128;
  if (!hasTable) return;
  const { bitCounts } = takeTable(new ForwardCursor(cursor.takeBytes(size)), MOST_WEIGHT_ACCURACY, WEIGHT_CODES);
  demandOfFrame(bitCounts.some(Boolean), "has Huffman weights without end");
}

// Passes over a block's literals, and gives their number.
export function skipLiterals(cursor) {
  const type = cursor.takeBits(2);
  if (type === RAW_LITERALS || type === REPEATED_LITERAL) {
    let countBits = 5;
    if (cursor.takeBits(1)) countBits = [12, 20][cursor.takeBits(1)];
    const count = cursor.takeBits(countBits);
    cursor.takeBytes(type === RAW_LITERALS ? count : 1);
    return count;
  }
  const sizeBits = [10, 10, 14, 18][cursor.takeBits(2)];
  const count = cursor.takeBits(sizeBits);
  const coded = cursor.takeBytes(cursor.takeBits(sizeBits));
  if (type === LITERALS_WITH_TREE) checkWeightsEnd(new ForwardCursor(coded));
  return count;
}
