"""An agent that cannot start is a fault of the set-up, in every command that runs one."""

import os

import pytest

from tests.helpers.agents import scripted
from tests.helpers.cli import FIXED
from tests.helpers.missions import MISSION, START
from tests.helpers.repos import make_repo, write_files
from verifier.agents.execution import Access, check_agent, parse_agent
from verifier.collection.ledger import read_ledger
from verifier.sandbox.context import Context
from verifier.support.progress import Progress

COMMANDS = {
    "investigate": ("--claim", "Unknown SKUs raise", "--repo", "repo", "--buggy", "HEAD~1", "--fixed", "HEAD"),
    "mission": ("mission.toml",),
    "batch": ("fixes.csv",),
}


@pytest.fixture
def run(exf, tmp_path):
    make_repo(tmp_path / "repo", {"shop.py": START["shop.py"]}, {"shop.py": FIXED["shop.py"]})
    make_repo(tmp_path / "start", START)
    mission = MISSION.replace('start = "repo"', 'start = "start"')
    write_files(tmp_path, {"mission.toml": mission, "fixes.csv": "id,repo,claim\nfix,repo,raises\n"})

    def call(command, agent, **options):
        return exf(command, *COMMANDS[command], "--agent", agent, "-o", "out", "--json", cwd=tmp_path, **options)

    return call


@pytest.fixture
def path_with_presets(tmp_path):
    for name in ("claude", "codex"):
        write_files(tmp_path / "bin", {name: "#!/bin/sh\n"}).joinpath(name).chmod(0o755)
    return f"{tmp_path / 'bin'}:{os.environ['PATH']}"


@pytest.mark.parametrize(("command", "code"), [("investigate", 5), ("mission", 5), ("batch", 1)])
def test_an_agent_that_does_not_start_leaves_no_result(run, tmp_path, command, code):
    done = run(command, scripted(tmp_path / "agent", "exec absent-program"))
    result = done.data["results"][0] if command == "batch" else done.data
    assert (done.code, result["reason"]) == (code, "agent-not-started") and "absent-program" in result["message"]
    assert not read_ledger()[0] and not list(tmp_path.glob("out/members/*")) and not (tmp_path / "out").is_file()


@pytest.mark.parametrize(("command", "preset"), [("investigate", "codex"), ("mission", "claude"), ("batch", "codex")])
def test_a_preset_is_refused_without_the_network(run, path_with_presets, command, preset):
    done = run(command, preset, env={"PATH": path_with_presets})
    assert done.result == (2, "usage", "bad-option") and "--network" in done.data["hint"]
    assert not read_ledger()[0]


def test_a_preset_that_gets_no_variable_is_warned_of(path_with_presets, monkeypatch, cache):
    monkeypatch.setenv("PATH", path_with_presets)
    monkeypatch.setenv("TOKEN", "dummy-secret-4711")
    notes, progress = [], Progress()
    progress.note = notes.append
    shop = Context("bwrap", progress, cache=cache)
    check_agent(parse_agent("claude"), Access(network=True, variables=("TOKEN",)), shop)
    assert not notes
    check_agent(parse_agent("claude"), Access(network=True), shop)
    assert "--pass-env ANTHROPIC_API_KEY" in notes[0]
