"""Faults that other signing tools have had, each tried on exf. A test's docstring links to the report."""

import hashlib
import itertools
import os
import shutil
import subprocess
import sys
import unicodedata

import pytest

from exhibit_format import Rejected, TrustPolicy
from exhibit_format.envelope.archive import read_archive
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.trees import FILE, SYMLINK, Entry, read_tree, write_tree
from exhibit_format.reader import open_archive
from tests.helpers.cli import BUGGY, FIXED, call
from tests.helpers.exhibits import FIXED_FILES, attach, cosign, key, members_of, resign, small_exhibit, write_members
from tests.helpers.repos import commit_all, git, make_repo
from tests.helpers.trust import OK, ask, check, line, untrusted
from verifier.support.files import FolderWriter

AUTHOR = ("--signer", line("author"))

# Ends the process at any use of a socket that could reach a network, whoever catches exceptions.
WITHOUT_A_NETWORK = """
import os, socket, sys

def watch(event, args):
    if event.startswith("socket.get") or (event == "socket.__new__" and args[1] in (socket.AF_INET, socket.AF_INET6)):
        os._exit(99)

sys.addaudithook(watch)
from verifier.cli.main import main
main()
"""


@pytest.fixture
def exhibit(tmp_path):
    small_exhibit(path := tmp_path / "small.exf", key("author"))
    return path


def opened(path):
    return open_archive(read_archive(path), TrustPolicy(any_signer=True), keep_files=True)


def test_a_key_in_the_file_gives_no_trust(exhibit):
    """https://github.com/sigstore/sigstore-python/issues/155"""

    def forge(statement):
        statement["predicate"]["author"] = line("forger")
        statement["predicate"]["claim"]["text"] = "something else"

    resign(exhibit, key("forger"), forge)
    assert check(exhibit) == check(exhibit, *AUTHOR) == untrusted("unknown-signer")
    answers = [row.split()[:2] for row in call("verify", exhibit).stdout.splitlines() if "?" in row]
    assert answers == [["Intact?", "so"], ["Trusted?", "no"], ["Runnable?", "not"], ["Proven?", "not"]]


def test_verifying_with_an_empty_home_tries_no_network(packed, new_user):
    """https://github.com/sigstore/cosign/issues/4454"""
    user = new_user("stranger")
    (user.home / "cache").unlink()
    argv = [sys.executable, "-c", WITHOUT_A_NETWORK, "verify", packed.file, "--signer", packed.signer, "--reruns", "1"]
    done = subprocess.run(argv, env=user.environment(HOME=str(user.home)), capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[:1]) == (0, ["VERIFIED"]), done.stderr


def test_one_key_counts_once_and_the_authors_not_at_all(exhibit, tmp_path):
    """https://github.com/php-tuf/php-tuf/issues/154"""
    (signers := tmp_path / "signers").write_text(f"one {line('w')}\ntwo {line('w')}\nauthor {line('author')}\n")
    for signer, day in itertools.product(("w", "author"), ("01", "02")):
        cosign(exhibit, key(signer), created=f"2025-01-{day}T00:00:00Z")
    assert check(exhibit, "--trust", signers, "--min-witnesses", 2) == untrusted("too-few-witnesses")
    assert check(exhibit, "--trust", signers, "--min-witnesses", 1) == OK


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_one_key_that_does_not_match_ends_no_check(exhibit, order):
    """https://github.com/in-toto/go-witness/pull/6"""
    good = cosign(exhibit, key("b"))
    for junk in (good.replace(line("b").encode(), line("a").encode()), *(b"%d" % number for number in range(8))):
        attach(exhibit, junk)
    witnesses = [word for name in order for word in ("--witness", line(name))]
    authors = [word for name in order for word in ("--signer", line("author" if name == "b" else name))]
    assert check(exhibit, *authors, *witnesses, "--min-witnesses", 1) == OK


def test_no_secret_reaches_the_tests_or_the_exhibit(exf, tmp_path):
    """https://github.com/in-toto/go-witness/issues/275"""
    secret, private = "dummy-4f1c9a77", key("ci").to_file_bytes().decode()
    telling = f"import os\nprint('seen:', dict(os.environ), os.path.exists({str(exf.public_key.with_suffix(''))!r}))\n"
    test = FIXED["tests/test_shop.py"].replace("test_it():\n", f"test_it():\n    exec({telling!r})\n")
    make_repo(repo := tmp_path / "repo", BUGGY, FIXED | {"tests/test_shop.py": test})
    git(repo, "remote", "add", "origin", f"https://user:{secret}@example.org/shop.git")
    done = exf.pack(repo, env={"ODDLY_NAMED": secret, "EXF_KEY": private, "EXF_KEY_PASSPHRASE": secret})
    assert (done.result, done.data["signer"]) == (OK, key("ci").public_key.fingerprint)
    exhibit = opened(repo.with_suffix(".exf"))
    trees = (exhibit.contents.evidence, *exhibit.contents.states.values(), *exhibit.contents.builds.values())
    parts = [tree.read(path) for tree in trees for path in tree.files]
    everything = b"".join([exhibit.archive.signed.payload, (done.stdout + done.stderr).encode(), *parts])
    assert b"seen: {" in everything and b"} False" in everything
    assert secret.encode() not in everything and private.splitlines()[3].encode() not in everything


def test_an_added_removed_or_changed_member_is_named(exhibit):
    """https://github.com/sigstore/model-transparency/issues/374"""
    envelope, blobs, _ = members_of(exhibit)
    source, extra = opened(exhibit).predicate.source.pack, hashlib.sha256(b"extra").hexdigest()
    for changed, name, reason in (
        (blobs | {extra: b"extra"}, extra, "unsigned-member"),
        ({digest: data for digest, data in blobs.items() if digest != source}, source, "missing-member"),
        (blobs | {source: blobs[source][::-1]}, source, "digest-mismatch"),
    ):
        write_members(exhibit, envelope, changed, {})
        done = ask("verify", exhibit, *AUTHOR)
        assert (done.result, name in done.data["message"]) == ((3, "rejected", reason), True)


def test_a_signed_path_cannot_leave_its_folder(exhibit, tmp_path):
    """https://github.com/sigstore/model-transparency/pull/647"""
    objects = ObjectStore()
    inner = write_tree(objects, {"x": Entry(FILE, objects.add("blob", b"escaped"))})
    tree = objects.add("tree", b"40000 ..\0" + bytes.fromhex(inner))
    pack = write_pack(objects, tmp_path / "pack")
    old = opened(exhibit).predicate.evidence.pack

    def replace_evidence(statement):
        predicate = statement["predicate"]
        predicate["evidence"] = {"pack": pack.blob.sha256, "tree": tree}
        [pin] = [each for each in predicate["blobs"] if each["sha256"] == old]
        pin.update({name: getattr(pack.blob, name) for name in pin})
        predicate["blobs"].sort(key=lambda each: each["sha256"])

    resign(exhibit, key("author"), replace_evidence)
    envelope, blobs, _ = members_of(exhibit)
    del blobs[old]
    write_members(exhibit, envelope, blobs | {pack.blob.sha256: b"".join(pack.chunks())}, {})
    (scratch := tmp_path / "scratch").mkdir()
    assert ask("unpack", exhibit, scratch / "out", *AUTHOR).result == (3, "rejected", "unsafe-path")
    assert not list(scratch.iterdir())


def test_links_are_signed_as_text_and_never_followed(exf, tmp_path):
    """https://github.com/sigstore/model-transparency/issues/666"""
    (outside := tmp_path / "outside").mkdir()
    (outside / "private").write_text("not for the exhibit")
    links = {"inner": "shop.py", "outward": str(outside), "loop": "loop"}
    make_repo(repo := tmp_path / "repo", BUGGY, FIXED)
    for name, target in links.items():
        (repo / name).symlink_to(target)
    commit_all(repo)
    assert exf.pack(repo, "--buggy", "HEAD~2", "--fixed", repo).result == OK
    fixed = opened(repo.with_suffix(".exf")).contents.states["fixed"]
    assert fixed.files.keys() == {*FIXED, *links}
    (written := tmp_path / "written").mkdir()
    (writer := FolderWriter(written)).tree(fixed)
    assert {name: os.readlink(written / name) for name in links} == links
    assert {fixed.files[name].mode for name in links} == {SYMLINK}
    with pytest.raises(Rejected, match="path-collision"):
        writer.file("outward/planted", [b""])
    assert os.listdir(outside) == ["private"]


def test_names_stay_exactly_as_they_were(tmp_path):
    """https://github.com/LibraryOfCongress/bagit-python/issues/51"""
    names = [unicodedata.normalize(form, "café.txt") for form in ("NFC", "NFD")] + ["a%0Ab.txt", "a\nb.txt"]
    files = {name: ascii(name).encode() for name in names}
    small_exhibit(
        first := tmp_path / "first.exf", key("author"), buggy=files | {"calc.py": b""}, fixed=files | FIXED_FILES
    )
    copy = shutil.copy(first, tmp_path / unicodedata.normalize("NFD", "copié%0A.exf"))
    assert ask("unpack", copy, out := tmp_path / "out", *AUTHOR).result == OK
    assert {name: (out / name).read_bytes() for name in names} == files


def test_a_name_that_the_file_system_takes_for_another_overwrites_nothing(tmp_path):
    """The same report. A hard link gives two spellings one file, as a normalising file system does."""
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    (tmp_path / composed).write_bytes(b"first")
    os.link(tmp_path / composed, tmp_path / decomposed)
    objects = ObjectStore()
    tree = read_tree(objects, write_tree(objects, {decomposed: Entry(FILE, objects.add("blob", b"second"))}))
    with pytest.raises(Rejected, match="path-collision"):
        FolderWriter(tmp_path).tree(tree)
    assert (tmp_path / composed).read_bytes() == b"first"
