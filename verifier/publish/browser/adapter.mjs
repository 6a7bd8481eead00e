// The conformance protocol under Node: node adapter.mjs LEVEL EXHIBIT TRUST REVOKED CLOCK POLICY

import { open, readFile, realpath } from "node:fs/promises";
import { fileURLToPath } from "node:url";

import { Stop } from "./core/stop.mjs";
import { parseRevocationList, parseTrustFile, UnreadableLine } from "./core/trust_files.mjs";
import { parseTime } from "./core/types.mjs";
import { assess, checkIntegrity, verdictStop } from "./core/verify.mjs";

const EXIT_STATUS = { ok: 0, "not-proven": 1, usage: 2, rejected: 3, untrusted: 4, "cannot-run": 5 };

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
    const given = JSON.parse(text);
    const switches = {
      anySigner: given.any_signer,
      independent: given.independent,
      vouch: given.vouch,
      acceptPartial: given.accept_partial ?? false,
      acceptQualified: given.accept_qualified ?? false,
    };
    const areBooleans = Object.values(switches).every((flag) => typeof flag === "boolean");
    const minWitnesses = given.min_witnesses;
    return areBooleans && Number.isInteger(minWitnesses) ? { ...switches, minWitnesses } : null;
  } catch {
    return null;
  }
}

async function fileOf(handle) {
  const read = async (offset, length) => {
    const { buffer, bytesRead } = await handle.read(new Uint8Array(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  };
  return { size: (await handle.stat()).size, read };
}

async function verifyFile(file, level, policy, now) {
  const intact = await checkIntegrity(file);
  const { id } = intact;
  const { stop, predicate } = assess(intact, policy, now);
  if (stop) throw stop;
  if (level === "1") {
    return { status: "ok", reason: null, id, message: "level 1: the commits and the verdict are not checked" }; // [N4]
  }

  // Imported only now, because level 1 needs no library.
  const { checkContents } = await import("./core/contents.mjs");
  const { judgement } = await checkContents(file, intact, predicate);
  const { status, reason } = verdictStop(judgement, policy) ?? { status: "ok", reason: null };
  return { status, reason, id, verdict: judgement.verdict, message: "level 2: the tests were not replayed" }; // [N6]
}

async function verify([level, exhibit, trust, revoked, clock, policyText]) {
  const [now, flags] = [parseTime(clock), parseFlags(policyText)];
  if (!["1", "2"].includes(level) || now === null || !flags) {
    throw new WrongCall("bad-arguments", "expected: LEVEL EXHIBIT TRUST REVOKED CLOCK POLICY, where LEVEL is 1 or 2");
  }
  if (JSON.parse(policyText).tsa_roots?.length) {
    throw new WrongCall("bad-arguments", "this verifier does not check timestamps (§28), so it takes no tsa_roots");
  }
  const policy = {
    ...flags,
    grants: await readList(trust, parseTrustFile, "bad-trust-file"),
    revoked: await readList(revoked, parseRevocationList, "bad-revocation-list"),
  };
  const handle = await open(exhibit);
  try {
    return await verifyFile(await fileOf(handle), level, policy, now);
  } finally {
    await handle.close();
  }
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
