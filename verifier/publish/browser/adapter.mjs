// The conformance protocol under Node: node adapter.mjs LEVEL EXHIBIT TRUST REVOKED CLOCK POLICY

import { open, readFile, realpath } from "node:fs/promises";
import { fileURLToPath } from "node:url";

import { Stop } from "./core/stop.mjs";
import { parseRevocationList, parseTrustFile, UnreadableLine } from "./core/trust_files.mjs";
import { parseTime } from "./core/types.mjs";
import { assess, checkIntegrity } from "./core/verify.mjs";

const EXIT_STATUS = { ok: 0, usage: 2, rejected: 3, untrusted: 4, "cannot-run": 5 };

class WrongCall extends Error {
  status = "usage";

  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

async function readList(path, parse, reason) {
  try {
    return parse(await readFile(path, "utf8"));
  } catch (error) {
    throw error instanceof UnreadableLine ? new WrongCall(reason, `${path}: ${error.message}`) : error;
  }
}

function parseFlags(text) {
  try {
    const { any_signer: anySigner, min_witnesses: minWitnesses, independent, vouch } = JSON.parse(text);
    const switches = [anySigner, independent, vouch].every((flag) => typeof flag === "boolean");
    return switches && Number.isInteger(minWitnesses) ? { anySigner, minWitnesses, independent, vouch } : null;
  } catch {
    return null;
  }
}

async function checkFile(path) {
  const handle = await open(path);
  const read = async (offset, length) => {
    const { buffer, bytesRead } = await handle.read(new Uint8Array(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  };
  try {
    return await checkIntegrity({ size: (await handle.stat()).size, read });
  } finally {
    await handle.close();
  }
}

async function verify([level, exhibit, trust, revoked, clock, policyText]) {
  const [now, flags] = [parseTime(clock), parseFlags(policyText)];
  if (level !== "1" || now === null || !flags) {
    throw new WrongCall("bad-arguments", "expected: 1 EXHIBIT TRUST REVOKED CLOCK POLICY");
  }
  const policy = {
    ...flags,
    grants: await readList(trust, parseTrustFile, "bad-trust-file"),
    revoked: await readList(revoked, parseRevocationList, "bad-revocation-list"),
  };
  const intact = await checkFile(exhibit);
  const { stop } = assess(intact, policy, now);
  if (stop) throw stop;
  return { status: "ok", reason: null, id: intact.id, message: "level 1: the commits and the verdict are not checked" };
}

export async function answer(args) {
  try {
    return await verify(args);
  } catch (error) {
    if (error.syscall) return { status: "usage", reason: "unreadable-file", message: error.message };
    if (!(error instanceof Stop || error instanceof WrongCall)) throw error;
    return { status: error.status, reason: error.reason, message: error.message };
  }
}

if (process.argv[1] && (await realpath(process.argv[1])) === fileURLToPath(import.meta.url)) {
  const result = await answer(process.argv.slice(2));
  // A message may quote the exhibit, and JSON.stringify leaves C1 controls and bidi marks as they are.
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  console.log(JSON.stringify(result).replace(/[^ -~]/g, escape));
  process.exitCode = EXIT_STATUS[result.status];
}
