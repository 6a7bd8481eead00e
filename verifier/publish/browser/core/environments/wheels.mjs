// Opens a wheel for a replay (§19.3).

import { checkPath, textOfPath } from "../git/paths.mjs";
import { MAX_EXPANDED_BYTES, MAX_PATHS } from "../limits.mjs";
import { foldersOf } from "../sides/places.mjs";
import { demand, Stop } from "../stop.mjs";
import { BadZip, listMembers, readMember } from "./zip.mjs";

// The members that are files, by their paths, once the wheel's directory has passed every check.
function checkMembers(bytes, expandedSize, filename) {
  const members = new Map();
  let totalSize = 0;
  for (const member of listMembers(bytes)) {
    totalSize += member.size;
    const isWithinLimits = members.size < MAX_PATHS && totalSize <= MAX_EXPANDED_BYTES;
    demand(isWithinLimits, "limit-exceeded", `the wheel ${filename} is too large`); // [W3]
    // A member's name is no spelling of a path, so U+0000 in it stands for itself.
    demand(!member.name.includes("\0"), "unsafe-path", `the name of a member of ${filename} holds a NUL`);
    const path = checkPath(member.name.replace(/\/$/, ""), `a member of ${filename}`); // [W2]
    if (members.has(path)) throw new BadZip(`it has ${member.name} twice`); // [W1]
    members.set(path, member);
  }
  if (totalSize !== expandedSize) throw new BadZip("its members do not have the size that was signed"); // [W4]

  const files = new Map(Array.from(members).filter(([, member]) => !member.name.endsWith("/")));
  for (const folder of foldersOf(members.keys())) {
    if (files.has(folder)) throw new BadZip(`${textOfPath(folder)} is both a file and a folder`); // [W1]
  }
  return files;
}

// Gives a Map from the path of each of the wheel's files to its bytes. `expandedSize` is the one that was signed.
export function readWheel(bytes, expandedSize, filename) {
  try {
    const files = checkMembers(bytes, expandedSize, filename);
    return new Map(Array.from(files, ([path, member]) => [path, readMember(bytes, member)]));
  } catch (error) {
    if (error instanceof BadZip) throw new Stop("bad-wheel", `the wheel ${filename} is malformed: ${error.message}`);
    throw error;
  }
}
