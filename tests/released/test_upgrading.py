"""Today's code opens, replays and extends what the installed release stored."""

import subprocess
from pathlib import Path

import pytest

from exhibit_format import PublicKey, TrustPolicy, open_exhibit
from tests.helpers.repos import git
from tests.released import tour
from tests.released.programs import RELEASE_COMMIT, ROOT, TODAY
from tests.released.surface import RELEASED, declared_facts, describe, printed_facts, read_facts

PACKAGES = ("exhibit_format", "verifier")


@pytest.fixture
def folder(stored_by_release, tmp_path):
    return tour.copy_of(stored_by_release.files, tmp_path / "files")


@pytest.fixture
def today(folder):
    return lambda line, code=0: tour.run(TODAY, folder, line, code)


@pytest.fixture
def released(release, folder):
    return lambda line, code=0: tour.run(release, folder, line, code)


@pytest.fixture
def id_of(stored_by_release):
    """A function from the name of a file to the id that the release printed when it wrote that file."""
    results = [objects[-1] for line, objects in stored_by_release.printed.items() if " -o " in line]
    return {Path(result["file"]).name: result.get("id") for result in results if result.get("file")}.__getitem__


def outcomes_of_witnesses(report):
    return sorted(witness["outcome"] for witness in report["witnesses"])


def test_the_installed_release_is_the_code_of_its_commit(release, tmp_path):
    find = "import exhibit_format, verifier; print(*exhibit_format.__path__, *verifier.__path__, sep='\\n')"
    packages = [Path(line) for line in release.run_python(tmp_path, "-c", find).splitlines()]
    assert [package.is_relative_to(release.python.parents[1]) for package in packages] == [True, True]

    listing = git(ROOT, "ls-tree", "-r", RELEASE_COMMIT, *PACKAGES).splitlines()
    blob_ids = {path: blob_id for _, _, blob_id, path in map(str.split, listing)}
    hashing = ["git", "hash-object", "--no-filters", *blob_ids]
    installed = subprocess.check_output(hashing, cwd=packages[0].parent, text=True).split()
    assert installed == list(blob_ids.values())


def test_what_the_installed_release_offers_is_pinned_as_released(release, stored_by_release, tmp_path):
    offered = declared_facts(release, tmp_path) | printed_facts(stored_by_release.printed)
    if dropped := offered - read_facts(RELEASED):
        pytest.fail(f"The release has these, so they belong in {RELEASED.name}:\n{describe(dropped)}")


def test_a_complete_exhibit_replays_with_an_empty_cache_and_takes_another_witness(today, released, folder, id_of):
    (folder / "home/cache").unlink()
    report = today("verify built.exf --min-witnesses 1").last
    assert (report["id"], report["verdict"], report["replay"]) == (id_of("built.exf"), "VERIFIED", "reproduced")
    environment = today("show built.exf").last["statement"]["environment"]
    assert any(wheel["filename"].startswith("six-") for wheel in environment["wheels"])
    assert environment["builds"].keys() == {"buggy", "fixed"}

    today("keygen -o second")
    today("witness built.exf --key second")
    for program in (today, released):
        report = program("verify built.exf --no-replay --witness second.pub --min-witnesses 2").last
        assert (report["id"], outcomes_of_witnesses(report)) == (id_of("built.exf"), ["reproduced"] * 2)


def test_a_built_project_is_built_again_in_an_independent_replay(today):
    report = today(f"verify built.exf --python '{TODAY.python}'").last
    assert (report["replay"], report["replay_kind"]) == ("reproduced", "independent")


def test_the_library_reads_an_exhibit(folder, id_of):
    author, witness = (PublicKey.from_openssh((folder / name).read_text()) for name in ("home/key.pub", "witness.pub"))
    exhibit = open_exhibit(folder / "built.exf", trust=TrustPolicy.of([author], [witness], 1))
    assert (exhibit.id, exhibit.verdict, exhibit.witnesses) == (id_of("built.exf"), "VERIFIED", {witness})
    assert exhibit.read("fixed", "src/shop/__init__.py") == (folder / "built/src/shop/__init__.py").read_bytes()


def test_a_thin_exhibit_replays_from_the_cache_and_takes_its_loose_attestation(today, released):
    today("verify thin.exf --no-replay --min-witnesses 1", 4)
    today("attach thin.exf thin.witness.json")
    report = today("verify thin.exf --min-witnesses 1").last
    assert (report["replay"], len(report["strength"])) == ("reproduced", 1)
    assert released("verify thin.exf --no-replay --min-witnesses 1").last["strength"] == report["strength"]


def test_a_failure_with_no_fix_is_completed(today, id_of):
    today("retest partial.exf --patch fix.diff --pack -o completed.exf")
    report = today("verify completed.exf --no-replay").last
    assert (report["verdict"], report["cites"]) == ("VERIFIED", [id_of("partial.exf")])


def test_a_collection_replays_and_grows(today, released, id_of):
    member, summary = today("verify study").lines
    assert (member["id"], member["replay"]) == (id_of("built.exf"), "reproduced")

    today("collect study thin.exf")
    today("keygen -o second")
    today("witness study --key second --no-replay")
    for program in (today, released):
        *members, _ = program(f"verify study --no-replay --since {summary['index_id']}").lines
        assert [each["id"] for each in members] == [id_of("built.exf"), id_of("thin.exf")]
        assert outcomes_of_witnesses(members[0]) == sorted([*outcomes_of_witnesses(member), "intact"])


def test_a_ledger_keeps_its_entries_and_takes_more(today, released):
    entries = released("ledger").last["entries"]
    assert sorted(entry["reason"] for entry in entries) == ["fails-on-fixed", "missing-revision"]
    [record] = [entry["file"] for entry in entries if entry["file"]]
    assert today(f"verify '{record}'", 1).last["reason"] == "fails-on-fixed"

    today("pack --repo unfixed --reruns 1 --claim Again", 1)
    for program in (today, released):
        extended = program("ledger").last["entries"]
        assert len(extended) == 3
        assert all(any(old.items() <= new.items() for new in extended) for old in entries)


def test_a_mission_is_graded_again_and_takes_another_agent(today, released, id_of):
    assert today("verify mission.exf").last["replay"] == "reproduced"
    today("mission shop.toml -o results --agent 'hasty=touch notes.txt' --rules mission/1", 1)
    for program in (today, released):
        careful, hasty, _ = program("verify results --no-replay", 1).lines
        assert (careful["id"], careful["verdict"], hasty["verdict"]) == (id_of("mission.exf"), "VERIFIED", "FAILED")


def test_a_half_done_batch_is_resumed(today, released):
    first, summary = released("verify fixes --no-replay").lines
    resumed = today(tour.BATCH)
    assert [result["verdict"] for result in resumed.last["results"]] == ["VERIFIED", "VERIFIED"]
    assert resumed.last["results"][0]["id"] == first["id"]
    # The second member has later rules, which the release cannot judge.
    for program, code, status in ((today, 0, "ok"), (released, 5, "cannot-run")):
        *members, _ = program(f"verify fixes --no-replay --since {summary['index_id']}", code).lines
        assert [(each["name"], each["status"]) for each in members] == [("first", "ok"), ("second", status)]


def test_trusted_and_revoked_keys_keep_their_standing(today, released):
    before, after = released("trust list").last, today("trust list").last
    assert (len(before["keys"]), len(before["revoked"])) == (2, 1)
    assert after["revoked"] == before["revoked"]
    assert all(old.items() <= new.items() for old, new in zip(before["keys"], after["keys"], strict=True))
