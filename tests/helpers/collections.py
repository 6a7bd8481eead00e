"""Short forms for checking a collection, and collections that no writer of ours would make."""

import hashlib
import json

from exhibit_format.envelope import dsse
from exhibit_format.trust.policy import TrustPolicy
from tests.helpers.cli import Done, call
from tests.helpers.exhibits import CREATED, key, payload_of
from verifier.collection import open_collection

CURATOR = key("curator")
TRUST = ("--signer", CURATOR.public_key.fingerprint)


def verify(folder, *options) -> Done:
    return call("verify", folder, "--no-replay", "--json", *TRUST, *options)


def outcome(done):
    return done.code, done.lines[-1]["reason"]


def opened(folder):
    return open_collection(folder, TrustPolicy.of([CURATOR.public_key]), CREATED)


def names(folder):
    return [member.name for member in opened(folder).members]


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def resign(folder, *, lines=None, signer=CURATOR, statement=None, **predicate):
    """Replace the index, and the list too if `lines` are given."""
    index = json.loads(payload_of((folder / "index.dsse.json").read_bytes()))
    if lines is not None:
        (folder / "members.txt").write_bytes(b"".join(lines))
        index["subject"][0]["digest"]["sha256"] = hashlib.sha256(b"".join(lines)).hexdigest()
        index["predicate"]["count"] = len(lines)
    index["predicate"] |= predicate
    (folder / "index.dsse.json").write_bytes(dsse.seal(json.dumps(index | (statement or {})).encode(), signer))


def lines_of(folder):
    return (folder / "members.txt").read_bytes().splitlines(keepends=True)
