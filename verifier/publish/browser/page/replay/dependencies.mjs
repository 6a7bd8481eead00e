// Step 17 in the browser: the exhibit's wheels as files of the sandbox, without their native code.

import { listingOf, readBlob } from "../../core/blobs.mjs";
import { toHex } from "../../core/bytes.mjs";
import { wheelsOf } from "../../core/environments/references.mjs";
import { readWheel } from "../../core/environments/wheels.mjs";
import { textOfPath } from "../../core/git/paths.mjs";
import { Sha256 } from "../../core/hashes.mjs";
import { pause } from "../../core/pause.mjs";
import { demand } from "../../core/stop.mjs";
import { CannotRunHere } from "./cannot_run.mjs";

export const SITE_PACKAGES = "/wheels/site-packages";

const MOST_EXPANDED_BYTES = 512 * 2 ** 20;
const IN_DATA_FOLDER = /^[^/]+\.data\//;
const LIBRARY_IN_DATA_FOLDER = /^[^/]+\.data\/(purelib|platlib)\//;
const BYTECODE = /(^|\/)__pycache__\/|\.py[co]$/;

export const isNative = (path) => /\.so(\.[0-9.]+)?$/.test(path);

// Returns the name by which a native file is imported from the folder in which its path starts.
export const nativeModuleName = (path) => path.replace(/\.[^/]*$/, "").replaceAll("/", ".");

// Returns the digests of the wheels that a replay needs and that a thin exhibit leaves out.
export function absentWheels({ environment }, intact) {
  const wheels = ["buggy", "fixed"].flatMap((side) => wheelsOf(environment, side));
  return new Set(wheels.map(({ sha256 }) => sha256).filter((sha256) => !intact.blobMembers.has(sha256)));
}

// Returns a wheel's bytes from among the files that the reader added, by its digest or its own name ([X3]).
async function addedBytes({ filename, sha256 }, size, addedFiles) {
  const added = addedFiles.find(({ name }) => name === sha256) ?? addedFiles.find(({ name }) => name === filename);
  if (!added) throw new CannotRunHere("missing-blob", `This exhibit leaves out ${filename}, and it was not added.`);
  const problem = `the file that was added for ${filename} is not the one that was signed`;
  demand(added.size === size, "digest-mismatch", problem);
  const bytes = new Uint8Array(await added.arrayBuffer());
  const hash = new Sha256();
  hash.update(bytes);
  demand(toHex(hash.finish()) === sha256, "digest-mismatch", problem);
  return bytes;
}

// Returns the `files` of these wheels, the `nativeModules` that were left out, and the top-level `names` of both.
// Of two files with one path, the first stays.
export async function installWheels(wheels, { file, intact, addedFiles }) {
  const sizes = new Map(intact.header.blobs.map(({ sha256, size }) => [sha256, size]));
  const expandedBytes = wheels.reduce((total, { sha256 }) => total + listingOf(intact, sha256).expandedSize, 0);
  if (expandedBytes > MOST_EXPANDED_BYTES) {
    throw new CannotRunHere("limit", "The dependencies expand to more than 512 MiB, which is this page’s limit.");
  }
  const files = new Map();
  const nativeModules = [];
  const names = new Set();
  for (const wheel of wheels) {
    const { sha256, filename } = wheel;
    const bytes = (await readBlob(file, intact, sha256)) ?? (await addedBytes(wheel, sizes.get(sha256), addedFiles));
    for (const [member, content] of readWheel(bytes, listingOf(intact, sha256).expandedSize, filename)) {
      const path = textOfPath(member).replace(LIBRARY_IN_DATA_FOLDER, "");
      if (IN_DATA_FOLDER.test(path) || BYTECODE.test(path)) continue;
      if (path.endsWith(".py") || isNative(path)) names.add(path.split(/[/.]/, 1)[0]);
      if (isNative(path)) nativeModules.push(nativeModuleName(path));
      else if (!files.has(path)) files.set(path, { path: `${SITE_PACKAGES}/${path}`, bytes: content });
    }
    await pause();
  }
  return { files: Array.from(files.values()), nativeModules, names };
}
