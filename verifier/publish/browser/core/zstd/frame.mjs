// The zstd frame around a pack (RFC 8878), under [G1] to [G3].
//
// The library decodes the blocks. It would skip frames, join frames and take any window, and it checks no dictionary,
// size or checksum. So the frame is read here, and the library gets one block at a time after a header of our own.

import { Decompress } from "fzstd";

import { concat, fromHex, readLittleEndian, sameBytes } from "../bytes.mjs";
import { MAX_ZSTD_WINDOW } from "../limits.mjs";
import { allocate } from "../memory.mjs";
import { isPauseDue, pause } from "../pause.mjs";
import { demand, Stop } from "../stop.mjs";
import { demandOfFrame } from "./cursor.mjs";
import { SequenceChecker } from "./sequences.mjs";
import { Xxh64 } from "./xxh64.mjs";

const MAGIC = fromHex("28 b5 2f fd");
const SMALLEST_WINDOW_LOG = 10;
const LARGEST_BLOCK_BYTES = 131_072;
const BLOCK_HEADER_BYTES = 3;
const CHECKSUM_BYTES = 4;
const [RAW_BLOCK, REPEATED_BYTE_BLOCK, COMPRESSED_BLOCK] = [0, 1, 2];

function readHeader(frame) {
  demandOfFrame(sameBytes(frame.subarray(0, MAGIC.length), MAGIC), "does not start as one does");
  let offset = MAGIC.length;
  const takeNumber = (length) => {
    offset += length;
    demandOfFrame(offset <= frame.length, "ends within its header");
    return Number(readLittleEndian(frame.subarray(offset - length, offset)));
  };

  const descriptor = takeNumber(1);
  demandOfFrame((descriptor & 0x08) === 0, "sets a reserved bit");
  const isSingleSegment = (descriptor & 0x20) !== 0;
  const windowDescriptor = isSingleSegment ? null : takeNumber(1);
  const dictionary = takeNumber([0, 1, 2, 4][descriptor & 0x03]);
  const sizeBytes = [isSingleSegment ? 1 : 0, 2, 4, 8][descriptor >> 6];
  let contentSize = sizeBytes === 0 ? null : takeNumber(sizeBytes);
  if (sizeBytes === 2) contentSize += 256;

  let windowSize = contentSize;
  if (!isSingleSegment) {
    windowSize = 2 ** (SMALLEST_WINDOW_LOG + (windowDescriptor >> 3)) * (1 + (windowDescriptor & 0x07) / 8);
  }
  demand(windowSize <= MAX_ZSTD_WINDOW, "limit-exceeded", "a pack's zstd frame has too large a window"); // [G2]
  demandOfFrame(dictionary === 0, "needs a dictionary");
  const blockLimit = Math.min(windowSize, LARGEST_BLOCK_BYTES);
  return { length: offset, windowSize, blockLimit, contentSize, hasChecksum: (descriptor & 0x04) !== 0 };
}

// Gives each block's place, with its header. `size` is what it expands to, unless it is compressed.
function* blocksOf(frame, header) {
  let end = header.length;
  for (let isLast = false; !isLast; ) {
    const start = end;
    demandOfFrame(start + BLOCK_HEADER_BYTES <= frame.length, "has no last block");
    const fields = frame[start] | (frame[start + 1] << 8) | (frame[start + 2] << 16);
    const type = (fields >> 1) & 0x03;
    const size = fields >> 3;
    isLast = (fields & 0x01) !== 0;
    demandOfFrame([RAW_BLOCK, REPEATED_BYTE_BLOCK, COMPRESSED_BLOCK].includes(type), "has a reserved type of block");
    demandOfFrame(size <= header.blockLimit, "has too large a block");
    end = start + BLOCK_HEADER_BYTES + (type === REPEATED_BYTE_BLOCK ? 1 : size);
    demandOfFrame(end <= frame.length, "ends within a block");
    yield { start, end, isLast, size, isCompressed: type === COMPRESSED_BLOCK };
  }
}

// Checks all but the literals and the checksum, so that a wrong frame takes no memory and none of the library's time.
async function checkLayout(frame, header, expandedSize) {
  demandOfFrame([null, expandedSize].includes(header.contentSize), "states another size than the statement");
  const sequences = new SequenceChecker(header.windowSize);
  let total = 0;
  let end;
  for (const block of blocksOf(frame, header)) {
    const content = frame.subarray(block.start + BLOCK_HEADER_BYTES, block.end);
    const size = block.isCompressed ? sequences.measure(content, total) : block.size;
    demandOfFrame(size <= header.blockLimit, "has a block that expands too far");
    total += size;
    demandOfFrame(total <= expandedSize, "expands to more bytes than the statement says"); // [G3]
    end = block.end;
    if (isPauseDue()) await pause();
  }
  demandOfFrame(end + (header.hasChecksum ? CHECKSUM_BYTES : 0) === frame.length, "does not end where the blob does");
  demandOfFrame(total === expandedSize, "expands to fewer bytes than the statement says");
}

// Gives a header with nothing but a window of at least this size.
function plainHeader(windowSize) {
  let exponent = 0;
  while (2 ** (SMALLEST_WINDOW_LOG + exponent) < windowSize) exponent++;
  return concat([MAGIC, [0, exponent << 3]]);
}

// Gives what the bytes expand to, as a list of blocks.
function decode(decoder, bytes, isLast) {
  const blocks = [];
  decoder.ondata = (block) => blocks.push(block);
  try {
    decoder.push(bytes, isLast);
  } catch (error) {
    // On malformed literals the library throws errors of its own, and also those of the arrays that it overruns.
    throw new Stop("bad-pack", `a pack's zstd frame has a malformed block: ${error.message}`);
  }
  return blocks;
}

// Gives the `expandedSize` bytes that the frame holds. `onProgress` gets the fraction that is done.
export async function expandFrame(frame, expandedSize, onProgress = () => {}) {
  const header = readHeader(frame);
  await checkLayout(frame, header, expandedSize);
  const expanded = allocate(expandedSize);
  const checksum = header.hasChecksum ? new Xxh64(expanded) : null;
  const decoder = new Decompress();
  decode(decoder, plainHeader(Math.min(header.windowSize, expandedSize)), false);

  let filled = 0;
  for (const { start, end, isLast } of blocksOf(frame, header)) {
    for (const block of decode(decoder, frame.subarray(start, end), isLast)) {
      expanded.set(block, filled);
      filled += block.length;
    }
    checksum?.advance(filled);
    if (isPauseDue()) {
      onProgress(end / frame.length);
      await pause();
    }
  }
  if (checksum) {
    const stated = readLittleEndian(frame.subarray(-CHECKSUM_BYTES));
    demandOfFrame(BigInt.asUintN(32, checksum.finish()) === stated, "does not have its checksum");
  }
  return expanded;
}
