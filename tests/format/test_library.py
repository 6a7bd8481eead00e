"""The public API: what is released here has to keep working."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import exhibit_format
from exhibit_format import TrustPolicy, UsageError, build_exhibit, judge_draft, open_exhibit
from tests.helpers.exhibits import (
    BUGGY_FILES,
    FIXED_FILES,
    TEST,
    failing,
    members_of,
    run_of,
    small_draft,
    small_exhibit,
)
from tests.helpers.format import opened, refused

PUBLIC_NAMES = """
    BlobFile CannotRun CollectionRecord Contact Draft ExhibitError Failure Flip2Claim FlipClaim Host Judgement
    Missing MissingImport ObjectStore Phase PrivateKey Project PublicKey PytestRun PytestRun2 PythonEnvironment
    Records Rejected RunRecord RunRecord2 Runtime Signer State TestRecord TestRecord2 Trace Trace2 TreeRef
    TrustPolicy UnittestRun Untrusted UsageError VerifiedExhibit Wheel __version__ add_files build_exhibit judge_draft
    open_exhibit side_ids wheel_blob write_pack
"""


def test_the_public_names():
    assert exhibit_format.__all__ == PUBLIC_NAMES.split()
    assert set(exhibit_format.__all__) <= vars(exhibit_format).keys()


@pytest.mark.parametrize("hash_format", ["sha1", "sha256"])
def test_what_is_built_opens(tmp_path, author, hash_format):
    exhibit_id = small_exhibit(path := tmp_path / "a.exf", author, hash_format=hash_format)
    exhibit = open_exhibit(path, trust=TrustPolicy.of([author.public_key]))
    assert (exhibit.id, exhibit.author, exhibit.tests) == (exhibit_id, author.public_key, (TEST,))
    assert (exhibit.claim, exhibit.verdict, exhibit.reason) == ("add subtracts", "VERIFIED", None)
    assert (exhibit.rules, exhibit.waivers) == ("flip/1", ())
    for state, files in (("buggy", BUGGY_FILES), ("fixed", FIXED_FILES)):
        assert {name: exhibit.read(state, name) for name in exhibit.paths(state)} == files


@pytest.mark.parametrize(("waivers", "verdict"), [((), "VERIFIED"), (("new-name",), "QUALIFIED")])
def test_the_manual_builds_an_exhibit_by_public_names(tmp_path, monkeypatch, waivers, verdict):
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
    program = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1]
    assert set(re.findall(r"\bxf\.(\w+)", program)) <= set(exhibit_format.__all__)
    monkeypatch.chdir(tmp_path)
    exec(program.replace("reruns=1", f"reruns=1, waivers={waivers}"), {})
    exhibit = opened(tmp_path / "calc.exf")
    assert (exhibit.verdict, exhibit.rules, exhibit.waivers) == (verdict, "flip/2", waivers)


def test_a_draft_is_judged_by_its_evidence_and_not_by_its_claim(tmp_path):
    draft = small_draft(tmp_path, runs={"fixed": [run_of(failing())]}, verdict="VERIFIED", reason=None)
    judgement = judge_draft(draft)
    assert (judgement.verdict, judgement.reason) == ("UNCERTAIN", "fails-on-fixed")
    assert (judgement.side, judgement.run, judgement.test) == ("fixed", 1, TEST)


def test_a_claim_with_no_fix_is_partial(tmp_path, author):
    small_exhibit(path := tmp_path / "a.exf", author, fixed=None, expect="AssertionError")
    assert (opened(path).verdict, list(opened(path).states)) == ("PARTIAL", ["buggy"])


def test_a_thin_exhibit_keeps_its_id(exhibit, tmp_path, author):
    small_exhibit(thin := tmp_path / "thin.exf", author, thin=True)
    assert opened(thin).id == opened(exhibit).id
    assert members_of(thin)[1].keys() < members_of(exhibit)[1].keys()


def test_a_file_is_replaced_only_when_asked(exhibit, author, tmp_path_factory):
    before, draft = exhibit.read_bytes(), small_draft(tmp_path_factory.mktemp("draft"), text="another")
    with pytest.raises(FileExistsError):
        build_exhibit(draft, exhibit, signer=author)
    assert {path: path.read_bytes() for path in exhibit.parent.iterdir()} == {exhibit: before}
    build_exhibit(draft, exhibit, signer=author, overwrite=True)
    assert opened(exhibit).claim == "another"


def test_a_wrong_path_is_no_verdict_on_an_exhibit(tmp_path):
    with refused("missing-file", UsageError):
        opened(tmp_path / "absent.exf")
    with refused("not-a-file", UsageError):
        opened(tmp_path)
    with pytest.raises(UsageError) as stream:
        opened(Path(os.devnull))
    assert "to a file first" in stream.value.hint


def test_the_library_prints_nothing(exhibit):
    script = (
        "import sys, exhibit_format as e\n"
        "e.PrivateKey.from_file_bytes(e.PrivateKey.generate().to_file_bytes())\n"
        "for path in (sys.argv[1], sys.executable):\n"
        "    try: e.open_exhibit(path, trust=e.TrustPolicy(any_signer=True))\n"
        "    except e.Rejected: pass\n"
    )
    done = subprocess.run([sys.executable, "-X", "dev", "-c", script, exhibit], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_no_module_has_the_means_to_print():
    for path in Path(exhibit_format.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        words = {getattr(node, field, None) for node in nodes for field in ("id", "attr", "name", "module")}
        assert words.isdisjoint({"print", "stdout", "stderr", "logging", "warn"}), path
