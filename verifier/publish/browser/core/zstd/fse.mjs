// The tables of finite state entropy (RFC 8878, section 4.1.1), which give the codes of a block's sequences.

import { demandOfFrame, highestBit } from "./cursor.mjs";

// The probability -1 stands for "less than 1", and takes one state at the end of the table.
const RARE = -1;

// Gives, for each state: its code, how many bits lead to the next state, and the number to which they are added.
export function tableOf(probabilities, accuracy) {
  const size = 1 << accuracy;
  const codes = new Uint8Array(size);
  let firstRareState = size;
  for (const [code, probability] of probabilities.entries()) if (probability === RARE) codes[--firstRareState] = code;

  const step = (size >> 1) + (size >> 3) + 3;
  let position = 0;
  for (const [code, probability] of probabilities.entries()) {
    for (let placed = 0; placed < probability; placed++) {
      codes[position] = code;
      do position = (position + step) % size;
      while (position >= firstRareState);
    }
  }

  const bitCounts = new Uint8Array(size);
  const baselines = new Uint16Array(size);
  const counters = probabilities.map(Math.abs);
  for (let state = 0; state < size; state++) {
    const counter = counters[codes[state]]++;
    bitCounts[state] = accuracy - highestBit(counter);
    baselines[state] = (counter << bitCounts[state]) - size;
  }
  return { accuracy, codes, bitCounts, baselines };
}

export function tableOfOneCode(code) {
  return { accuracy: 0, codes: Uint8Array.of(code), bitCounts: new Uint8Array(1), baselines: new Uint16Array(1) };
}

// Takes a number from 0 to `most`, of which the smallest are written with one bit less than the others.
function takeNumberUpTo(cursor, most) {
  const shortBits = highestBit(most);
  const shortCount = (2 << shortBits) - 1 - most;
  const low = cursor.takeBits(shortBits);
  if (low < shortCount || cursor.takeBits(1) === 0) return low;
  return low + (1 << shortBits) - shortCount;
}

// Takes the description of a table from a ForwardCursor, and gives the table.
export function takeTable(cursor, mostAccuracy, codeCount) {
  const accuracy = cursor.takeBits(4) + 5;
  demandOfFrame(accuracy <= mostAccuracy, "has too large a table");
  const probabilities = [];
  for (let remaining = 1 << accuracy; remaining > 0; ) {
    const probability = takeNumberUpTo(cursor, remaining + 1) - 1;
    probabilities.push(probability);
    remaining -= Math.abs(probability);
    for (let zerosFollow = probability === 0; zerosFollow; ) {
      const zeros = cursor.takeBits(2);
      probabilities.push(...new Array(zeros).fill(0));
      zerosFollow = zeros === 3;
    }
    demandOfFrame(probabilities.length <= codeCount, "has a table with too many codes");
  }
  cursor.skipToWholeByte();
  return tableOf(probabilities, accuracy);
}
