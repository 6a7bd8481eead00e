import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from exhibit_format.errors import ExhibitError
from tests.helpers.cli import User, call
from tests.helpers.collections import CURATOR, TRUST, files_of, names, opened, outcome, verify
from tests.helpers.exhibits import cosign, key, small_draft
from verifier.collection import add_draft, add_to_collection, own_members

pytestmark = pytest.mark.usefixtures("own_key")


def collect(*args):
    return call("collect", *args, "--json")


def test_a_real_exhibit_goes_in_is_witnessed_and_comes_out(packed, tmp_path, new_user):
    folder, trust = tmp_path / "fixes", ("--signer", packed.signer)
    assert collect(folder, packed.file, "--key", packed.key, "--title", "Fixes").code == 0
    witness = new_user("witness")
    counted = ("--witness", witness.public_key, "--min-witnesses", 1)
    done = witness("witness", folder, *trust, "--reruns", 1, "--json")
    assert (done.code, done.lines[0]["replay"], done.lines[1]["title"]) == (0, "reproduced", "Fixes")
    assert call("extract", folder, "repo", *trust, "-o", out := tmp_path / "out.exf").code == 0
    assert call("verify", out, *trust, *counted, "--no-replay").code == 0
    assert out.stat().st_size > packed.file.stat().st_size
    [member] = (folder / "members").iterdir()
    assert member.stat().st_size < 100_000
    alone = User(tmp_path / "empty-cache")("verify", member, *trust, "--reruns", 1, "--json")
    assert (alone.code, alone.data["replay"]) == (0, "reproduced")


def test_extracting_gives_back_the_very_file(folder, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    monkeypatch.chdir(out)
    member = opened(folder).find("b")
    assert call("extract", folder, member.id[:8]).code == 0
    assert (out / "b.exf").read_bytes() == (tmp_path / "b.exf").read_bytes()
    assert outcome(call("extract", folder, "b", "--json")) == (2, "output-exists")
    assert outcome(call("extract", folder, "b", "--json", "--force")) == (0, None)
    assert outcome(call("extract", folder, "b", "--json", "--force", "-o", member.path)) == (2, "cannot-write")
    assert outcome(call("extract", folder, "nobody", "--json")) == (2, "unknown-member")


def test_adding_neither_reads_nor_rewrites_the_others(folder, make):
    paths = [member.path for member in opened(folder).members]
    paths[0].write_bytes(b"this would stop whoever read it")
    paths += (folder / "blobs").iterdir()
    before = [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths]
    assert collect(folder, make("d")).data["count"] == 4
    assert [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths] == before


def test_adding_again_only_merges_attestations(folder, tmp_path):
    before, again = opened(folder), shutil.copy(tmp_path / "a.exf", tmp_path / "renamed.exf")
    cosign(before.find("a").path, key("first"))
    cosign(again, key("second"))
    for merged in (1, 0):
        data = collect(folder, again).data
        assert (data["added"], data["attestations"], data["index_id"]) == ([], merged, before.index_id)
    assert len(verify(folder).lines[0]["witnesses"]) == 2


def test_adding_again_repairs(folder, tmp_path):
    for path in (opened(folder).find("a").path, *(folder / "blobs").iterdir()):
        path.write_bytes(b"damaged")
    assert collect(folder, tmp_path / "a.exf").code == verify(folder).code == 0


def test_names_come_from_files_and_stay_unique(folder, make, tmp_path):
    assert collect(folder, make("other/a"), make("-my fix é"), make("日本")).code == 0
    assert names(folder) == ["a", "b", "c", "a-2", "my-fix", None]
    assert collect(tmp_path / "merged", folder).code == verify(tmp_path / "merged").code == 0
    assert names(tmp_path / "merged") == names(folder)


@pytest.mark.parametrize(("name", "reason"), [("a", "name-taken"), ("x\ny", "bad-name"), ("", "bad-name")])
def test_a_program_gets_the_name_it_asked_for_or_an_error(folder, tmp_path, name, reason):
    with pytest.raises(ExhibitError, match=reason):
        add_draft(folder, small_draft(tmp_path), name, CURATOR)


def test_one_bad_file_adds_nothing(folder, make):
    before, foreign = files_of(folder), make("foreign", stranger := key("stranger"))
    done = collect(folder, make("d"), foreign)
    assert outcome(done) == (4, "unknown-signer") and str(foreign) in done.data["message"]
    assert files_of(folder) == before
    assert collect(folder, foreign, "--signer", stranger.public_key.fingerprint).code == 0


def test_only_a_trusted_index_is_extended(folder, make):
    heir = key("heir")
    for attempt in (lambda: own_members(folder, heir), lambda: add_to_collection(folder, [(make("d"), "d")], heir)):
        with pytest.raises(ExhibitError, match="unknown-signer"):
            attempt()
    assert call("keygen", "-o", new := folder.parent / "new").code == 0
    assert collect(folder, make("d"), "--key", new).code == 0
    assert outcome(verify(folder)) == (4, "unknown-signer")
    assert outcome(verify(folder, "--signer", f"{new}.pub")) == (0, None)


def test_a_thin_file_needs_its_blobs(folder, make, tmp_path):
    thin, new = make("thin", thin=True), tmp_path / "new"
    assert outcome(collect(new, thin)) == (5, "missing-blob")
    assert collect(new, thin, "--blobs", folder / "blobs").code == verify(new).code == 0
    assert collect(folder, thin).code == 0


def test_files_that_are_not_ours_are_left_alone(folder, make, tmp_path):
    (tmp_path / "members.txt").write_text("my club\n")
    (folder / "index.dsse.json").unlink()
    before = files_of(tmp_path)
    for place in (tmp_path, folder, tmp_path / "a.exf", tmp_path / "typo.exf"):
        assert outcome(collect(place, tmp_path / "b.exf")) == (2, "not-a-collection")
    assert files_of(tmp_path) == before


def test_writers_at_once_lose_nothing(tmp_path, make):
    folder, exhibits = tmp_path / "new", [(make(name), name) for name in "abcdef"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda exhibit: add_to_collection(folder, [exhibit], CURATOR), exhibits))
    assert (sorted(names(folder)), verify(folder).code) == (list("abcdef"), 0)


def add_and_die(folder, exhibits, flushes):
    """In a child that ends with no clean-up at that many flushes, of which there is one before each rename."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        counter = itertools.count()
        os.fsync = lambda _: next(counter) == flushes and os._exit(9)
        add_to_collection(folder, exhibits, CURATOR)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("old", ["", "abc"])
@pytest.mark.slow
def test_a_kill_at_any_moment_leaves_the_old_or_the_new(folder, make, tmp_path, old):
    exhibits, seen = [(make(name), name) for name in "de"], set()
    for flushes in itertools.count():
        copy = shutil.copytree(folder, tmp_path / str(flushes)) if old else tmp_path / str(flushes)
        code = add_and_die(copy, exhibits, flushes)
        if code != 9:
            break
        seen.add(left := "".join(member.name for member in own_members(copy, CURATOR)))
        assert not left or call("verify", copy, "--no-replay", *TRUST).code == 0
        add_to_collection(copy, exhibits, CURATOR)
        assert names(copy) == list(old + "de")
    assert (code, seen) == (0, {old, old + "de"})
