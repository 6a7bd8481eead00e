// Lines of logs and source files, within a budget, so that no exhibit makes the page too large to draw.

import { passage } from "../dom.mjs";

const MOST_WIDTH = 500;
const COST_OF_ROW = 100;
const COST_OF_NODE = 25;

export const HOW_TO_GET_ALL = "exf unpack writes out all source and logs";

export const decode = (bytes) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);

// Splits at line ends only, so that any other separator stays there to be seen.
export const linesOf = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/);

// The room that is left in one part of the page.
export class Room {
  constructor(size) {
    this.left = size;
  }

  get isFull() {
    return this.left <= 0;
  }

  // Gives a line as a node, and counts it against the room.
  take(text) {
    const node = passage(text, MOST_WIDTH);
    this.left -= COST_OF_ROW + Math.min(text.length, MOST_WIDTH) + COST_OF_NODE * node.childNodes.length;
    return node;
  }
}
