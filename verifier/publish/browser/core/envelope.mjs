// Opening an envelope (§4.1). The payload is handed on only once its signature holds.

import { concat, fromBase64, utf8 } from "./bytes.mjs";
import { signatureHolds } from "./ed25519.mjs";
import { parseJson } from "./json.mjs";
import { parseKey } from "./keys.mjs";
import { MAX_STATEMENT_BYTES } from "./limits.mjs";
import { demand } from "./stop.mjs";
import { listOf, string, table } from "./types.mjs";

const PAYLOAD_TYPE = "application/vnd.in-toto+json";

const ENVELOPE = table({
  payloadType: string,
  payload: string,
  signatures: listOf(table({ keyid: string, sig: string }), 1, 1),
});

function signedBytes(payloadType, payload) {
  return concat([utf8(`DSSEv1 ${utf8(payloadType).length} ${payloadType} ${payload.length} `), payload]);
}

// [E1] is the caller's, which knows the size before it reads the bytes.
export function openEnvelope(bytes) {
  const place = { reason: "bad-envelope", name: "envelope" };
  const envelope = ENVELOPE(parseJson(bytes, place.reason, "the envelope"), place); // [E2]
  const [{ keyid, sig }] = envelope.signatures;
  const signer = parseKey(keyid);
  demand(signer, "bad-envelope", "the envelope's keyid is not an Ed25519 key"); // [E3]
  const [payload, signature] = [envelope.payload, sig].map(fromBase64);
  demand(payload && signature, "bad-envelope", "the envelope's base64 is malformed"); // [E4]
  demand(payload.length <= MAX_STATEMENT_BYTES, "limit-exceeded", "the statement is too large"); // [E5]
  const holds = signatureHolds(signer.point, signedBytes(envelope.payloadType, payload), signature);
  demand(holds, "bad-signature", "the signature does not hold"); // [E6]
  demand(envelope.payloadType === PAYLOAD_TYPE, "wrong-type", "what was signed is not a statement"); // [E7]
  return { signer, payload };
}
