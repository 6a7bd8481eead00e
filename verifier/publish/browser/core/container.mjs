// The container (§3). A file is {size, read(offset, length)}, so that no more than a slice is in memory at once.

import { concat, fromHex, littleEndian, readLittleEndian, sameBytes, toHex, toLatin1, utf8 } from "./bytes.mjs";
import { crc32, Sha256 } from "./hashes.mjs";
import { MAX_ATTESTATIONS, MAX_BLOBS } from "./limits.mjs";
import { demand, Stop } from "./stop.mjs";

const ENVELOPE_NAME = "statement.dsse.json";
const LATER_NAMES = { blob: /^blobs\/([0-9a-f]{64})$/, attestation: /^attestations\/([0-9a-f]{64})\.json$/ };
const MEMBER_ORDER = ["envelope", "blob", "attestation"];
const LOCAL_MAGIC = fromHex("50 4b 03 04");
const NAME_OFFSET = 30;
const LOCAL_EXTRA_BYTES = 20;
const LONGEST_LOCAL = NAME_OFFSET + "attestations/.json".length + 64 + LOCAL_EXTRA_BYTES;
const SLICE_BYTES = 1 << 20;

// A refusal of a file that ends too early, which a reader can cure by getting it again.
export class Incomplete extends Stop {}

function demandMore(condition, reason = "bad-container") {
  if (!condition) throw new Incomplete(reason, "the end of the file is missing");
}

const u16 = (value) => littleEndian(value, 2);
const u32 = (value) => littleEndian(value, 4);
const u64 = (value) => littleEndian(value, 8);

// The grammar of §3 as it is written: literal hex, with bytes between.
const layout = (literals, ...parts) => concat(literals.flatMap((hex, index) => [fromHex(hex), parts[index] ?? []]));

const sharedOf = ({ crc, name }) =>
  layout`2d 00  00 08  00 00  00 00  21 00  ${u32(crc)}  ff ff ff ff  ff ff ff ff  ${u16(name.length)}`;

const localOf = (member) =>
  layout`50 4b 03 04  ${sharedOf(member)}  14 00  ${utf8(member.name)}
         01 00 10 00  ${u64(member.size)}  ${u64(member.size)}`;

const centralOf = (member) =>
  layout`50 4b 01 02  2d 03  ${sharedOf(member)}  1c 00  00 00  00 00  00 00  00 00 a4 81  ff ff ff ff
         ${utf8(member.name)}  01 00 18 00  ${u64(member.size)}  ${u64(member.size)}  ${u64(member.offset)}`;

function directoryOf(members, offset) {
  const centrals = concat(members.map(centralOf));
  return layout`${centrals}
    50 4b 06 06  ${u64(44)}  2d 03  2d 00  ${u32(0)}  ${u32(0)}  ${u64(members.length)}  ${u64(members.length)}
    ${u64(centrals.length)}  ${u64(offset)}
    50 4b 06 07  ${u32(0)}  ${u64(offset + centrals.length)}  ${u32(1)}
    50 4b 05 06  00 00  00 00  ff ff  ff ff  ff ff ff ff  ff ff ff ff  00 00`;
}

function classify(name, offset) {
  if (offset === 0) return name === ENVELOPE_NAME ? { kind: "envelope" } : null;
  const [kind, pattern] = Object.entries(LATER_NAMES).find(([, form]) => form.test(name)) ?? [];
  return kind ? { kind, digest: pattern.exec(name)[1] } : null;
}

function readLocal(head, offset, fileSize) {
  const numberAt = (start, length) => Number(readLittleEndian(head.subarray(start, start + length)));
  const nameEnd = NAME_OFFSET + numberAt(26, 2);
  demandMore(nameEnd + LOCAL_EXTRA_BYTES <= fileSize - offset);
  const name = toLatin1(head.subarray(NAME_OFFSET, nameEnd));
  const form = classify(name, offset);
  demand(form, "bad-container", `the member at byte ${offset} has a name that no exhibit holds`); // [C2]
  const member = { ...form, name, offset, crc: numberAt(14, 4), size: numberAt(nameEnd + 4, 8) };
  const local = localOf(member);
  const start = offset + local.length;
  demandMore(member.size <= fileSize - start); // [C3]
  demand(sameBytes(local, head.subarray(0, local.length)), "bad-container", `the header of ${name} is altered`);
  return { ...member, start };
}

function follows(member, previous) {
  if (member.kind === previous.kind) return member.name > previous.name;
  return MEMBER_ORDER.indexOf(member.kind) > MEMBER_ORDER.indexOf(previous.kind);
}

async function readMembers(file) {
  const members = [];
  for (let offset = 0; ; ) {
    const head = await file.read(offset, LONGEST_LOCAL);
    if (!sameBytes(head.subarray(0, 4), LOCAL_MAGIC)) return [members, offset];
    const member = readLocal(head, offset, file.size);
    demand(offset === 0 || follows(member, members.at(-1)), "bad-container", `${member.name} is out of order`); // [C4]
    members.push(member);
    demand(members.length <= 1 + MAX_BLOBS + MAX_ATTESTATIONS, "limit-exceeded", "the file has too many members");
    offset = member.start + member.size;
  }
}

export async function readContainer(file) {
  const head = await file.read(0, NAME_OFFSET + ENVELOPE_NAME.length);
  const name = toLatin1(head.subarray(NAME_OFFSET));
  const starts = sameBytes(head.subarray(0, 4), LOCAL_MAGIC.subarray(0, head.length)) && ENVELOPE_NAME.startsWith(name);
  demand(starts, "not-an-exhibit", "the file does not start as an exhibit does"); // [C1]
  demandMore(name === ENVELOPE_NAME, "not-an-exhibit");

  const [members, end] = await readMembers(file);
  const directory = directoryOf(members, end);
  demandMore(file.size >= end + directory.length);
  const ends = file.size === end + directory.length && sameBytes(await file.read(end, directory.length), directory);
  demand(ends, "bad-container", "the end of the file is altered or extended"); // [C5]

  const [[envelope], blobs, attestations] = MEMBER_ORDER.map((kind) => members.filter((each) => each.kind === kind));
  demand(blobs.length <= MAX_BLOBS, "limit-exceeded", "the file has too many blobs"); // [C6]
  demand(attestations.length <= MAX_ATTESTATIONS, "limit-exceeded", "the file has too many attestations");
  return { envelope, blobs, attestations };
}

// Gives a member's data in slices, each with its offset in the data.
export async function* slicesOf(file, member) {
  for (let offset = 0; offset < member.size; offset += SLICE_BYTES) {
    yield { offset, slice: await file.read(member.start + offset, Math.min(SLICE_BYTES, member.size - offset)) };
  }
}

// Checks a member's crc, then the digest in its name. With `keep` it gives the very bytes that were checked.
export async function checkMember(file, member, { keep = false, onProgress = () => {} } = {}) {
  const hash = new Sha256();
  const kept = [];
  let crc = 0;
  for await (const { offset, slice } of slicesOf(file, member)) {
    crc = crc32(slice, crc);
    hash.update(slice);
    if (keep) kept.push(slice);
    onProgress((member.start + offset + slice.length) / file.size);
  }
  demand(crc === member.crc, "bad-container", `${member.name} does not have its checksum`); // [C7]
  if (member.kind !== "envelope") {
    demand(toHex(hash.finish()) === member.digest, "digest-mismatch", `${member.name} is not what its name says`);
  }
  return concat(kept);
}
