"""§4.1: signatures on which Ed25519 libraries disagree. The caller trusts each of these keys."""

import hashlib
import itertools
from collections.abc import Callable, Iterator

from nacl.bindings import crypto_scalarmult_ed25519_base_noclamp

from conformance.generator.cases import Case, case
from conformance.generator.signing import Key, grant

LEVEL = 1

_P = 2**255 - 19
_L = 2**252 + 27742317777372353535851937790883648493
_SIGN_BIT = 1 << 255
_SECRET = 12345


def _bytes(number: int) -> bytes:
    return number.to_bytes(32, "little")


def _times_base(scalar: int) -> bytes:
    return crypto_scalarmult_ed25519_base_noclamp(_bytes(scalar))


def _plus_order_two(point: bytes) -> bytes:
    """Adding (0, -1) negates both coordinates."""
    number = int.from_bytes(point, "little")
    return _bytes(_P - number % _SIGN_BIT | ~number & _SIGN_BIT)


def _key(public: bytes, secret: int, nonce: Callable[[int], tuple[int, bytes]], excess: int = 0) -> Key:
    """Signs with the first nonce that makes `k` even, so that a part of order two in the key drops out."""

    def sign(message: bytes) -> bytes:
        for attempt in itertools.count(1):
            r, point = nonce(attempt)
            k = int.from_bytes(hashlib.sha512(point + public + message).digest(), "little") % _L
            if k % 2 == 0 or r == 0:
                break
        return point + _bytes((r + k * secret) % _L + excess)

    return Key(public, sign)


def cases() -> Iterator[Case]:
    def usual(r: int) -> tuple[int, bytes]:
        return r, _times_base(r)

    good = _times_base(_SECRET)
    for name, rules, answer, signer in (
        ("any-nonce", "K1 K2 K3 K4", "ok", _key(good, _SECRET, usual)),
        ("key-is-identity", "K1", "bad-signature", _key(_bytes(1), 0, usual)),
        ("key-not-canonical", "K1", "bad-signature", _key(_bytes(_P + 1), 0, usual)),
        ("key-of-order-two", "K1", "bad-signature", _key(_bytes(_P - 1), 0, usual)),
        ("key-of-mixed-order", "K1", "bad-signature", _key(_plus_order_two(good), _SECRET, usual)),
        ("key-off-the-curve", "K1", "bad-signature", _key(_bytes(2), 0, usual)),
        ("r-is-identity", "K2", "bad-signature", _key(good, _SECRET, lambda _: (0, _bytes(1)))),
        ("r-not-canonical", "K2", "bad-signature", _key(good, _SECRET, lambda _: (0, _bytes(_P + 1)))),
        ("r-with-negative-zero", "K2", "bad-signature", _key(good, _SECRET, lambda _: (0, _bytes(1 | _SIGN_BIT)))),
        ("s-not-reduced", "K3", "bad-signature", _key(good, _SECRET, usual, excess=_L)),
        ("needs-cofactor", "K4", "bad-signature", _key(good, _SECRET, lambda r: (r, _plus_order_two(_times_base(r))))),
    ):
        yield case(name, rules, answer, signer=signer, trust=grant(signer, "author"))
