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

export const CERTIFICATE_TYPE = "ssh-ed25519-cert-v01@openssh.com";
const CERTIFICATE_PREFIX = concat([[0, 0, 0, 32], utf8(CERTIFICATE_TYPE)]);

// The key within a certificate, which starts with three strings: its type, a nonce and the key. Null if it is damaged.
export function certifiedKey(base64) {
  const wire = fromBase64(base64);
  if (!wire || !sameBytes(wire.subarray(0, CERTIFICATE_PREFIX.length), CERTIFICATE_PREFIX)) return null;
  const afterType = wire.subarray(CERTIFICATE_PREFIX.length);
  const nonceSize = afterType.subarray(0, 4).reduce((size, byte) => size * 256 + byte, 0);
  const sizeAndKey = afterType.subarray(4 + nonceSize, 4 + nonceSize + 36);
  return parseKey(KEY_PREFIX + toBase64(concat([WIRE_PREFIX.subarray(0, -4), sizeAndKey])));
}

export const isFingerprint = (text) => text.startsWith("SHA256:") && fromBase64(`${text.slice(7)}=`)?.length === 32;
