"""What is written reads back, and whatever is read has one spelling."""

import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from exhibit_format import Rejected, limits
from exhibit_format.envelope import container, dsse, strict_json
from exhibit_format.git import paths
from tests.helpers.exhibits import cosign, key, members_of
from tests.helpers.format import quick, refused

integers = st.integers(-limits.MAX_JSON_INTEGER, limits.MAX_JSON_INTEGER)
values = st.recursive(
    st.none() | st.booleans() | integers | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
folders = st.dictionaries(st.binary(min_size=32, max_size=32).map(bytes.hex), st.binary(), max_size=3)


def parse(data):
    return strict_json.parse(data, "bad-statement", "the text")


@quick
@given(values)
def test_json_reads_back(value):
    assert parse(strict_json.encode(value)) == value


@pytest.mark.parametrize(
    "text",
    [
        *(b'{"a":1,"\\u0061":1}', b"\xef\xbb\xbf{}", b'"\xff"', b'"\\ud800"', b'{"\\udc00":1}', b"{}{}", b""),
        *(b"1.0", b"1e2", b"-0", b"NaN", b"9007199254740992", b"-9007199254740992"),
        pytest.param(b"9" * 10_000, id="long number"),
        pytest.param(b"[" * 33 + b"]" * 33, id="too deep"),
        pytest.param(b"[" * 200_000, id="far too deep"),
    ],
)
def test_json_that_parsers_read_differently_is_rejected(text):
    with refused("bad-statement"):
        parse(text)


def test_json_may_be_as_deep_as_the_limit():
    assert strict_json.encode(parse(text := b"[" * 32 + b"]" * 32)) == text


@quick
@given(st.binary().map(lambda raw: raw.replace(b"\0", b"")))
def test_any_name_reads_back_through_json(raw):
    assert paths.to_bytes(parse(strict_json.encode(paths.to_text(raw)))) == raw


@pytest.mark.parametrize(
    "path", ["", "/a", "a/", "a//b", "./a", "a/..", "a/.GiT/b", "a\0", "\x0061", "\0c3\0a9", "\0E9"]
)
def test_unsafe_paths_and_second_spellings_are_rejected(path):
    with refused("unsafe-path"):
        paths.check(path)


def zipped(members):
    container.write_container(file := io.BytesIO(), [(name, [data]) for name, data in members])
    return file.getvalue()


def unzipped(data):
    file = io.BytesIO(data)
    return [(member.name, b"".join(container.chunks(file, member))) for member in container.read_members(file)]


@quick
@given(st.binary(), folders, folders, st.integers(min_value=0), st.binary(max_size=4))
def test_a_container_reads_back_and_has_one_form(envelope, blobs, attestations, where, noise):
    members = [(container.STATEMENT, envelope)]
    members += [(f"blobs/{name}", data) for name, data in sorted(blobs.items())]
    members += [(f"attestations/{name}.json", data) for name, data in sorted(attestations.items())]
    data = zipped(members)
    with zipfile.ZipFile(io.BytesIO(data)) as stock:
        assert unzipped(data) == members == [(name, stock.read(name)) for name in stock.namelist()]
    changed = data[: where % len(data)] + noise + data[where % len(data) + len(noise) :]
    with suppress(Rejected):
        assert zipped(unzipped(changed)) == changed


@quick
@given(st.binary())
def test_an_envelope_reads_back(payload):
    assert dsse.unseal(dsse.seal(payload, key("a"))) == dsse.Signed(key("a").public_key, payload)


def test_the_dsse_check_value():
    signed = dsse.signed_bytes("http://example.com/HelloWorld", b"hello world")
    assert signed == b"DSSEv1 29 http://example.com/HelloWorld 11 hello world"


def test_securesystemslib_verifies_our_envelopes(exhibit, author):
    witness = key("witness")
    for signer, data in ((author, members_of(exhibit)[0]), (witness, cosign(exhibit, witness))):
        keyid, envelope = signer.public_key.openssh, Envelope.from_dict(json.loads(data))
        right, wrong = (
            SSlibKey(keyid, "ed25519", "ed25519", {"public": each.public_key.raw.hex()}) for each in (signer, key("b"))
        )
        assert envelope.verify([right], 1) == {keyid: right}
        with pytest.raises(VerificationError):
            envelope.verify([wrong], 1)
