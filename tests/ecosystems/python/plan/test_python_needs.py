"""Pins that need another Python than the usual one, with an index on the loopback interface."""

import sys
from datetime import UTC, datetime

import pytest
from packaging.requirements import Requirement

from exhibit_format.errors import CannotRun
from tests.helpers.declared import rule_for, tree_of
from tests.helpers.index import LoopbackIndex, use_only
from tests.helpers.old_pythons import old_python
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.plan import python_needs
from verifier.ecosystems.python.plan.python_for_pins import planner_that_keeps_pins
from verifier.ecosystems.python.plan.request import PlannerRequest
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.sandbox.context import Context

TEST = "tests/test_it.py"


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """`lib` 1.0 has a wheel only for Python 3.7, 2.0 for every Python, and 3.0 only for 3.12."""
    with LoopbackIndex(tmp_path / "index") as index:
        use_only(monkeypatch, PIP_INDEX_URL=index.url)
        index.wheel("pytest", "8.0")
        index.wheel("lib", "1.0", tag="cp37-cp37m-manylinux2014_x86_64.manylinux2014_aarch64")
        index.wheel("lib", "2.0")
        index.wheel("lib", "3.0", tag="cp312-cp312-manylinux2014_x86_64")
        yield index


@pytest.fixture
def planner(sandbox, cache):
    def make(files, **options):
        tree = tree_of({TEST: "import lib"} | files)
        request = PlannerRequest(
            trees={"buggy": tree, "fixed": tree},
            test_modules=[TEST],
            changed=[],
            is_test_file=rule_for(tree, [TEST]),
            date=datetime(2025, 1, 15, tzinfo=UTC),
            version=None,
            options=EnvironmentOptions(no_build=True, **options),
        )
        return planner_that_keeps_pins(request, Context(sandbox.name, cache=cache))

    return make


def project(rest):
    return {"pyproject.toml": f"[project]\nname = 'app'\nversion = '1'\n{rest}"}


@pytest.mark.slow
@pytest.mark.parametrize("files", [{"requirements.txt": "lib==1.0"}, project("dependencies = ['lib<2']")])
def test_the_python_that_keeps_a_pin_or_a_requirement_is_taken(planner, files):
    old_python("3.7")
    plan = planner(files).first()
    assert (plan.environment.runtime.minor_version, plan.warnings) == ("3.7", ())
    assert any(wheel.filename.startswith("lib-1.0-") for wheel in plan.environment.wheels)


@pytest.mark.slow
def test_the_authors_python_stays_and_the_hint_names_the_cause(planner):
    with pytest.raises(CannotRun) as caught:
        planner(project("dependencies = ['lib<2']"), python=sys.executable)
    assert caught.value.reason == "unresolvable"
    assert caught.value.hint.startswith("lib<2 cannot be installed on Python 3.")


@pytest.mark.slow
def test_warnings_name_an_extra_and_an_invalid_requires_python(planner):
    files = project("requires-python = '3.9+'\noptional-dependencies.binary = ['lib==9.0']")
    warnings = planner(files, python=sys.executable, extras=("binary",)).first().warnings
    assert any("pins of the extra 'binary'" in warning for warning in warnings)
    assert any("'3.9+' is no valid requires-python" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("unmet", "requires", "installed", "advice"),
    [
        (["lib==3.0"], None, [11, 12], "try --python 3.12"),
        (["lib==3.0", "absent==1"], None, [11], "3.12`"),
        (["lib==3.0"], "<3.12", [11, 12], None),
        (["lib==2.0"], None, [11, 12], None),
        (["lib==1.0", "lib==3.0"], None, [7, 11, 12], None),
    ],
)
def test_another_python_is_advised_only_if_it_helps(monkeypatch, unmet, requires, installed, advice):
    monkeypatch.setattr(python_needs, "installed_minors", lambda requires: installed)
    need = python_needs.find_python_need(list(map(Requirement, unmet)), TargetPython("3.11.7"), requires)
    assert need.advice.endswith(advice) if advice else need is None
