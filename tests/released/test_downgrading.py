"""The installed release never calls a file of today's `rejected`. At worst it says that the file is too new."""

import pytest

from tests.released import tour

EXHIBITS = {
    "built.exf": "ok",
    "thin.exf": "ok",
    "partial.exf": "not-proven",
    "completed.exf": "ok",
    "minimized.exf": "ok",
    "imported.exf": "ok",
    "found.exf": "ok",
    "mission.exf": "ok",
    "old-rules.exf": "ok",
    "qualified.exf": "not-proven",
    "dated.exf": "ok",
}
COLLECTIONS = {"study": "ok", "small": "not-proven", "fixes": "ok", "pulled": "ok", "results": "not-proven"}


@pytest.fixture(scope="module")
def released(release, toured_today, tmp_path_factory):
    """A function that runs the release among today's files, with today's keys and a cache of its own."""
    folder = tour.copy_of(toured_today.files, tmp_path_factory.mktemp("downgraded") / "files")
    (folder / "home/cache").unlink()
    return lambda *arguments: release.run(folder, *arguments)


def is_too_new(result):
    return result["status"] == "cannot-run" and result["reason"].startswith("unsupported-")


def assert_read(answer, status):
    """Assert that nothing is rejected, and that the release ends with `status` unless the file is too new for it."""
    assert [result for result in answer.lines if result["status"] == "rejected"] == []
    assert answer.last["status"] == status or any(map(is_too_new, answer.lines)), answer


def test_every_exhibit_of_the_tour_is_tried(toured_today):
    assert {path.name for path in toured_today.files.glob("*.exf")} == EXHIBITS.keys()


@pytest.mark.parametrize(("name", "status"), (EXHIBITS | COLLECTIONS).items())
def test_the_release_reads_exhibits_and_collections(released, name, status):
    assert_read(released("verify", name, "--no-replay"), status)


@pytest.mark.parametrize("name", ["built.exf", "mission.exf"])
def test_the_release_replays(released, name):
    assert_read(released("verify", name), "ok")


def test_the_release_reproduces_what_is_made_under_its_own_rules(released):
    flip = released("verify", "old-rules.exf", "--witness", "witness.pub", "--min-witnesses", "1")
    assert (flip.code, flip.last["replay"]) == (0, "reproduced")
    assert released("verify", "old-results").code == 0


@pytest.mark.parametrize("name", ["built.exf", "qualified.exf", "mission.exf"])
def test_the_release_gives_no_verdict_under_later_rules(released, name):
    assert is_too_new(released("verify", name, "--no-replay").last)


@pytest.mark.parametrize("name", ["built.exf", "thin.exf", "study"])
def test_the_release_counts_attestations(released, name):
    assert_read(released("verify", name, "--no-replay", "--witness", "witness.pub", "--min-witnesses", "1"), "ok")


def test_the_release_takes_a_loose_attestation(released):
    assert_read(released("attach", "thin.exf", "thin.witness.json"), "ok")
