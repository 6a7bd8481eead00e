import json
import shutil
from types import SimpleNamespace

import pytest

from tests.helpers.agents import scripted
from tests.helpers.cli import User
from tests.helpers.missions import AGENTS, HEAD, MISSION, SECRET, START
from tests.helpers.repos import make_repo, write_files
from verifier.support.cache import Cache


@pytest.fixture(scope="session")
def contest_once(shared_folder, cache):
    def make(folder):
        make_repo(folder / "repo", START)
        (folder / "mission.toml").write_text(MISSION)
        author = User(folder / "author", cache)
        assert author("keygen", "-o", folder / "signing-key").code == 0
        agents = [
            f"--agent={scripted(folder, text.replace('@HERE@', str(folder)), name)}" for name, text in AGENTS.items()
        ]
        options = ["--key", "signing-key", "--pass-env", "DUMMY_TOKEN", "--pack-home", "-o", "results", "--json"]
        done = author("mission", "mission.toml", *agents, *options, cwd=folder, env={"DUMMY_TOKEN": SECRET})
        assert done.code == 1, done
        (folder / "printed").write_text(done.stdout)

    return Cache(shared_folder / "fixtures").entry("missions", "contest", make)


@pytest.fixture
def contest(contest_once, tmp_path):
    """A private copy of the collection that all the scripted agents were graded into."""
    results = shutil.copytree(contest_once / "results", tmp_path / "results")
    lines = {line["agent"]: line for line in map(json.loads, (contest_once / "printed").read_text().splitlines())}
    files = {name: results / "members" / f"{line['id']}.exf" for name, line in lines.items()}
    key = contest_once / "signing-key"
    return SimpleNamespace(folder=results, lines=lines, files=files, key=key, signer=key.with_suffix(".pub"))


@pytest.fixture
def play(exf, tmp_path):
    def run(mission, start, *options, beside=None, **scripts):
        write_files(tmp_path / "repo", start)
        write_files(tmp_path, {"m.toml": HEAD + mission, **(beside or {})})
        agents = [f"--agent={scripted(tmp_path, script, name)}" for name, script in scripts.items()]
        done = exf("mission", "m.toml", *agents, "--json", *options, cwd=tmp_path)
        return {line.get("agent"): line for line in done.lines}

    return run
