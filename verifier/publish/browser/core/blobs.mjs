// Reading the blobs of an exhibit whose integrity has been checked. `intact` is what checkIntegrity gave.

import { toHex } from "./bytes.mjs";
import { slicesOf } from "./container.mjs";
import { parsePack } from "./git/pack.mjs";
import { Sha256 } from "./hashes.mjs";
import { allocate } from "./memory.mjs";
import { demand } from "./stop.mjs";
import { expandFrame } from "./zstd/frame.mjs";

// Gives the statement's {format, expandedSize} for a blob, or null if it is not listed. Step 8 has checked the types.
export function listingOf(intact, sha256) {
  const listing = intact.statement.predicate.get("blobs").find((blob) => blob.get("sha256") === sha256);
  return listing ? { format: listing.get("format"), expandedSize: listing.get("expanded_size") } : null;
}

// Gives a blob's bytes, or null if a thin exhibit leaves it out. The file may have changed, so they are hashed again.
export async function readBlob(file, intact, sha256) {
  const member = intact.blobMembers.get(sha256);
  if (!member) return null;
  const bytes = allocate(member.size);
  const hash = new Sha256();
  for await (const { offset, slice } of slicesOf(file, member)) {
    hash.update(slice);
    bytes.set(slice, offset);
  }
  demand(toHex(hash.finish()) === sha256, "digest-mismatch", `${member.name} changed while it was read`); // [N3]
  return bytes;
}

// Gives the Pack in a blob that step 9 has found to be listed as one (§5.2). `onProgress` gets the fraction done.
export async function readPack(file, intact, sha256, onProgress = () => {}) {
  const frame = await readBlob(file, intact, sha256);
  demand(frame, "missing-member", `the file lacks the pack ${sha256}`);
  const { format, expandedSize } = listingOf(intact, sha256);
  const bytes = await expandFrame(frame, expandedSize, (fraction) => onProgress(fraction / 2));
  return parsePack(bytes, format, (fraction) => onProgress((1 + fraction) / 2));
}
