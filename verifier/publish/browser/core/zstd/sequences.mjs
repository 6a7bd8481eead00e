// Checking the sequences of compressed blocks (RFC 8878, section 3.1.1.3) before the library carries them out.
//
// The library believes them. It copies zeros from before the start of the content, and a block of a few bytes can make
// it copy for minutes past the end of its buffer.

import { BackwardCursor, demandOfFrame, ForwardCursor } from "./cursor.mjs";
import { tableOf, tableOfOneCode, takeTable } from "./fse.mjs";
import { skipLiterals } from "./literals.mjs";

const [PREDEFINED_TABLE, ONE_CODE_TABLE, DESCRIBED_TABLE] = [0, 1, 2];
// A higher code spells an offset that lies beyond MAX_ZSTD_WINDOW.
const HIGHEST_USABLE_OFFSET_CODE = 25;

const repeat = (value, times) => new Array(times).fill(value);

// Describes one of the three fields of a sequence. Each code stands for its baseline plus so many further bits.
function fieldOf({ least, extraBits, mostAccuracy, predefined }) {
  const baselines = [least];
  for (const bits of extraBits) baselines.push(baselines.at(-1) + 2 ** bits);
  return { baselines, extraBits, mostAccuracy, predefined };
}

const LITERAL_LENGTH = fieldOf({
  least: 0,
  extraBits: [...repeat(0, 16), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16],
  mostAccuracy: 9,
  predefined: tableOf([4, 3, ...repeat(2, 11), 1, 1, 1, ...repeat(2, 9), 3, 2, ...repeat(1, 5), ...repeat(-1, 4)], 6),
});
const OFFSET = fieldOf({
  least: 1,
  extraBits: Array.from({ length: 32 }, (_, code) => code),
  mostAccuracy: 8,
  predefined: tableOf([...repeat(1, 6), 2, 2, 2, ...repeat(1, 15), ...repeat(-1, 5)], 5),
});
const MATCH_LENGTH = fieldOf({
  least: 3,
  extraBits: [...repeat(0, 32), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16],
  mostAccuracy: 9,
  predefined: tableOf([1, 4, 3, ...repeat(2, 6), ...repeat(1, 37), ...repeat(-1, 7)], 6),
});

function takeSequenceCount(cursor) {
  const first = cursor.takeBits(8);
  if (first === 255) return cursor.takeBits(16) + 0x7f00;
  return first < 128 ? first : ((first - 128) << 8) + cursor.takeBits(8);
}

// Reads one field of each sequence of a block from the bits that the three fields share.
class FieldReader {
  constructor(field, table, bits) {
    this.field = field;
    this.table = table;
    this.bits = bits;
    this.state = bits.takeBits(table.accuracy);
  }

  get code() {
    return this.table.codes[this.state];
  }

  takeValue() {
    const { code, field } = this;
    return field.baselines[code] + this.bits.takeBits(field.extraBits[code]);
  }

  advance() {
    const { state, table } = this;
    this.state = table.baselines[state] + this.bits.takeBits(table.bitCounts[state]);
  }
}

// Checks the compressed blocks of one frame in turn, since each may use the tables and offsets of those before it.
export class SequenceChecker {
  tables = new Map();
  recentOffsets = [1, 4, 8];

  constructor(windowSize) {
    this.windowSize = windowSize;
  }

  takeTables(cursor) {
    const modes = cursor.takeBits(8);
    demandOfFrame((modes & 0x03) === 0, "sets a reserved bit");
    for (const [field, shift] of [[LITERAL_LENGTH, 6], [OFFSET, 4], [MATCH_LENGTH, 2]]) {
      const mode = (modes >> shift) & 0x03;
      if (mode === PREDEFINED_TABLE) {
        this.tables.set(field, field.predefined);
      } else if (mode === ONE_CODE_TABLE) {
        const code = cursor.takeBits(8);
        demandOfFrame(code < field.extraBits.length, "has an unknown code");
        this.tables.set(field, tableOfOneCode(code));
      } else if (mode === DESCRIBED_TABLE) {
        this.tables.set(field, takeTable(cursor, field.mostAccuracy, field.extraBits.length));
      }
      demandOfFrame(this.tables.has(field), "repeats a table that it never gave");
    }
  }

  // Gives the offset that a value stands for. The values 1 to 3 choose among the recent offsets (section 3.1.1.5).
  resolveOffset(value, literalLength) {
    const recent = this.recentOffsets;
    let offset = value - 3;
    let rank = 3;
    if (value <= 3) {
      rank = literalLength === 0 ? value : value - 1;
      offset = rank === 3 ? recent[0] - 1 : recent[rank];
    }
    if (rank >= 2) recent[2] = recent[1];
    if (rank >= 1) recent[1] = recent[0];
    recent[0] = offset;
    return offset;
  }

  // Gives the number of bytes to which a block expands, when so many bytes of content lie before it.
  measure(block, bytesBefore) {
    const cursor = new ForwardCursor(block);
    let literalsLeft = skipLiterals(cursor);
    const count = takeSequenceCount(cursor);
    if (count === 0) {
      demandOfFrame(cursor.rest().length === 0, "has a block with bytes left over");
      return literalsLeft;
    }

    this.takeTables(cursor);
    const bits = new BackwardCursor(cursor.rest());
    const readerOf = (field) => new FieldReader(field, this.tables.get(field), bits);
    const [literalLengths, offsets, matchLengths] = [LITERAL_LENGTH, OFFSET, MATCH_LENGTH].map(readerOf);
    let size = 0;
    for (let index = 0; index < count; index++) {
      if (index > 0) {
        literalLengths.advance();
        matchLengths.advance();
        offsets.advance();
      }
      demandOfFrame(offsets.code <= HIGHEST_USABLE_OFFSET_CODE, "copies from outside its window");
      const offsetValue = offsets.takeValue();
      const matchLength = matchLengths.takeValue();
      const literalLength = literalLengths.takeValue();
      literalsLeft -= literalLength;
      size += literalLength;
      const offset = this.resolveOffset(offsetValue, literalLength);
      const reach = Math.min(bytesBefore + size, this.windowSize);
      demandOfFrame(offset >= 1 && offset <= reach, "copies from outside its window");
      size += matchLength;
    }
    demandOfFrame(literalsLeft >= 0, "has a block with too few literals");
    demandOfFrame(bits.position === 0, "has a block with bits left over");
    return size + literalsLeft;
  }
}
