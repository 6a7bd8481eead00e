// Expanding a git tree into its files (§5.3).

import { toHex, toLatin1 } from "../bytes.mjs";
import { MAX_EXPANDED_BYTES, MAX_PATH_BYTES, MAX_PATH_DEPTH, MAX_PATH_TOTAL_BYTES, MAX_PATHS } from "../limits.mjs";
import { isPauseDue, pause } from "../pause.mjs";
import { demand, Stop } from "../stop.mjs";
import { EXECUTABLE_MODE, FILE_MODE, FOLDER_MODE, isRegular, LINK_MODE, SUBMODULE_MODE } from "./files.mjs";
import { HASH_FORMATS, treeOfCommit } from "./objects.mjs";
import { isSafeName, joinPath, textOfPath } from "./paths.mjs";

// Each mode that a tree may spell, with the one that it stands for.
const MODES = new Map([
  [FILE_MODE, FILE_MODE],
  ["100664", FILE_MODE],
  [EXECUTABLE_MODE, EXECUTABLE_MODE],
  [LINK_MODE, LINK_MODE],
  [SUBMODULE_MODE, SUBMODULE_MODE],
  [FOLDER_MODE, FOLDER_MODE],
  ["040000", FOLDER_MODE],
]);
const LONGEST_MODE_BYTES = 6;
const SPACE = 0x20;

// Gives each {mode, name, id} of a tree in the pack, as soon as it has passed its checks.
function* entriesOf(pack, treeId) {
  const content = pack.trees.get(treeId);
  demand(content, "missing-object", `a pack lacks the tree ${treeId}`); // [O1], [T4]
  const { idBytes } = HASH_FORMATS.get(pack.format);
  const names = new Set();
  let lastSortKey = "";
  for (let offset = 0; offset < content.length; ) {
    const space = content.indexOf(SPACE, offset);
    const nul = content.indexOf(0, offset);
    const end = nul + 1 + idBytes;
    const isWhole = offset < space && space <= offset + LONGEST_MODE_BYTES && space < nul && end <= content.length;
    const mode = isWhole && MODES.get(toLatin1(content.subarray(offset, space)));
    demand(mode, "bad-object", "a tree has an entry that is cut short, or has an unknown mode"); // [T1]

    demand(nul - space - 1 <= MAX_PATH_BYTES, "limit-exceeded", "a tree has too long a path"); // [T6]
    const name = toLatin1(content.subarray(space + 1, nul));
    if (!isSafeName(name) || name.includes("/")) {
      throw new Stop("unsafe-path", `a tree has the unsafe name "${textOfPath(name)}"`); // [T2]
    }

    const sortKey = mode === FOLDER_MODE ? `${name}/` : name;
    const isInOrder = sortKey > lastSortKey && !names.has(name);
    demand(isInOrder, "bad-object", "a tree's names repeat or are out of order"); // [T3]
    names.add(name);
    lastSortKey = sortKey;

    yield { mode, name, id: toHex(content.subarray(nul + 1, end)) };
    offset = end;
  }
}

// One walk through a tree. Each entry is counted before it is kept or entered, so the limits bound the walk itself.
class Expansion {
  files = new Map();
  withheld = new Map();
  entryCount = 0;
  pathBytes = 0;
  blobBytes = 0;

  constructor(pack, submodulePaths, withheldPaths) {
    Object.assign(this, { pack, submodulePaths, withheldPaths });
  }

  countEntry(path, depth) {
    demand(path.length <= MAX_PATH_BYTES, "limit-exceeded", "a tree has too long a path"); // [T6]
    demand(depth <= MAX_PATH_DEPTH, "limit-exceeded", "a tree has too deep a path");
    this.entryCount++;
    this.pathBytes += path.length;
    demand(this.entryCount <= MAX_PATHS, "limit-exceeded", "a tree has too many paths"); // [T7]
    demand(this.pathBytes <= MAX_PATH_TOTAL_BYTES, "limit-exceeded", "a tree's paths are too long together");
  }

  addFileOrLink(path, entry, mayBeWithheld) {
    const content = this.pack.read(entry.id);
    if (content) {
      this.blobBytes += content.length;
      demand(this.blobBytes <= MAX_EXPANDED_BYTES, "limit-exceeded", "a tree's files are too large together"); // [T7]
      this.files.set(path, entry);
    } else if (mayBeWithheld && isRegular(entry)) {
      this.withheld.set(path, entry);
    } else {
      throw new Stop("missing-object", `a pack lacks the file "${textOfPath(path)}"`); // [T4]
    }
  }

  async addFolder(treeId, folder, depth, isFolderWithheld) {
    for (const { mode, name, id } of entriesOf(this.pack, treeId)) {
      const path = joinPath(folder, name);
      this.countEntry(path, depth);
      const mayBeWithheld = isFolderWithheld || this.withheldPaths.has(path);
      if (mode === FOLDER_MODE) {
        await this.addFolder(id, path, depth + 1, mayBeWithheld);
      } else if (mode !== SUBMODULE_MODE) {
        this.addFileOrLink(path, { mode, id }, mayBeWithheld);
      } else if (this.submodulePaths.has(path)) {
        await this.addFolder(treeOfCommit(this.pack, id), path, depth + 1, mayBeWithheld); // [T5]
      } else {
        this.files.set(path, { mode, id });
      }
      if (isPauseDue()) await pause();
    }
  }
}

// Gives {pack, files, withheld, read}. `read` gives the bytes of the file or link at a path, or null if there is none.
// Only a state has `submodules` to expand and paths that may be `withheld`, each a Set of paths.
export async function expandTree(pack, treeId, { submodules = new Set(), withheld = new Set() } = {}) {
  const expansion = new Expansion(pack, submodules, withheld);
  await expansion.addFolder(treeId, "", 1, false);
  const { files } = expansion;
  const read = (path) => {
    const entry = files.get(path);
    return entry && entry.mode !== SUBMODULE_MODE ? pack.read(entry.id) : null;
  };
  return { pack, files, withheld: expansion.withheld, read };
}
