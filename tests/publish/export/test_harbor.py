"""What `exf export harbor` decides without running anything: instructions, leaks, skipped members and bad input."""

import dataclasses
import tomllib
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from exhibit_format.envelope.archive import read_archive
from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.trees import Entry, Tree
from exhibit_format.model.provenance import Attempt, Provenance
from exhibit_format.reader import open_archive
from exhibit_format.trust.policy import TrustPolicy
from tests.helpers.collections import CURATOR
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, TEST, small_exhibit
from tests.helpers.exports import collect, trusting
from verifier.publish.export.harbor.instruction import instruction_for, read_instructions
from verifier.publish.export.harbor.leaks import build_for_solver, find_copy_of_fix
from verifier.publish.export.harbor.task_file import task_file
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.own_container import OwnContainer

BEFORE = b"import math\n\ndef area(radius):\n    check(radius)\n    return math.pi * radius\n"
AFTER = BEFORE.replace(b"* radius", b"* radius * radius")
HIDDEN = b"from circle import area\n\ndef test_area():\n    assert area(2) > 12\n"


def opened_with(tmp_path, *, after=AFTER, **changes):
    buggy = BUGGY_FILES | {"circle.py": BEFORE}
    fixed = FIXED_FILES | {"circle.py": after, "tests/test_circle.py": HIDDEN}
    small_exhibit(tmp_path / "fix.exf", CURATOR, buggy=buggy, fixed=fixed, **changes)
    return open_archive(read_archive(tmp_path / "fix.exf"), TrustPolicy(any_signer=True), keep_files=True)


def with_message(opened, message):
    """Give the fixed commit another message. Nothing here checks its id."""
    commits = opened.contents.objects.commits
    commit = opened.predicate.source.states["fixed"].commit
    commits[commit] = commits[commit].partition(b"\n\n")[0] + b"\n\n" + message.encode()
    return opened


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("The area of a circle is too small", "claim"),
        ("Square the radius (#12)", "failures"),
        ("square the radius", "failures"),
        ("It was multiplied only once", "failures"),
        ("geometry: Square the radius (#12), as agreed", "failures"),
        ("It should be `return math.pi * radius * radius`", "failures"),
        (f"{TEST} shows the bug", "failures"),
    ],
)
def test_a_claim_that_may_tell_the_fix_is_not_shown(tmp_path, claim, source):
    opened = with_message(opened_with(tmp_path, text=claim), "Square the radius (#12)\n\nIt was multiplied\nonly once.")
    instruction = instruction_for(opened, None, commit_messages=False)
    assert instruction.source == source
    assert (claim in instruction.text) == (source == "claim")
    assert ("AssertionError" in instruction.text) == (source == "failures")
    assert TEST.partition("::")[2] not in instruction.text


def test_the_user_may_allow_commit_messages_or_write_the_account(tmp_path):
    opened = with_message(opened_with(tmp_path, text="Square the radius"), "Square the radius")
    assert "Square the radius" in instruction_for(opened, None, commit_messages=True).text
    written = instruction_for(opened, "Circles {are} small", commit_messages=True)
    assert (written.source, "Circles {are} small" in written.text, "Square" in written.text) == ("file", True, False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_instruction_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "shop-1.0.md").write_bytes("Café\r\nfails\r\n".encode(encoding))
    (tmp_path / "._shop-1.0.md").write_bytes(b"\0\5\26\7")
    assert read_instructions(tmp_path) == {"shop-1.0": "Café\nfails"}


@pytest.mark.parametrize("content", [b" \n", b"PK\3\4\24\0\0\0", b"x" * (1 << 20 | 1)], ids=["empty", "zip", "large"])
def test_an_instruction_that_is_no_text_is_refused(tmp_path, content):
    (tmp_path / "shop.md").write_bytes(content)
    with pytest.raises(UsageError, match=r"shop\.md"):
        read_instructions(tmp_path)


@pytest.mark.parametrize(
    ("after", "installed", "is_leak"),
    [
        pytest.param(AFTER, AFTER, True, id="the fixed release"),
        pytest.param(AFTER, AFTER.replace(b"\n", b"\r\n") + b"def later(): ...\n", True, id="a later release"),
        pytest.param(AFTER, BEFORE, False, id="the buggy release"),
        pytest.param(AFTER, BEFORE.replace(b"math.pi", b"3"), False, id="an earlier release"),
        pytest.param(AFTER, b"return math.pi * radius * radius\n", False, id="another project"),
        pytest.param(BEFORE.replace(b"    check(radius)\n", b""), BEFORE, False, id="before a deletion"),
        pytest.param(*[BEFORE.replace(b"    check(radius)\n", b"")] * 2, True, id="after a deletion"),
    ],
)
def test_a_dependency_that_holds_the_fix_is_found(tmp_path, after, installed, is_leak):
    copy = tmp_path / "wheels/tool/_vendor/circle.py"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(installed)
    found = find_copy_of_fix(opened_with(tmp_path, after=after), {"/wheels": tmp_path / "wheels"})
    assert found == ("/wheels/tool/_vendor/circle.py" if is_leak else None)


def test_a_build_loses_its_copies_and_lists_of_hidden_tests(tmp_path):
    opened = opened_with(tmp_path)
    objects = opened.contents.objects
    built = {
        "lib/test_circle.py": HIDDEN,
        "calc.egg-info/SOURCES.txt": b"circle.py\ntests/test_circle.py\n",
        "_version.py": b"version = '1'\n",
    }
    files = {path: Entry(0o100644, objects.add_blob(len(content), [content])) for path, content in built.items()}
    contents = dataclasses.replace(opened.contents, builds={"buggy": Tree(objects, files)})
    assert list(build_for_solver(dataclasses.replace(opened, contents=contents)).files) == ["_version.py"]


def test_a_task_has_a_trusted_time_only_if_the_exporter_trusts_the_authority(tmp_path):
    opened = opened_with(tmp_path)
    for trusted, expected in ((True, "2030-01-02T03:04:05Z"), (False, None)):
        stamp = SimpleNamespace(time=datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC), trusted=trusted)
        dated = dataclasses.replace(opened, trust=dataclasses.replace(opened.trust, timestamps=(stamp,)))
        facts = tomllib.loads(task_file(dated, "calc", "0" * 40, "claim", allow_network=False))["metadata"]
        assert facts.get("trusted_time") == expected
        assert facts["timestamps"] == [{"time": "2030-01-02T03:04:05Z", "trusted": trusted}]


def test_an_export_with_no_task_says_why_and_leaves_nothing(tmp_path):
    folder = collect(tmp_path / "set", old={})
    done = trusting("export", "harbor", folder, "-o", tmp_path / "tasks", "--after", "2999-01-01")
    assert (done.code, done.data["reason"]) == (2, "nothing-to-export")
    assert "1 too-early" in done.data["message"]
    assert not (tmp_path / "tasks").exists()


@pytest.mark.parametrize(("kind", "output"), [("harbor", "tasks"), ("swebench", "rows.jsonl")])
def test_the_finding_of_a_review_is_no_task(tmp_path, kind, output):
    """Its claim told the solver which commit to go back to, and going back earned the reward."""
    review = Provenance(agent="a", attempts=(Attempt(),), review_base="b" * 40)
    folder = collect(tmp_path / "set", finding={"provenance": review})
    done = trusting("export", kind, folder, "-o", tmp_path / output)
    assert done.data["reason"] == "nothing-to-export"
    assert "1 not-a-flip" in done.data["message"]


def test_force_replaces_no_folder_of_other_tasks(tmp_path):
    mine = tmp_path / "tasks/mine/task.toml"
    mine.parent.mkdir(parents=True)
    mine.write_text("")
    done = trusting("export", "harbor", collect(tmp_path / "set", one={}), "-o", tmp_path / "tasks", "--force")
    assert done.code == 2
    assert mine.exists()


def test_the_graders_sandbox_refuses_to_start_outside_its_image():
    with pytest.raises(CannotRun, match="only as root in the image"):
        OwnContainer(Ceilings())
