"""Asking a time-stamping authority for a token, by RFC 3161 over HTTP."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import requests
import urllib3
from asn1crypto import tsp
from rfc3161_client import (
    HashAlgorithm,
    PKIStatus,
    TimestampRequestBuilder,
    decode_timestamp_response,
)

from exhibit_format.errors import CannotRun, Untrusted, UsageError
from exhibit_format.limits import KIB
from exhibit_format.trust.tokens import MALFORMED, Token, is_trusted, read_token
from exhibit_format.version import PRODUCER
from verifier.publish.mirror.places import is_loopback, origin_of
from verifier.support.credentials import redact
from verifier.support.downloading import read_within, retrying_session

_TIMEOUT_SECONDS = 30
_MAX_RESPONSE_BYTES = 128 * KIB  # in base64, this still fits in a statement
_CHECK_ADDRESS = "check that --tsa is the address of an RFC 3161 service"
_TRY_ANOTHER = "try another authority"


class Authority:
    """A time-stamping service. With `roots`, it is refused unless its tokens chain to one of them.

    Plain HTTP will do, as most authorities use it: the request holds only a digest, and the answer is signed.
    """

    def __init__(self, url: str, roots: Sequence[bytes] = ()) -> None:
        if not origin_of(url):
            raise UsageError("bad-option", "--tsa is not an http or https address")
        self.name = redact(url)
        self._url = url
        self._roots = roots
        self._session = retrying_session(repeat_posts=True)  # a second token does no harm
        self._session.trust_env = not is_loopback(url)
        self._session.headers["User-Agent"] = PRODUCER.replace(" ", "/")

    def close(self) -> None:
        self._session.close()

    def date(self, message: bytes) -> Token:
        """Return a fresh token for the message's SHA-256."""
        request = TimestampRequestBuilder(message, HashAlgorithm.SHA256).build()
        response = _with_sorted_certificates(self._post(request.as_bytes()))
        self._check_granted(response)
        token = read_token(response)
        if not token or token.imprint != hashlib.sha256(message).digest():
            raise CannotRun("bad-reply", f"{self.name} gave no token for the digest that was sent", _TRY_ANOTHER)
        if token.response.tst_info.nonce != request.nonce:
            raise CannotRun("bad-reply", f"{self.name} answered with the token of another request", _TRY_ANOTHER)
        if not token.has_certificates:
            raise CannotRun("bad-reply", f"{self.name} left its certificate out of the token", _TRY_ANOTHER)
        if not token.has_strong_hash:
            raise CannotRun("bad-reply", f"{self.name} signs with a hash weaker than SHA-256", _TRY_ANOTHER)
        if self._roots and not is_trusted(token, self._roots):
            message_text = f"the token from {self.name} is not signed under any --tsa-root, so it was not added"
            raise Untrusted("unknown-authority", message_text, "name this authority's root, and its intermediates")
        return token

    def _post(self, request: bytes) -> bytes:
        """Return the body of the authority's answer."""
        headers = {"Content-Type": "application/timestamp-query", "Accept": "application/timestamp-reply"}
        try:
            with self._session.post(
                self._url, request, headers=headers, timeout=_TIMEOUT_SECONDS, stream=True, allow_redirects=False
            ) as reply:
                if reply.status_code not in (200, 201):
                    raise CannotRun("tsa-unavailable", f"{self.name} answered {reply.status_code}", _CHECK_ADDRESS)
                body = read_within(reply, _MAX_RESPONSE_BYTES)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            # Their text can hold the address with its password, so only their kind is told.
            message = f"the request to {self.name} failed ({type(error).__name__})"
            raise CannotRun("tsa-unavailable", message, _CHECK_ADDRESS) from None
        if body is None:
            raise CannotRun("bad-reply", f"the answer of {self.name} is too large to be a token", _CHECK_ADDRESS)
        return body

    def _check_granted(self, der: bytes) -> None:
        """Raise CannotRun unless the bytes are a response that grants the request."""
        try:
            response = decode_timestamp_response(der)
        except MALFORMED:
            message = f"the answer of {self.name} is not a time-stamp response that exf can read"
            raise CannotRun("bad-reply", message, _CHECK_ADDRESS) from None
        if response.status != PKIStatus.GRANTED:
            said = " ".join(response.status_string)[:200] or f"status {response.status}"
            raise CannotRun("tsa-unavailable", f"{self.name} did not grant the request: {said}", _TRY_ANOTHER)


def _with_sorted_certificates(response: bytes) -> bytes:
    """Return the response with its certificates in the order that DER demands. No signature covers that order.

    OpenSSL writes them in the order of their chain, which rfc3161-client refuses to parse.
    """
    with suppress(*MALFORMED):  # the caller says what is wrong with it
        certificates = tsp.TimeStampResp.load(response)["time_stamp_token"]["content"]["certificates"]
        encoded = [certificate.dump() for certificate in certificates]
        return response.replace(b"".join(encoded), b"".join(sorted(encoded)), 1)
    return response
