// Public keys as OpenSSH spells them (§4.1).

import { concat, fromBase64, sameBytes, toBase64, utf8 } from "./bytes.mjs";
import { sha256 } from "./hashes.mjs";

const KEY_PREFIX = "ssh-ed25519 ";
const WIRE_PREFIX = concat([[0, 0, 0, 11], utf8("ssh-ed25519"), [0, 0, 0, 32]]);

// Null unless the text is exactly a key.
export function parseKey(text) {
  const wire = text.startsWith(KEY_PREFIX) ? fromBase64(text.slice(KEY_PREFIX.length)) : null;
  if (!wire || !sameBytes(wire.subarray(0, -32), WIRE_PREFIX)) return null;
  return { text, point: wire.subarray(-32), fingerprint: `SHA256:${toBase64(sha256(wire)).replace("=", "")}` };
}

export const isFingerprint = (text) => text.startsWith("SHA256:") && fromBase64(`${text.slice(7)}=`)?.length === 32;
