// Git objects (§5.1): their ids, and the start of a commit.

import { fromLatin1, toHex, toLatin1 } from "../bytes.mjs";
import { Sha1, Sha256 } from "../hashes.mjs";
import { demand } from "../stop.mjs";

export const HASH_FORMATS = new Map([
  ["sha1", { Hash: Sha1, idBytes: 20 }],
  ["sha256", { Hash: Sha256, idBytes: 32 }],
]);

// Gives a hash that has taken an object's header, and still needs its content.
export function startObjectHash(kind, length, format) {
  const { Hash } = HASH_FORMATS.get(format);
  return new Hash().update(fromLatin1(`${kind} ${length}\0`));
}

export function objectId(kind, content, format) {
  return toHex(startObjectHash(kind, content.length, format).update(content).finish());
}

// Gives the id on the line "<label> <id>" that starts at the offset, or null if there is no such line.
function idOnLine(content, offset, label, digits) {
  const line = toLatin1(content.subarray(offset, offset + label.length + digits + 2));
  const id = line.slice(label.length + 1, -1);
  return line === `${label} ${id}\n` && id.length === digits && /^[0-9a-f]+$/.test(id) ? id : null;
}

export function treeOfCommit(pack, id) {
  const content = pack.commits.get(id);
  demand(content, "commit-mismatch", `the source has no commit ${id}`); // [O2]
  const tree = idOnLine(content, 0, "tree", id.length);
  demand(tree, "bad-object", `the commit ${id} does not start with its tree`); // [O3]
  return tree;
}

export function parentsOfCommit(pack, id) {
  const parents = [];
  for (let offset = `tree ${treeOfCommit(pack, id)}\n`.length; ; offset += `parent ${id}\n`.length) {
    const parent = idOnLine(pack.commits.get(id), offset, "parent", id.length);
    if (!parent) return parents;
    parents.push(parent);
  }
}
