"""An exhibit without its runtime is replayed with the verifier's own, which never makes for a wrong dissent."""

import pytest
from msgspec.structs import replace

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.writer import add_files
from tests.helpers.cli import User, call
from tests.helpers.exhibits import FIXED_FILES, members_of, write_members
from tests.helpers.index import LoopbackIndex, make_wheel, use_only
from tests.helpers.repos import make_repo
from tests.helpers.trials import ending_of
from verifier.ecosystems.nearest import nearest

NEVER_WRONG = {"calc.py": b"def add(a, b):\n    return b + a\n"}


@pytest.fixture
def without_runtime(lab, tmp_path):
    """Return what makes an exhibit whose runtime no cache has. By default it has this machine's version."""

    def make(version=None, *, name="a.exf", wheels=(), **changes):
        objects = ObjectStore()
        add_files(objects, {"python": b"another interpreter"})
        pack = write_pack(objects, tmp_path / "runtime")
        own = lab.environment.runtime
        runtime = replace(own, pack=pack.blob.sha256, version=version or own.version)
        all_wheels = (*lab.environment.wheels, *(wheel for wheel, _ in wheels))
        environment = replace(lab.environment, runtime=runtime, wheels=all_wheels)
        path = lab.exhibit(tmp_path / name, environment=environment, blobs=[pack], wheels=wheels, **changes)
        envelope, blobs, attestations = members_of(path)
        del blobs[pack.blob.sha256], blobs[own.pack]
        write_members(path, envelope, blobs, attestations)
        return path

    return make


@pytest.fixture
def other_patch(lab):
    """A version of Python that no machine has, and to which ours is the nearest."""
    return f"{lab.environment.runtime.minor_version}.99"


def test_a_small_exhibit_is_under_3_mb_and_a_stranger_replays_it_offline(exf, shop, tmp_path, monkeypatch):
    file = tmp_path / "small.exf"
    packed = call("pack", "--repo", shop, "--reruns", 1, "--no-runtime", "-o", file)
    assert packed.code == 0, packed
    assert "a verifier needs their own" in " ".join(packed.stdout.split())
    assert file.stat().st_size < 3_000_000
    assert "--blobs" not in call("show", file, "--markdown").stdout
    assert call("verify", file, "--json").data["replay_kind"] == "sealed"  # the author's cache has the very runtime

    monkeypatch.setenv("EXF_HOME", str(User(tmp_path / "stranger").home))
    with LoopbackIndex(tmp_path / "index") as index:
        use_only(monkeypatch, PIP_INDEX_URL=index.url)
        verified = call("verify", file, "--any-signer", "--json").data
        shell = call("shell", file, "--any-signer", "--", "true")
    assert (verified["status"], verified["verdict"], verified["replay_kind"]) == ("ok", "VERIFIED", "independent")
    remark = f"so this replay is independent, with your {verified['toolchain']}"
    assert any(remark in warning for warning in verified["warnings"])
    assert shell.code == 0
    assert remark in " ".join(shell.stderr.split())
    assert index.requests == []


def test_another_version_reproduces_a_true_claim_in_a_worker_too(exf, without_runtime, other_patch):
    files = [without_runtime(other_patch), without_runtime(name="b.exf")]
    lines = call("verify", *files, "--any-signer", "--jobs", 2, "--json").lines
    assert [(each["replay"], each["replay_kind"]) for each in lines] == [("reproduced", "independent")] * 2
    assert any(f"does not carry its Python {other_patch}" in warning for warning in lines[0]["warnings"])


def test_a_divergence_with_another_version_is_no_dissent(exf, without_runtime, other_patch):
    file = without_runtime(other_patch, buggy=NEVER_WRONG)
    before = file.read_bytes()
    done = call("witness", file, "--any-signer", "--dissent", "--json")
    assert done.result == (5, "cannot-run", "other-toolchain")
    assert f"install Python {other_patch}" in done.data["hint"]
    assert file.read_bytes() == before


def test_a_divergence_counts_with_the_same_version_or_a_chosen_one(lab, without_runtime, other_patch):
    diverged = ("not-proven", "passes-on-buggy")
    assert ending_of(lab.verify(without_runtime(buggy=NEVER_WRONG))) == diverged
    assert ending_of(lab.verify(without_runtime(other_patch, buggy=NEVER_WRONG), toolchain="local")) == diverged


def test_retest_calls_no_code_fixed_if_the_bug_does_not_show_with_this_version(
    exf, without_runtime, other_patch, tmp_path
):
    make_repo(tmp_path / "repo", {path: content.decode() for path, content in FIXED_FILES.items()})
    file = without_runtime(other_patch, buggy=NEVER_WRONG)
    done = call("retest", file, "--any-signer", "--repo", tmp_path / "repo", "--json")
    assert done.result == (5, "cannot-run", "other-toolchain")


def test_off_linux_the_ways_that_work_are_named(lab, without_runtime, monkeypatch):
    file = without_runtime()
    monkeypatch.setattr("verifier.support.systems.IS_LINUX", False)
    report = lab.verify(file)
    assert ending_of(report) == ("cannot-run", "needs-linux")
    assert "the exhibit with its runtime" in report.error.hint
    assert "`exf page`" in report.error.hint


def test_when_no_python_suits_the_wheels_the_one_to_install_is_named(lab, without_runtime, tmp_path):
    compiled = lab.extra_wheel(make_wheel(tmp_path, "fast", tag="cp399-cp399-any"))
    own_minor = lab.environment.runtime.minor_version
    report = lab.verify(without_runtime(f"{own_minor}.99", wheels=[compiled]))
    assert ending_of(report) == ("cannot-run", "wrong-python")
    assert f"install Python {own_minor}.99, as with `" in report.error.hint


@pytest.mark.parametrize(
    ("packed", "installed", "chosen"),
    [
        ("3.11.7", ["3.13.0", "3.11.9", "3.11.7"], "3.11.7"),
        ("3.11.7", ["3.12.7", "3.11.2"], "3.11.2"),
        ("3.9.1", ["3.13.0", "3.8.18", "3.10.4"], "3.10.4"),
        ("22.1.0", ["18.0.0", "20.9.0"], "20.9.0"),
        (None, ["20.0.0", "22.0.0"], "20.0.0"),
        ("9" * 5000, ["20.0.0"], "20.0.0"),
    ],
    ids=["exact", "same-minor", "next-later", "last-earlier", "unknown", "huge"],
)
def test_the_nearest_toolchain_is_chosen(packed, installed, chosen):
    assert nearest(packed, installed, str) == chosen
