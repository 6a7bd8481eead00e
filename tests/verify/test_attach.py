"""Adding attestations to a file."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import Struct

from exhibit_format import CannotRun, TrustPolicy, limits
from exhibit_format.envelope import in_toto
from exhibit_format.envelope.archive import read_archive
from exhibit_format.trust.attestations import WITNESS_TYPE, about
from tests.helpers.exhibits import attach, cosign, key, members_of, small_exhibit, write_members
from tests.helpers.trust import OK, ask, check, key_file, line
from verifier.verify.attach import add_attestations


class Review(Struct):
    text: str = "looks right"


def word_of(exhibit, name, **changes):
    """An attestation that is not in the exhibit yet."""
    return cosign(shutil.copy(exhibit, exhibit.with_name("copy.exf")), key(name), **changes)


def statement(exhibit_id, name, kind="urn:example:review:v1"):
    return in_toto.sign_statement(kind, about(exhibit_id), Review(), key(name))


def held(exhibit):
    return set(members_of(exhibit)[2].values())


def fill(exhibit, make):
    envelope, blobs, old = members_of(exhibit)
    more = {hashlib.sha256(data).hexdigest(): data for data in map(make, range(limits.MAX_ATTESTATIONS - len(old)))}
    write_members(exhibit, envelope, blobs, old | more)


def test_all_else_is_kept(exhibit, tmp_path):
    attach(exhibit, b"junk")
    before, new = members_of(exhibit), [word_of(exhibit, "w"), statement(read_archive(exhibit).signed.id, "reviewer")]
    exhibit.chmod(0o440)
    (link := tmp_path / "link.exf").symlink_to(exhibit.name)
    assert len(add_attestations(link, new).added) == 2
    assert (members_of(exhibit)[:2], held(exhibit)) == (before[:2], {b"junk", *new})
    assert (link.is_symlink(), exhibit.stat().st_mode & 0o777) == (True, 0o440)


def test_a_duplicate_is_dropped_however_it_was_saved(exhibit, tmp_path):
    data, path = word_of(exhibit, "w"), tmp_path / "w.json"
    path.write_bytes(data + b"\r\n")
    assert len(ask("attach", exhibit, path, path).data["added"]) == 1
    inode = exhibit.stat().st_ino
    path.write_text(json.dumps(json.loads(data), indent=2), "utf-16")
    assert ask("attach", exhibit, path).data["added"] == []
    assert (held(exhibit), exhibit.stat().st_ino) == ({data}, inode)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda _: b"junk", "bad-envelope"),
        (lambda _: statement("0" * 64, "w"), "subject-mismatch"),
        (lambda own: statement(own, "w").replace(line("w").encode(), line("x").encode()), "bad-signature"),
        (lambda own: statement(own, "w", WITNESS_TYPE), "bad-statement"),
    ],
)
def test_one_bad_attestation_and_none_is_added(exhibit, tmp_path, make, reason):
    (good := tmp_path / "good.json").write_bytes(word_of(exhibit, "w"))
    (bad := tmp_path / "bad.json").write_bytes(make(read_archive(exhibit).signed.id))
    done = ask("attach", exhibit, good, bad)
    assert (done.result, held(exhibit)) == ((3, "rejected", reason), set())
    assert "bad.json" in done.data["message"]


def test_an_exhibit_that_was_replaced_meanwhile_is_left_alone(exhibit):
    checked, data = read_archive(exhibit).signed.id, word_of(exhibit, "w")
    small_exhibit(exhibit, key("author"), text="packed again")
    with pytest.raises(CannotRun, match="file-changed"):
        add_attestations(exhibit, [data], exhibit_id=checked)
    assert not held(exhibit)


def test_witnesses_at_the_same_time_lose_nothing(exhibit):
    words = [word_of(exhibit, name) for name in "abcdefgh"]
    with ThreadPoolExecutor(len(words)) as pool:
        list(pool.map(lambda data: add_attestations(exhibit, [data]), words))
    assert held(exhibit) == set(words)
    assert not list(exhibit.parent.glob(".*"))


@pytest.mark.parametrize("filling", ["junk", "one key", "many keys"])
@pytest.mark.slow
def test_a_full_exhibit_keeps_no_witness_out(exhibit, tmp_path, filling):
    own, earlier = read_archive(exhibit).signed.id, cosign(exhibit, key("earlier"))
    makers = {
        "junk": lambda number: b"%d" % number,
        "one key": lambda number: statement(own, "stranger", f"urn:example:{number}"),
        "many keys": lambda number: statement(own, f"stranger {number}"),
    }
    fill(exhibit, makers[filling])
    known = ("--witness", line("earlier")) if filling == "many keys" else ()
    done = ask("witness", exhibit, "--any-signer", "--no-replay", "--key", key_file(tmp_path, "w"), *known)
    assert (done.result, len(held(exhibit)), earlier in held(exhibit)) == (OK, limits.MAX_ATTESTATIONS, True)
    assert key("w").public_key in {each.signer for each in read_archive(exhibit).attestations.values()}
    assert check(exhibit, "--any-signer", "--witness", line("earlier"), "--min-witnesses", 1) == OK


def test_a_trusted_key_never_loses_its_place(exhibit):
    own, data = read_archive(exhibit).signed.id, word_of(exhibit, "w")
    fill(exhibit, lambda number: statement(own, "trusted", f"urn:example:{number}"))
    with pytest.raises(CannotRun, match="too-many-attestations"):
        add_attestations(exhibit, [data], policy=TrustPolicy.of([], [key("trusted").public_key]))
