// Trust files and revocation lists (spec/trust-files.md). A line that cannot be read refuses the whole text.

import { CERTIFICATE_TYPE, certifiedKey, isFingerprint, parseKey } from "./keys.mjs";
import { parseTime } from "./types.mjs";

const KEY_TYPE = /^(sk-)?(ssh-(ed25519|ed448|rsa|dss|xmss|mldsa)|ecdsa-sha2-)[a-z0-9@.-]{0,40}$/;
// How an Ed25519 key, and a certificate for one, begin in base64.
const ED25519_DATA = /(^|[^A-Za-z0-9+/])AAAA(C3|IH)NzaC1lZDI1NTE5/;
const FINGERPRINTS = /SHA256:[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]/g;
const UNREAD_KEY = "has a second key, a certificate, or an Ed25519 key under the name of another type";
const OPTION = /^(?:(cert-authority)|(namespaces|valid-after|valid-before)="([^"]*)")(?:,(?=.)|$)/i;
// White space as the specification has it. JavaScript's own lacks five of these, and takes in a byte order mark.
const SPACE = String.raw`\p{White_Space}\x1c-\x1f`;
const FIELD = new RegExp(`(?:"[^"]*"?|[^${SPACE}"])+`, "gu");
const TEXT_WITHIN_SPACE = new RegExp(`[^${SPACE}](.*[^${SPACE}])?`, "su");
const ROLES = ["author", "witness"];

export class UnreadableLine extends Error {}

function refuseLine(why) {
  throw new UnreadableLine(why);
}

function readLines(text, readLine) {
  return text.split(/\r\n|\r|\n/).flatMap((line, index) => {
    const fields = line.replace(/^\ufeff+/, "").match(FIELD);
    try {
      return !fields || fields[0].startsWith("#") ? [] : readLine(fields);
    } catch (error) {
      if (error instanceof UnreadableLine) error.message = `line ${index + 1} ${error.message}`;
      throw error;
    }
  });
}

function parseOptions(text) {
  const options = new Map();
  while (text) {
    const [whole, flag, name, value] = OPTION.exec(text) ?? refuseLine("has an unknown or unquoted option");
    const option = (flag ?? name).toLowerCase();
    if (options.has(option)) refuseLine(`repeats ${option}`);
    options.set(option, value);
    text = text.slice(whole.length);
  }
  return options;
}

function listMatches(list, namespace) {
  const matches = (pattern) => {
    // No namespace holds any other character, so each may stand as NUL, and need no escaping.
    const source = pattern.replace(/[^\w*?-]/g, "\0").replace(/\*+/g, ".*").replaceAll("?", ".");
    return new RegExp(`^${source}$`).test(namespace);
  };
  const patterns = list.split(",");
  return patterns.some(matches) && !patterns.some((pattern) => pattern.startsWith("!") && matches(pattern.slice(1)));
}

function rolesOf(list = "*") {
  const isNamespace = (text) => ROLES.some((role) => text === `exf-${role}`);
  const trimmed = (pattern) => TEXT_WITHIN_SPACE.exec(pattern)?.[0] ?? "";
  const isMisspelt = (pattern) => !isNamespace(pattern) && isNamespace(trimmed(pattern).toLowerCase());
  if (list.split(",").some(isMisspelt)) refuseLine("has a namespace with capitals or white space");
  return ROLES.filter((role) => listMatches(list, `exf-${role}`));
}

function parseBound(text, unbounded) {
  if (text === undefined) return unbounded;
  const digits = /^(\d{8}|\d{12}|\d{14})(?:Z|UTC)$/i.exec(text)?.[1].padEnd(14, "0");
  const instant = parseTime(digits?.replace(/(....)(..)(..)(..)(..)(..)/, "$1-$2-$3T$4:$5:$6Z"));
  return instant ?? refuseLine("has a time that is malformed or does not end in Z");
}

const fingerprintOf = (base64) => (parseKey(`ssh-ed25519 ${base64}`) ?? refuseLine("has a damaged key")).fingerprint;

function grantsOfLine([names, ...rest]) {
  const optionText = KEY_TYPE.test(rest[0] ?? "") ? "" : rest.shift();
  const [type, base64] = rest;
  const nameList = names.replaceAll('"', "").split(",").filter(Boolean);
  if (!base64 || !KEY_TYPE.test(type)) refuseLine("lacks names or a key");
  const options = parseOptions(optionText);
  const unread = type === "ssh-ed25519" ? rest.slice(2) : rest;
  if (ED25519_DATA.test(unread.join(" "))) refuseLine(UNREAD_KEY);
  const roles = rolesOf(options.get("namespaces"));
  const grantsNothing = options.has("cert-authority") || nameList.every((name) => name.startsWith("!"));
  if (grantsNothing || !roles.length || type !== "ssh-ed25519") return [];
  const from = parseBound(options.get("valid-after"), -Infinity);
  const until = parseBound(options.get("valid-before"), Infinity);
  if (until <= from) refuseLine("has a valid-before that is not later than its valid-after");
  return roles.map((role) => ({ fingerprint: fingerprintOf(base64), role, from, until }));
}

// Refuses a line of a plain list that names an Ed25519 key besides `fingerprints`, which were read from it.
function refuseUnreadKeys(fields, fingerprints) {
  const unread = fingerprints.length && KEY_TYPE.test(fields[0]) ? fields.slice(2) : fields;
  const named = fields.join(" ").match(FINGERPRINTS) ?? [];
  const namesAnother = named.some((fingerprint) => !fingerprints.includes(fingerprint));
  if (namesAnother || ED25519_DATA.test(unread.join(" "))) refuseLine(UNREAD_KEY);
}

function leadingFingerprints([first, second]) {
  if (first.startsWith("SHA256:")) return isFingerprint(first) ? [first] : refuseLine("has a damaged fingerprint");
  if (!KEY_TYPE.test(first) || !second?.startsWith("AAAA")) return null; // every key's base64 starts so
  return first === "ssh-ed25519" ? [fingerprintOf(second)] : [];
}

// The fingerprints on a line that holds a bare key or a fingerprint, or null if it is not such a line.
function bareFingerprints(fields) {
  const fingerprints = leadingFingerprints(fields);
  if (fingerprints) refuseUnreadKeys(fields, fingerprints);
  return fingerprints;
}

function revokedByLine(fields) {
  const [type, base64 = ""] = fields;
  if (type !== CERTIFICATE_TYPE) return bareFingerprints(fields) ?? refuseLine("is neither a key nor a fingerprint");
  const { fingerprint } = certifiedKey(base64) ?? refuseLine("has a damaged certificate");
  refuseUnreadKeys(fields, [fingerprint]);
  return [fingerprint];
}

export const parseTrustFile = (text) => readLines(text, grantsOfLine);

export const parseRevocationList = (text) => readLines(text, revokedByLine);

// What people paste: the lines of a trust file, among which a bare key or a fingerprint is a grant for `role`.
export function parsePasted(text, role) {
  const grant = (fingerprint) => ({ fingerprint, role, from: -Infinity, until: Infinity });
  return readLines(text, (fields) => bareFingerprints(fields)?.map(grant) ?? grantsOfLine(fields));
}
