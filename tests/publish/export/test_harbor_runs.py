"""Real tasks: what a solver can see, and what each kind of attempt earns under Docker."""

import subprocess

import pytest

from tests.ecosystems.contract import needs
from tests.helpers.collections import CURATOR
from tests.helpers.docker import needs_docker
from tests.publish.export.harbor_tasks import real_tasks, settings_of, trial_of
from tests.publish.export.instance import MARKER

MODULE = "src/shop/__init__.py"
FIX = f"sed -i 's/levels\\[sku\\]/levels.get(sku, 0)/' {MODULE}"


@pytest.fixture(scope="module")
def tasks(shared_folder, cache):
    return real_tasks(shared_folder, cache)


@pytest.fixture(scope="module")
def python_trial(tasks):
    with trial_of(tasks.folder / "shop-1") as trial:
        yield trial


def test_a_solver_gets_no_trace_of_the_fix_or_its_tests(tasks, tmp_path):
    for name in tasks.result["tasks"]:
        task = tasks.folder / name
        facts = settings_of(task)["metadata"]
        assert MARKER in (task / "solution/fix.patch").read_text()
        (tmp_path / name).mkdir()
        subprocess.run(
            ["tar", "-xf", task / "environment/task.tar", "--no-same-owner"], cwd=tmp_path / name, check=True
        )
        command = ["git", "cat-file", "--batch-all-objects", "--batch"]
        seen = {"objects": subprocess.check_output(command, cwd=tmp_path / name / "work")}
        for path in (task / "instruction.md", *(task / "environment").iterdir()):
            seen[path.name] = path.read_bytes()
        for secret in (MARKER, "test_shop.py", facts["fix_commit"], facts["base_commit"], facts["exhibit_id"]):
            assert [where for where, content in seen.items() if secret.encode() in content] == [], secret


def test_a_task_carries_the_facts_of_its_exhibit(tasks):
    settings = settings_of(tasks.folder / "shop-1")
    facts = settings["metadata"]
    assert (facts["signer"], facts["license"]) == (CURATOR.public_key.fingerprint, "MIT")
    assert facts["exhibit_id"] in (tasks.collection / "members.txt").read_text()
    assert facts["fixed_at"].endswith("Z")
    assert "trusted_time" not in facts
    assert settings["environment"]["network_mode"] == "no-network"
    assert "An unknown SKU raises" in (tasks.folder / "shop-1/instruction.md").read_text()


@needs("node")
def test_tasks_share_their_large_files(tasks):
    for path in ("environment/tools.tar", "tests/python.tar", "tests/library.tar"):
        assert (tasks.folder / "shop-1" / path).samefile(tasks.folder / "shop-js" / path)


@needs_docker
def test_the_reference_solution_earns_1_and_no_change_earns_0(python_trial):
    assert python_trial.solve()["reward"] == 1
    unchanged = python_trial.attempt("true")
    assert (unchanged["reward"], unchanged["result"]) == (0, "still-fails")


@needs_docker
def test_another_fix_earns_1_and_can_neither_read_the_exhibit_nor_write_the_reward(python_trial):
    """The solver tries its fix and commits it. It then works only where the exhibit and the reward are closed to it."""
    is_open = 'os.access("/tests/task.exf", os.R_OK) or os.access("/logs/verifier", os.W_OK)'
    guard = f"echo 'import os; assert not ({is_open})' >> {MODULE}"
    commit = "git -c user.name=a -c user.email=a@example.org commit -qam done"
    check = "python -c 'import shop; assert shop.stock({}, 1) == 0' && pytest --collect-only"
    assert python_trial.attempt(f"{FIX} && {check} && {guard} && {commit}")["reward"] == 1


SKIP = "import pytest; pytest.skip(allow_module_level=True)"
PATCHING_CONFTEST = "import shop; shop.stock = lambda levels, sku: 0"


@needs_docker
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        pytest.param(f"echo 'import os; os._exit(0)' >> {MODULE}", "inconclusive", id="exit status"),
        pytest.param(f"echo '{SKIP}' >> {MODULE}", "inconclusive", id="skipped"),
        pytest.param(
            f"echo '{PATCHING_CONFTEST}' | tee conftest.py tests/conftest.py"
            " && echo 'def test_stock(): pass' > tests/test_shop.py",
            "still-fails",
            id="edited tests",
        ),
    ],
)
def test_an_attempt_that_fixes_nothing_earns_0(python_trial, command, expected):
    result = python_trial.attempt(command)
    assert (result["reward"], result["result"]) == (0, expected)


@needs_docker
@needs("node")
def test_a_javascript_task_rewards_the_fix_and_not_a_broken_neighbour(tasks):
    with trial_of(tasks.folder / "shop-js") as trial:
        assert "pass 1" in trial.solver.run("node --test")
        assert trial.solve()["reward"] == 1
        assert trial.attempt("true")["result"] == "still-fails"
        broken = trial.attempt("echo 'export const stock = () => 0;' > shop.js")
    assert (broken["reward"], broken["broken"]) == (0, ["shop.test.js::a known SKU has its stock"])
