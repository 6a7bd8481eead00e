"""Every command works on a fix in another language than Python, or says at once that it cannot.

All of them run on JavaScript. Most of those that build code run on Go as well.
"""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.ecosystems.contract import needs
from tests.ecosystems.shops import GO, NODE
from tests.helpers.agents import scripted
from tests.helpers.cli import User, call
from tests.helpers.docker import needs_docker
from tests.helpers.repos import commit_all, git, make_repo, write_files
from verifier.cli.mcp.calls import answer
from verifier.cli.mcp.root import Root
from verifier.cli.mcp.settings import ServerSettings
from verifier.support.cache import Cache

pytestmark = pytest.mark.slow

_NODE = pytest.param(NODE, id="node", marks=needs("node"))
_GO = pytest.param(GO, id="go", marks=needs("go"))
on_node = pytest.mark.parametrize("language", [_NODE])
on_node_and_go = pytest.mark.parametrize("language", [_NODE, _GO])


@pytest.fixture
def desk(language, shared_folder, cache, tmp_path, monkeypatch):
    """Work as the author of `repo.exf`, a thin exhibit of the last commit of `repo`. The one before has the bug."""

    def make(folder):
        make_repo(folder / "repo", language.good, language.buggy, language.fixed)
        done = User(folder / "author", cache).pack(folder / "repo", "--thin", *language.options)
        assert done.code == 0, done

    packed = Cache(shared_folder / "fixtures").entry("packed", f"shop-in-{language.toolchain}", make)
    folder = shutil.copytree(packed, tmp_path / "desk", symlinks=True)
    monkeypatch.setenv("EXF_HOME", str(folder / "author"))
    monkeypatch.chdir(folder)


def run(line, *more, code=0):
    """Run a command line, check its exit code, and return the last JSON object that it printed."""
    done = call(*shlex.split(line), *more, "--json")
    assert done.code == code, done
    return done.lines[-1]


def commit_on_the_bug(files):
    """Commit these files on top of the buggy commit, and write the change to change.diff."""
    git("repo", "checkout", "--quiet", "HEAD~1")
    write_files("repo", files)
    commit_all("repo")
    Path("change.diff").write_text(git("repo", "diff", "HEAD~1", "HEAD") + "\n")


def writing(files):
    """Return a shell script that writes these files."""
    steps = []
    for path, text in files.items():
        steps.append(f"mkdir -p ./{os.path.dirname(path)} && printf %s {shlex.quote(text)} >{path}")
    return "\n".join(steps)


@on_node_and_go
def test_an_independent_witness_names_the_toolchain(language, desk):
    run("keygen -o witness")
    run("witness repo.exf --key witness --toolchain local")
    verified = run("verify repo.exf --witness witness.pub --min-witnesses 1 --check-index")
    assert (verified["verdict"], verified["replay_kind"], verified["python"]) == ("VERIFIED", "sealed", None)
    [witness] = verified["witnesses"]
    assert (witness["checked"], witness["outcome"]) == ("independent", "reproduced")
    assert witness["toolchain"] == verified["toolchain"]
    assert verified["toolchain"].startswith(language.toolchain)


@on_node
def test_a_toolchain_that_is_not_installed_is_named(desk):
    refused = run("verify repo.exf --toolchain 1.2.3", code=5)
    assert refused["reason"] == "no-toolchain"
    assert "1.2.3" in refused["message"]


@needs_docker
@on_node
def test_docker_replays_it(desk):
    verified = run("verify repo.exf --sandbox docker")
    assert (verified["verdict"], verified["sandbox"]) == ("VERIFIED", "docker")


@on_node
def test_show_and_unpack_have_the_code(language, desk):
    shown = call("show", "repo.exf").stdout
    assert language.toolchain in shown and language.product_path in shown
    assert call("show", "repo.exf", "--html", "-o", "case.html").code == 0
    assert '<i class="keyword">' in Path("case.html").read_text()
    run("unpack repo.exf out")
    assert Path("out", language.test_path).read_text() == language.test
    assert Path("out", language.product_path).read_text() == language.product


@on_node
def test_the_shell_has_the_toolchain(language, desk):
    done = User(Path("author").absolute())("shell", "repo.exf", "--", *language.version_command, cwd=Path.cwd())
    assert done.code == 0 and re.search(r"\d+\.\d+", done.stdout), done


@on_node
def test_retest_takes_a_fix(language, desk):
    commit_on_the_bug({language.product_path: language.fixed_product + "// fixed\n"})
    assert run("retest repo.exf --patch change.diff")["outcome"] == "passes"


@on_node_and_go
def test_retest_gives_nothing_for_edited_tests_and_build_files(language, desk):
    commit_on_the_bug(language.cheats)
    retested = run("retest repo.exf --repo repo", code=1)
    assert retested["outcome"] == "still-fails"
    for path in language.cheats:
        assert path in " ".join(retested["warnings"])


@on_node_and_go
def test_bisect_finds_the_commit(desk):
    found = run("bisect repo.exf --repo repo --good HEAD~2 --bad HEAD~1")
    assert found["culprit"] == git("repo", "rev-parse", "HEAD~1")


@on_node
def test_a_batch_makes_a_collection_that_can_be_bagged(language, desk):
    Path("fixes.csv").write_text("id,repo\nfirst,repo\n")
    run("batch fixes.csv -o fixes --reruns 1 --jobs 1", *language.options)
    blobs = sorted(path.name for path in Path("fixes/blobs").rglob("*"))
    run("collect fixes repo.exf")
    assert sorted(path.name for path in Path("fixes/blobs").rglob("*")) == blobs
    run("export bag fixes -o bag --creator Lab --publisher Lab --license MIT")
    run("verify bag/data/collection")
    for line in ("export swebench fixes -o rows.jsonl", "export image fixes first -o image"):
        done = call(*line.split(), "--json")
        assert done.code != 0 and "only for Python" in done.stdout, done


@on_node_and_go
def test_a_mission_grades_the_product_alone(language, desk):
    write_files("start", language.buggy | {language.test_path: language.test})
    checks = f"[[check]]\ntests = [{json.dumps(language.test_path)}]\n"
    Path("mission.toml").write_text(f'brief = "Fix stock."\nstart = "start"\nreruns = 1\n\n{checks}')
    honest = scripted(Path.cwd() / "agents", writing({language.product_path: language.fixed_product}), "honest")
    cheat = scripted(Path.cwd() / "agents", writing(language.cheats), "cheat")
    done = call("mission", "mission.toml", "-o", "results", "--agent", honest, "--agent", cheat, "--json")
    grades = {line["agent"]: line["verdict"] for line in done.lines if "agent" in line}
    assert grades == {"honest": "VERIFIED", "cheat": "FAILED"}, done
    run("extract results honest -o honest.exf")
    assert run("verify honest.exf")["verdict"] == "VERIFIED"


@on_node_and_go
def test_an_investigation_places_the_test_where_it_runs(language, desk):
    commit_on_the_bug({language.product_path: language.fixed_product})
    agent = scripted(Path.cwd() / "agents", f"printf %s {shlex.quote(language.test)}")
    line = "investigate --repo repo --buggy HEAD~1 --fixed HEAD --claim Stock --reruns 1 --thin -o found.exf --agent"
    assert run(line, agent)["verdict"] == "VERIFIED"


@on_node
def test_an_mcp_client_can_verify(desk):
    reply = answer("verify", {"file": "repo.exf"}, ServerSettings(root=Root(Path.cwd()), seconds=600, variables={}))
    assert not reply.failed and "reproduced" in reply.text


@on_node
@pytest.mark.parametrize("line", ["drift repo.exf --repo repo", "strength repo.exf"])
def test_what_needs_python_says_so(desk, line):
    assert run(line, code=5)["reason"] == "missing-capability"
