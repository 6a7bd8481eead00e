"""Reading how a project asks to be built."""

import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.environment import Project
from verifier.ecosystems.python.wheels import static_build_requirements


def requirements(settings, name="app/pyproject.toml"):
    objects = ObjectStore()
    tree = Tree(objects, {name: Entry(FILE, objects.add("blob", settings))})
    return static_build_requirements(tree, Project(path="app"))


def test_a_project_that_names_no_back_end_gets_setuptools():
    assert requirements(b"", "app/setup.py") == requirements(b"[tool.x]") == ["setuptools>=40.8.0"]
    assert requirements(b"[build-system]\nrequires = ['cython']") == ["cython", "setuptools>=40.8.0"]


def test_a_named_back_end_gets_only_what_is_declared():
    assert requirements(b"[build-system]\nrequires = ['flit-core']\nbuild-backend = 'x'") == ["flit-core"]


@pytest.mark.parametrize(
    "settings",
    [
        b"[",
        b"\xff",
        b"build-system = 1",
        b"build-system.requires = 'setuptools'",
        b"build-system.build-backend = 1",
        b"build-system = {build-backend = 'x', backend-path = ['a/../..']}",
        b"build-system = {build-backend = 'x', backend-path = ['/usr']}",
    ],
)
def test_bad_settings_get_one_line(settings):
    with pytest.raises(CannotRun, match=r"app/pyproject\.toml") as failure:
        requirements(settings)
    assert failure.value.reason == "build-bad-config"
