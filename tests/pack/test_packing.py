"""What `exf pack` reads and writes, and what it leaves alone."""

import gc
import getpass
import io
import os
import shlex
import socket
import weakref
import zipfile

import pytest
import zstandard
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from exhibit_format import writer
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.errors import UsageError
from exhibit_format.git.packs import write_pack
from exhibit_format.reader import open_archive
from tests.helpers.cli import BUGGY, FIXED, TEST
from tests.helpers.exhibits import payload_of
from tests.helpers.repos import commit_all, git, write_files
from verifier.pack.packing import Output, pack
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context

IT = "tests/test_shop.py::test_it"


def snapshot(folder):
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def expanded(exhibit) -> bytes:
    """The statement and every blob that is not a wheel, decoded."""
    with zipfile.ZipFile(exhibit) as archive:
        members = [archive.read(name) for name in archive.namelist()]
    packs = [member for member in members if member.startswith(zstandard.FRAME_HEADER)]
    readers = (zstandard.ZstdDecompressor().stream_reader(io.BytesIO(each)) for each in packs)
    return b"\n".join([payload_of(members[0]), *(reader.read() for reader in readers)])


def test_a_bare_first_pack_makes_a_key_and_an_exhibit_that_a_stranger_verifies(exf, new_user, repo_of):
    repo = repo_of(BUGGY, FIXED)
    done = exf("pack", cwd=repo)
    assert done.code == 0, done
    assert done.stdout.startswith("VERIFIED")
    assert IT in done.stdout and "KeyError" in done.stdout and "5 of 5 runs" in done.stdout
    assert f"made your signing key, {exf.home / 'key'}" in done.stderr
    assert (exf.home / "key").stat().st_mode & 0o077 == 0

    program, *command = shlex.split(done.stdout.splitlines()[-1].split(maxsplit=1)[1])
    assert (program, command[1]) == ("exf", f"fix-{git(repo, 'rev-parse', 'HEAD')[:7]}.exf")
    verified = new_user("stranger")(*command, "--reruns", 1, "--json", cwd=repo)
    assert verified.result == (0, "ok", None)
    assert verified.data["states"]["buggy"]["commit"] == git(repo, "rev-parse", "HEAD~")


def test_nothing_of_the_author_reaches_the_exhibit_and_the_repository_is_untouched(exf, repo_of, tmp_path):
    nosy = "import os\n" + TEST.replace("    assert", "    print(os.environ, os.listdir(), os.uname())\n    assert")
    repo = repo_of(BUGGY | {".gitignore": "*.secret\n"}, FIXED | {"tests/test_shop.py": nosy})
    git(repo, "remote", "add", "origin", "https://someone:remote-password@example.org/shop.git")
    write_files(repo, {"mine.secret": "ignored-content", "shop.py": FIXED["shop.py"] + "# uncommitted-content\n"})
    before = snapshot(repo)

    shell = {"API_TOKEN": "shell-token", "USER": "login-of-the-author", "LOGNAME": "login-of-the-author"}
    done = exf.pack(repo, "--worktree", "--buggy", "HEAD~", env=shell)
    assert done.result == (0, "ok", None)
    assert snapshot(repo) == before

    contents = expanded(repo.with_suffix(".exf"))
    assert b"PYTHONHASHSEED" in contents and b"uncommitted-content" in contents  # so logs and sources were searched
    key_lines = (exf.home / "key").read_text().splitlines()[3:-1]
    private = [*shell.values(), "API_TOKEN", "ignored-content", "mine.secret", "remote-password", *key_lines]
    private += [str(tmp_path.parent), f"nodename={socket.gethostname()!r}", f"pytest-of-{getpass.getuser()}"]
    assert [text for text in private if len(text) > 8 and text.encode() in contents] == []


def test_the_output_is_replaced_only_when_asked_and_only_by_a_whole_exhibit(exf, repo_of):
    repo = repo_of(BUGGY, FIXED)
    out = write_files(repo.parent, {"shop.exf": "precious"}) / "shop.exf"
    refused = exf("pack", "--repo", repo, "-o", out, "--json")
    assert refused.result == (2, "usage", "output-exists")
    assert "--force" in refused.stderr
    assert exf.pack(repo, "--expect", "ValueError").result == (1, "not-proven", "wrong-failure")
    assert out.read_text() == "precious"

    assert exf.pack(repo).code == 0
    assert zipfile.is_zipfile(out)
    assert sorted(os.listdir(repo.parent)) == ["shop", "shop.exf"]


def test_an_interruption_while_signing_leaves_no_file(repo_of, cache, tmp_path):
    class Impatient:
        public_key = PrivateKey.generate().public_key

        def sign(self, message):
            raise KeyboardInterrupt

    request = PackRequest(repo=str(repo_of(BUGGY, FIXED)), reruns=1)
    with pytest.raises(KeyboardInterrupt):
        pack(request, Output(path=tmp_path / "shop.exf"), Impatient(), Context(cache=cache))
    assert os.listdir(tmp_path) == ["shop"]


def test_the_packed_trees_are_freed_before_the_file_is_opened(repo_of, cache, tmp_path, monkeypatch):
    written = []
    held_at_opening = []

    def noting_store(objects, path):
        written.append(weakref.ref(objects))
        return write_pack(objects, path)

    def noting_what_is_held(*arguments, **options):
        gc.collect()
        held_at_opening.extend(store() is not None for store in written)
        return open_archive(*arguments, **options)

    monkeypatch.setattr(writer, "write_pack", noting_store)
    monkeypatch.setattr(writer, "open_archive", noting_what_is_held)
    request = PackRequest(repo=str(repo_of(BUGGY, FIXED)), reruns=1)
    packed = pack(request, Output(path=tmp_path / "shop.exf"), PrivateKey.generate(), Context(cache=cache))
    assert held_at_opening == [False, False]  # the source, and the evidence
    assert packed.proof.case.sides.changed == {"shop.py"}


@pytest.mark.parametrize("passphrase", [None, b"guessable"])
def test_a_committed_signing_key_is_not_packed(repo_of, cache, tmp_path, passphrase):
    key = PrivateKey.generate()
    request = PackRequest(repo=str(repo_of(BUGGY, FIXED | {"deploy/id": key.to_file_bytes(passphrase)})))
    with pytest.raises(UsageError) as refusal:
        pack(request, Output(path=tmp_path / "shop.exf"), key, Context(cache=cache))
    assert refusal.value.reason == "key-in-source"


def test_base_packs_a_branch_whose_test_came_first(exf, repo_of):
    repo = repo_of(BUGGY, {"tests/test_shop.py": TEST}, {"shop.py": FIXED["shop.py"]}, {"README": "Shop\n"})
    git(repo, "branch", "trunk", "HEAD~3")
    assert "--base" in exf.pack(repo).stderr
    done = exf.pack(repo, "--base", "trunk")
    assert (done.data["verdict"], done.data["tests"]) == ("VERIFIED", [IT])
    assert done.data["states"]["buggy"]["commit"] == git(repo, "rev-parse", "trunk")


def test_an_uncommitted_fix_is_pointed_out_and_worktree_packs_it(exf, repo_of):
    repo = write_files(repo_of({"README": "Shop\n"}, BUGGY), FIXED)
    overlooked = exf.pack(repo)
    assert overlooked.code == 2
    assert "--worktree" in overlooked.stderr
    done = exf.pack(repo, "--worktree")
    assert (done.data["verdict"], done.data["tests"]) == ("VERIFIED", [IT])
    assert done.data["states"]["fixed"]["commit"] is None


def test_a_bug_with_no_fix_is_partial(exf, repo_of):
    repo = repo_of(BUGGY | {"tests/test_shop.py": TEST})
    done = exf.pack(repo, "--buggy", "HEAD", "--test", IT, "--expect", "LookupError")
    assert (done.code, done.data["verdict"], list(done.data["states"])) == (0, "PARTIAL", ["buggy"])
    assert exf("verify", repo.with_suffix(".exf"), "--no-replay").code == 1
    assert exf("verify", repo.with_suffix(".exf"), "--no-replay", "--accept", "partial").code == 0


@pytest.mark.parametrize(
    ("options", "reason", "said"),
    [
        (["--fixed", "nowhere"], "missing-revision", "'nowhere' names no commit"),
        (["--test", "tests/test_shp.py"], "missing-test", "did you mean tests/test_shop.py?"),
        (["--test", "linked/test_shop.py"], "missing-test", "tests/test_shop.py"),
        (["--test", "linked"], "missing-test", "link"),
        (["--buggy", "HEAD", "--test", IT], "bad-option", "--expect"),
        (["--env", "TOKEN"], "bad-option", "NAME=VALUE"),
        (["--key", "ecdsa"], "wrong-key-type", "Ed25519"),
        (["-o", "nowhere/shop.exf"], "cannot-write", "nowhere"),
    ],
)
def test_bad_input_gets_one_line_and_perhaps_a_hint(exf, repo_of, options, reason, said):
    repo = repo_of(BUGGY, FIXED)
    (repo / "linked").symlink_to("tests")
    git(repo, "reset", "--soft", "HEAD~")
    commit_all(repo)
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
    (exf.home / "ecdsa").write_bytes(ec.generate_private_key(ec.SECP256R1()).private_bytes(*form))

    done = exf("pack", "--repo", repo, *options)
    assert (done.code, done.stdout) == (2, ""), done
    complaint = done.stderr[done.stderr.index(f"exf: usage ({reason}): ") :].splitlines()
    assert said in "\n".join(complaint)
    assert all(line.startswith("exf: hint: ") for line in complaint[1:])
    assert not list(exf.home.glob("*.exf"))
