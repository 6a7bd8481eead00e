// Memory for a blob or a pack, each of which this verifier holds whole.

import { demand, Stop } from "./stop.mjs";

// This verifier's own limit. It is none of §11, so it gives `cannot-run` and says nothing against the exhibit.
const MOST_BYTES = 2 ** 30;

export function allocate(size) {
  const message = `a part of the exhibit has ${size} bytes, which is more than this verifier can hold in memory`;
  demand(size <= MOST_BYTES, "too-large", message);
  try {
    return new Uint8Array(size);
  } catch {
    throw new Stop("too-large", message);
  }
}
