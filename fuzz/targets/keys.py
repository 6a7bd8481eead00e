"""Targets for the files that hold keys, and for those that say which keys to trust."""

import base64
from contextlib import suppress
from dataclasses import replace

from exhibit_format.envelope import key_files
from exhibit_format.errors import UsageError
from exhibit_format.trust import allowed_signers
from fuzz.mutate import mutate_text
from fuzz.seeds import formats as seeds
from fuzz.target import Submission, Target


def trust_file(data: bytes) -> None:
    with suppress(UsageError):
        allowed_signers.read_revoked(data)
    for signer in allowed_signers.read_allowed_signers(data).values():
        line = replace(signer, name="name").line
        assert allowed_signers.read_allowed_signers(line.encode()) == {1: replace(signer, name="name")}


def key_file(data: bytes) -> None:
    label = b"PRIVATE KEY" if data[:1] == b"\1" else b"OPENSSH PRIVATE KEY"
    armoured = b"-----BEGIN %s-----\n%s-----END %s-----\n" % (label, base64.encodebytes(data[1:]), label)
    key_files.public_half(armoured)
    assert len(key_files.read_seed(armoured, None)) == 32


def _under_trust_file(data: bytes) -> Submission:
    """Return the plain exhibit under this trust file, unless a reader is free to take the file for another encoding."""
    if b"\0" in data or data.decode(errors="replace").encode() != data:
        raise UsageError("bad-input", "the file is not plain UTF-8")
    return Submission(seeds.PLAIN_EXHIBIT, trust=data)


TARGETS = {
    "trust-file": Target(trust_file, seeds.trust_files, 100_000, mutate_text, _under_trust_file),
    "key-file": Target(key_file, seeds.key_files, 50_000),
}
