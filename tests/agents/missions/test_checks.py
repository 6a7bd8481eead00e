"""Each kind of check, and missions that go wrong in their own ways."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from exhibit_format.errors import UsageError
from exhibit_format.model.environment import PytestRun
from tests.helpers.arm64 import ARM64, skip_unless_emulated
from tests.helpers.cli import ROOT
from tests.helpers.declared import tree_of
from tests.helpers.exhibits import key, resign
from tests.helpers.missions import FIX, START, grades, opened, writing
from tests.helpers.repos import write_files
from verifier.agents.missions.layout import lay_out
from verifier.agents.missions.mission_file import read_mission
from verifier.ecosystems.python.runners.pytest_discovery import PytestDiscovery
from verifier.ecosystems.python.runners.pytest_writing import PytestWriting
from verifier.sandbox.context import Context

TESTS = '[[check]]\ntests = "tests"\n'


def test_an_agent_that_hangs_is_stopped_and_file_checks_need_no_environment(play, exf, tmp_path):
    mission = 'agent-timeout = 3\n[[check]]\nfile = "shop.py"\ncontains = ".get("\n'
    lines = play(mission, START, done=f"{FIX}; echo note > ~/left; sleep 600", idle="sleep 600")
    assert grades(lines) == {"done": "VERIFIED", "idle": "check-failed"}
    assert {line["stopped"] for line in lines.values()} == {"time"}
    assert (Path(lines["done"]["kept"]) / "home" / "left").read_text() == "note\n"
    assert list(opened(tmp_path / lines["done"]["file"]).contents.evidence.files) == ["agent/output.log"]
    assert os.listdir(tmp_path / "m-results" / "blobs") == []
    verified = exf("verify", tmp_path / lines["done"]["file"], "--json").data
    assert (verified["status"], verified["replay"], verified["sandbox"]) == ("ok", "reproduced", None)
    assert play(mission, START, done="true")[None]["reason"] == "name-taken"


def test_tests_that_break_or_vanish_fail_the_agent(play):
    module = "import shop\nfrom shop import stock\n\ndef test_a(): stock()\ndef test_b(): pass\n"
    lines = play(
        TESTS,
        {"shop.py": "", "tests/test_shop.py": module},
        idle="true",
        hides=writing("shop.py", "import sys\ndef stock(): pass\nsys.modules['test_shop'].__test__ = False"),
        skips=writing("shop.py", "import pytest\ndef stock(): pytest.skip()"),
    )
    assert set(grades(lines).values()) == {"check-failed"}
    assert "test_b did not run" in lines["hides"]["message"]
    assert lines["idle"]["tests"] == ["tests/test_shop.py::test_a", "tests/test_shop.py::test_b"]


def test_a_test_that_hangs_fails_the_agent_and_is_not_waited_for_in_every_run(play):
    hanging = writing("shop.py", "import time\ndef stock(levels, sku): time.sleep(600)")
    line = play(f"timeout = 6\n{TESTS}", START, "--reruns", 50, hangs=hanging)["hangs"]
    assert (line["verdict"], line["reason"]) == ("FAILED", "check-failed")
    assert "ran out of time" in line["message"]


def test_a_crash_under_emulation_does_not_confirm_a_failed_grade(play, exf, sandbox, tmp_path):
    skip_unless_emulated(sandbox)
    line = play(TESTS, START, crashes=writing("shop.py", "import os\ndef stock(levels, sku): os.abort()"))["crashes"]
    assert line["verdict"] == "FAILED"

    def label_as_arm(statement):
        statement["predicate"]["environment"]["runtime"]["platform"] = ARM64
        statement["predicate"]["author"] = key("author").public_key.openssh

    resign(tmp_path / line["file"], key("author"), label_as_arm)
    done = exf("verify", tmp_path / line["file"], "--any-signer", "--json")
    assert done.result == (5, "cannot-run", "emulation-inconclusive")
    assert "signal 6" in done.data["message"]


def test_checks_that_cannot_run_or_are_flaky_are_uncertain(play):
    flaky = "import os\ndef test_it(): assert os.environ['PYTHONHASHSEED'] == '1'\n"
    start = {**START, "tests/test_shop.py": "import undeclared_dependency\n", "tests/test_flaky.py": flaky}
    checks = '[[check]]\ntests = "tests/test_shop.py"\n[[check]]\ntests = "tests/test_flaky.py"\n'
    line = play(checks, start, "--reruns", 2, worker=FIX)["worker"]
    assert (line["verdict"], line["reason"]) == ("UNCERTAIN", "setup-error")
    assert "in some runs only" in line["checks"][1]["detail"]


def test_a_built_project_is_built_again_but_gets_no_new_dependency(play, exf, tmp_path):
    project = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
    project += '[project]\nname = "shop"\ndescription = ""\nversion = "1"\n'
    test = "from importlib.metadata import version\ndef test_it(): assert version('shop') == '2'\n"
    start = {"pyproject.toml": project, "src/shop/__init__.py": "", "tests/test_shop.py": test}
    bumped = (
        project.replace('"1"', '"2"') + 'dependencies = ["six"]\n[tool.pytest.ini_options]\naddopts = "--nonsense"\n'
    )
    lines = play(TESTS, start, bumps=writing("pyproject.toml", bumped), breaks="echo [ > pyproject.toml")
    assert grades(lines) == {"bumps": "VERIFIED", "breaks": "check-failed"}
    file = tmp_path / lines["bumps"]["file"]
    assert not any(wheel.filename.startswith("six") for wheel in opened(file).predicate.environment.wheels)
    assert exf("verify", file, "--json").result == (0, "ok", None)


def test_functions_and_withheld_tests_stay_out_of_sight(play, tmp_path):
    checks = f"import pathlib, re\nassert not pathlib.Path({str(tmp_path / 'm.toml')!r}).exists()  # not on the host\n"
    checks += "def finds(tree): return re.search('absent', (tree / 'shop.py').read_text())\n"
    checks += "def asserts(tree): assert sorted(p.name for p in tree.rglob('*.py')) == ['shop.py', 'test_more.py']\n"
    beside = {"checks.py": checks, "secret/test_more.py": START["tests/test_shop.py"]}
    mission = 'hidden = "secret"\n[[check]]\nfunction = ["checks.py:finds", "checks.py:asserts"]\n'
    looking = f"{FIX}; ls -AR . {tmp_path}; cat {tmp_path}/checks.py"
    line = play(mission, {"shop.py": START["shop.py"]}, beside=beside, worker=looking)["worker"]
    assert [check["outcome"] for check in line["checks"]] == ["failed", "passed", "passed"]
    log = opened(tmp_path / line["file"]).contents.evidence.read("agent/output.log")
    assert b"worker.sh" in log
    assert not any(word in log for word in (b"test_more", b"exf-checks", b"def finds"))


def test_a_mission_inside_its_start_is_no_part_of_it(tmp_path):
    mission = 'brief = "b"\nstart = "."\nhidden = "tests"\n[[check]]\nfunction = "checks.py:f"\n'
    write_files(tmp_path, {**START, "m.toml": mission, "checks.py": "def f(tree): pass", "out/old": ""})
    layout = lay_out(read_mission(tmp_path / "m.toml"), [tmp_path / "out"], Context())
    assert sorted(layout.trees["before"].files) == ["prices.txt", "shop.py"]
    assert layout.checks[-1].tests == ("tests/test_shop.py",)


def test_the_tests_of_a_module_are_read_without_running_it():
    source = b"""
import pytest, unittest
def test_a(): ...
@pytest.fixture
def test_data(): ...
class TestB:
    async def test_c(self): ...
class Shop(unittest.TestCase):
    def test_d(self): ...
class Helper:
    def test_e(self): ...
"""
    written = PytestDiscovery().tests_written_in("m", tree_of({"m": source.decode()}), PytestRun(timeout_seconds=1))
    assert written == ["m::test_a", "m::TestB::test_c", "m::Shop::test_d"]


@pytest.mark.parametrize("source", [b"def f(:", b"def g(tree): ...", b"def f(): ...", b"async def f(tree): ..."])
def test_a_function_that_cannot_be_called_is_refused_before_any_agent_runs(source):
    with pytest.raises(UsageError, match=r"checks\.py"):
        PytestWriting().calling_test("checks.py", "f", source)


def test_the_example(exf):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", ROOT / "examples/mission/run.sh"], env=exf.environment(PATH=path), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for line in ("VERIFIED  careful", "FAILED  hasty", "test_a_known_sku", "reproduced the grade FAILED"):
        assert line in done.stdout
