// A git pack with no deltas and no compression (§5.2), under [G4] to [G11].

import { fromHex, sameBytes, toHex, viewOf } from "../bytes.mjs";
import { adler32 } from "../hashes.mjs";
import { MAX_OBJECTS, MAX_STRUCTURE_BYTES } from "../limits.mjs";
import { isPauseDue, pause } from "../pause.mjs";
import { demand } from "../stop.mjs";
import { HASH_FORMATS, objectId, startObjectHash } from "./objects.mjs";

const PACK_START = fromHex("50 41 43 4b  00 00 00 02");
const ZLIB_START = fromHex("78 01");
// By their numbers in a header, which are also their order in a pack.
const KINDS = [null, "commit", "tree", "blob"];
const LONGEST_HEADER_BYTES = 7;
const FULL_BLOCK_BYTES = 65_535;

const demandOfPack = (condition, fault) => demand(condition, "bad-pack", `a pack ${fault}`);

// The objects of one pack. For each kind, a Map gives an object's content by its id ([O1]).
class Pack {
  commits = new Map();
  trees = new Map();
  blobs = new Map();

  constructor(format) {
    this.format = format;
  }

  // Gives a blob's bytes. They are the pack's own, so a caller copies them before it changes or transfers them.
  read(id) {
    return this.blobs.get(id);
  }

  sizeOf(id) {
    return this.blobs.get(id).length;
  }

  // Adds a blob that the verifier has made, and gives its id.
  addBlob(content) {
    const id = objectId("blob", content, this.format);
    this.blobs.set(id, content);
    return id;
  }
}

class PackReader {
  offset = 0;
  hashedBytes = 0;

  constructor(bytes, format, onProgress) {
    Object.assign(this, { bytes, format, onProgress, view: viewOf(bytes) });
    this.packHash = new (HASH_FORMATS.get(format).Hash)();
  }

  // Passes over so many bytes, and gives the offset of the first.
  skip(length) {
    demandOfPack(this.offset + length <= this.bytes.length, "ends too early");
    this.offset += length;
    return this.offset - length;
  }

  take(length) {
    return this.bytes.subarray(this.skip(length), this.offset);
  }

  takeByte() {
    return this.bytes[this.skip(1)];
  }

  takeBigEndian32() {
    return this.view.getUint32(this.skip(4));
  }

  takeLittleEndian16() {
    return this.view.getUint16(this.skip(2), true);
  }

  hashWhatWasTaken() {
    this.packHash.update(this.bytes.subarray(this.hashedBytes, this.offset));
    this.hashedBytes = this.offset;
  }

  // [G6]
  takeHeader() {
    let byte = this.takeByte();
    const kindNumber = (byte >> 4) & 0x07;
    demandOfPack(KINDS[kindNumber], "has an object that is no commit, tree or blob");
    let length = byte & 0x0f;
    for (let taken = 1; byte & 0x80; taken++) {
      demandOfPack(taken < LONGEST_HEADER_BYTES, "has an object with too long a header");
      byte = this.takeByte();
      demandOfPack(byte !== 0, "has an object whose header could be shorter");
      length += (byte & 0x7f) * 2 ** (4 + 7 * (taken - 1));
    }
    return { kindNumber, length };
  }

  // [G7]
  takeBlock(bytesLeft) {
    const size = Math.min(bytesLeft, FULL_BLOCK_BYTES);
    const isRight =
      this.takeByte() === Number(size === bytesLeft) &&
      this.takeLittleEndian16() === size &&
      this.takeLittleEndian16() === (size ^ 0xffff);
    demandOfPack(isRight, "has an object that is not stored in plain blocks");
    return this.take(size);
  }

  // Gives an object's {id, content}. Its blocks are joined where they lie, once the pack's hash has taken them.
  async takeObject(kind, length) {
    demandOfPack(sameBytes(this.take(ZLIB_START.length), ZLIB_START), "has an object with another zlib header");
    const start = this.offset;
    const hash = startObjectHash(kind, length, this.format);
    let adler = 1;
    let joined = 0;
    do {
      const block = this.takeBlock(length - joined);
      hash.update(block);
      adler = adler32(block, adler);
      this.hashWhatWasTaken();
      this.bytes.copyWithin(start + joined, this.offset - block.length, this.offset);
      joined += block.length;
      if (isPauseDue()) {
        this.onProgress(this.offset / this.bytes.length);
        await pause();
      }
    } while (joined < length);
    demandOfPack(this.takeBigEndian32() === adler, "has an object without its Adler-32");
    return { id: toHex(hash.finish()), content: this.bytes.subarray(start, start + length) };
  }

  // [G11]
  takeEnd() {
    this.hashWhatWasTaken();
    demandOfPack(sameBytes(this.bytes.subarray(this.offset), this.packHash.finish()), "does not end with its hash");
  }
}

// Gives the Pack that the bytes hold. It takes the bytes over, and changes them.
export async function parsePack(bytes, format, onProgress = () => {}) {
  const reader = new PackReader(bytes, format, onProgress);
  demandOfPack(sameBytes(reader.take(PACK_START.length), PACK_START), "is not a git pack of version 2"); // [G4]
  const count = reader.takeBigEndian32();
  demand(count <= MAX_OBJECTS, "limit-exceeded", "a pack announces too many objects"); // [G5]

  const pack = new Pack(format);
  const objectsByKind = { commit: pack.commits, tree: pack.trees, blob: pack.blobs };
  let lastKindNumber = 0;
  let structureBytes = 0;
  for (let index = 0; index < count; index++) {
    const { kindNumber, length } = reader.takeHeader();
    const kind = KINDS[kindNumber];
    demandOfPack(kindNumber >= lastKindNumber, "does not have its commits, trees and blobs in that order"); // [G8]
    lastKindNumber = kindNumber;
    if (kind !== "blob") structureBytes += length;
    demand(structureBytes <= MAX_STRUCTURE_BYTES, "limit-exceeded", "a pack's commits and trees are too large"); // [G9]
    const { id, content } = await reader.takeObject(kind, length);
    demandOfPack(!objectsByKind[kind].has(id), "has an object twice"); // [G10]
    objectsByKind[kind].set(id, content);
  }
  reader.takeEnd();
  return pack;
}
