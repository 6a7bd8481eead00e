"""What `verify` prints and returns."""

import pytest

from tests.helpers.exhibits import key, passing, run_of, small_exhibit
from tests.helpers.repos import git

QUESTIONS = ("Intact?", "Trusted?", "Runnable?", "Proven?")


def answers(screen):
    lines = [line.split(None, 1) for line in screen.splitlines() if line.strip().startswith(QUESTIONS)]
    assert [question for question, _ in lines] == list(QUESTIONS)
    return [answer.partition(":")[0] for _, answer in lines]


def test_a_replay_fits_one_screen_and_answers_each_question(exf, packed):
    done = exf("verify", packed.file, "--signer", packed.signer, "--reruns", 1)
    assert done.code == 0
    assert done.stdout.startswith("VERIFIED  An unknown SKU has no stock\n")
    assert answers(done.stdout) == ["yes"] * 4
    assert len(done.stdout.splitlines()) <= 24


def test_a_replay_reports_its_own_number_of_runs(exf, packed):
    data = exf("verify", packed.file, "--signer", packed.signer, "--reruns", 1, "--json").data
    assert (data["replay"], data["reruns"]) == ("reproduced", 1)
    assert data["message"].endswith("in 1 of 1 runs")


def test_json_has_the_documented_fields(exf, packed):
    data = exf("verify", packed.file, "--signer", packed.signer, "--no-replay", "--json").data
    assert (data["status"], data["reason"], data["verdict"], data["replay"]) == ("ok", None, "VERIFIED", "skipped")
    assert (data["tests"], data["reach"], data["witnesses"]) == (["tests/test_shop.py::test_it"], "called", [])
    assert data["relation"] == "parent"
    for side, revision in (("buggy", "HEAD~"), ("fixed", "HEAD")):
        commit, tree = git(packed.repo, "rev-parse", revision, f"{revision}^{{tree}}").split()
        assert data["states"][side] == {"commit": commit, "tree": tree}


def test_an_unreplayed_exhibit_is_not_presented_as_reproduced(exf, packed):
    done = exf("verify", packed.file, "--signer", packed.signer, "--no-replay")
    assert done.stdout.startswith("VERIFIED on record")
    assert answers(done.stdout) == ["yes", "yes", "not checked", "on record only"]


def test_an_unknown_signer_is_refused_with_the_option_to_type(exf, packed):
    refused = exf("verify", packed.file)
    assert (refused.code, answers(refused.stdout)) == (4, ["so far", "no", "not checked", "not checked"])
    assert "VERIFIED" not in refused.stdout
    assert exf("verify", packed.file, "--no-replay", *refused.stderr.split()[-2:]).code == 0


def test_with_no_sandbox_nothing_runs_and_nothing_is_called_verified(exf, packed, tmp_path):
    nowhere = {"PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    done = exf("verify", packed.file, "--signer", packed.signer, "--json", env=nowhere)
    assert done.result == (5, "cannot-run", "no-sandbox")
    assert (done.data["verdict"], done.data["recorded_verdict"]) == (None, "VERIFIED")


@pytest.mark.parametrize(
    ("damage", "result"),
    [
        (lambda data: data[: len(data) // 2], (3, "rejected", "bad-container")),
        (lambda data: data.replace(b'"payload":"ey', b'"payload":"eY'), (3, "rejected", "bad-container")),
        (lambda data: b"", (3, "rejected", "not-an-exhibit")),
        (lambda data: b"Dear maintainer,\n", (3, "rejected", "not-an-exhibit")),
    ],
)
def test_bad_files_get_their_code(exf, tmp_path, damage, result):
    small_exhibit(path := tmp_path / "a.exf", key("author"))
    path.write_bytes(damage(path.read_bytes()))
    assert exf("verify", path, "--any-signer", "--json").result == result


def test_each_file_gets_a_line_and_the_gravest_finding_is_the_exit_code(exf, tmp_path):
    small_exhibit(good := tmp_path / "good.exf", key("author"))
    small_exhibit(silent := tmp_path / "silent.exf", key("author"), runs={"buggy": [run_of(passing())]})
    (junk := tmp_path / "junk.exf").write_text("junk")
    done = exf("verify", good, silent, junk, tmp_path / "absent.exf", "--any-signer", "--no-replay", "--json")
    assert [line["status"] for line in done.lines] == ["ok", "not-proven", "rejected", "usage"]
    assert (done.code, done.lines[1]["reason"]) == (3, "passes-on-buggy")


def test_a_failure_with_no_fix_passes_only_when_asked(exf, tmp_path):
    small_exhibit(path := tmp_path / "a.exf", key("author"), fixed=None, expect="AssertionError")
    assert exf("verify", path, "--any-signer", "--no-replay", "--json").result == (1, "not-proven", "partial")
    assert exf("verify", path, "--any-signer", "--no-replay", "--accept", "partial").code == 0


@pytest.mark.parametrize("call", [("verify",), ("verify", "a", "--reruns", "0"), ("verify", "a", "--nope"), ("nope",)])
def test_a_wrong_call_is_still_json(exf, call):
    done = exf(*call, "--json")
    assert done.result == (2, "usage", "bad-option")
    assert "--help" in done.stderr


@pytest.mark.parametrize("command", [("verify", "--no-replay"), ("show",), ("show", "--full")])
def test_text_from_an_exhibit_cannot_steer_the_terminal(exf, tmp_path, command):
    hostile = "\x1b]0;title\x07\x1b[2J\r\x9b\u202e"
    files = {"calc.py": hostile.encode()}
    small_exhibit(path := tmp_path / "a.exf", key("author"), text=f"a{hostile}b\nVERIFIED  lie", buggy=files)
    done = exf(*command, path, "--any-signer")
    assert done.code == 0
    assert "\\x1b[2J" in done.stdout
    assert not set("\x1b\x07\r\x9b\u202e") & set(done.stdout + done.stderr)
    assert "\nVERIFIED  lie" not in done.stdout
