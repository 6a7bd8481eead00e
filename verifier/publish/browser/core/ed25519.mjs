// Ed25519 verification under [K1] to [K4], which are stricter than WebCrypto. Every input is public, so nothing here
// needs to take constant time. Points are [X, Y, Z, T], in the extended coordinates of RFC 8032 §5.1.4.

import { concat, littleEndian, readLittleEndian } from "./bytes.mjs";
import { sha512 } from "./hashes.mjs";

const P = 2n ** 255n - 19n;
const L = 2n ** 252n + 27742317777372353535851937790883648493n;

function mod(value) {
  const rest = value % P;
  return rest < 0n ? rest + P : rest;
}

function power(base, exponent) {
  let result = 1n;
  for (; exponent; exponent >>= 1n, base = mod(base * base)) if (exponent & 1n) result = mod(result * base);
  return result;
}

const divide = (a, b) => mod(a * power(b, P - 2n));
const D = divide(-121665n, 121666n);
const ROOT_OF_MINUS_ONE = power(2n, (P - 1n) / 4n);
const IDENTITY = [0n, 1n, 1n, 0n];
const BASE = decodeCanonical(littleEndian(divide(4n, 5n), 32));

function decodeCanonical(bytes) {
  const encoded = readLittleEndian(bytes);
  const [sign, y] = [encoded >> 255n, BigInt.asUintN(255, encoded)];
  if (y >= P) return null;
  const square = divide(y * y - 1n, mod(D * y * y + 1n));
  let x = power(square, (P + 3n) / 8n);
  if (mod(x * x) !== square) x = mod(x * ROOT_OF_MINUS_ONE);
  if (mod(x * x) !== square || (x === 0n && sign === 1n)) return null;
  if ((x & 1n) !== sign) x = P - x;
  return [x, y, 1n, mod(x * y)];
}

// Complete on this curve: it also doubles, and holds for points of small order.
function addPoints([x1, y1, z1, t1], [x2, y2, z2, t2]) {
  const a = mod((y1 - x1) * (y2 - x2));
  const b = mod((y1 + x1) * (y2 + x2));
  const c = mod(2n * D * t1 * t2);
  const d = mod(2n * z1 * z2);
  const [e, f, g, h] = [b - a, d - c, d + c, b + a];
  return [mod(e * f), mod(g * h), mod(f * g), mod(e * h)];
}

function multiply(scalar, point) {
  let sum = IDENTITY;
  for (; scalar; scalar >>= 1n, point = addPoints(point, point)) if (scalar & 1n) sum = addPoints(sum, point);
  return sum;
}

const samePoint = ([x1, y1, z1], [x2, y2, z2]) => mod(x1 * z2 - x2 * z1) === 0n && mod(y1 * z2 - y2 * z1) === 0n;
const isIdentity = (point) => samePoint(point, IDENTITY);

export function signatureHolds(publicKey, message, signature) {
  if (publicKey.length !== 32 || signature.length !== 64) return false;
  const encodedR = signature.subarray(0, 32);
  const A = decodeCanonical(publicKey);
  if (!A || isIdentity(A) || !isIdentity(multiply(L, A))) return false; // [K1]
  const R = decodeCanonical(encodedR);
  if (!R || isIdentity(multiply(8n, R))) return false; // [K2]
  const S = readLittleEndian(signature.subarray(32));
  if (S >= L) return false; // [K3]
  const k = readLittleEndian(sha512(concat([encodedR, publicKey, message]))) % L;
  return samePoint(multiply(S, BASE), addPoints(R, multiply(k, A))); // [K4]
}
