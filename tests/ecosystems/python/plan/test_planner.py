"""Whole plans, with real builds and the default package index."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import changed_paths, read_tree
from exhibit_format.rules.python.build_trees import check_build_tree
from tests.helpers.declared import rule_for, tree_of
from tests.helpers.old_pythons import old_python
from tests.helpers.repos import write_files
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.plan import neighbour_packages
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.ecosystems.python.plan.planner import Planner, PlannerRequest
from verifier.sandbox.context import Context

DATE = datetime(2025, 1, 15, tzinfo=UTC)
TEST = "tests/test_it.py"
FLIT = "[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n"


def pyproject(rest="", name="thing", backend=FLIT):
    return f"{backend}[project]\nname = '{name}'\nversion = '1'\ndescription = ''\n{rest}"


def lock(**versions):
    return "".join(f"[[package]]\nname = '{name}'\nversion = '{version}'\n" for name, version in versions.items())


def versions(plan):
    return dict(wheel.filename.lower().split("-")[:2] for wheel in plan.environment.wheels)


@pytest.fixture
def planner(sandbox, cache):
    def make(files, *, buggy=None, test=TEST, likely_tests=None, has_first_rules=False, **options):
        files = {test: ""} | files
        trees = {"buggy": tree_of(files | (buggy or {})), "fixed": tree_of(files)}
        changed = changed_paths(trees["buggy"].files, trees["fixed"].files)
        chosen = EnvironmentOptions(**{"python": sys.executable} | options)
        rule = rule_for(trees["fixed"], [test])
        request = PlannerRequest(
            trees=trees,
            test_modules=[test],
            changed=changed,
            is_test_file=rule,
            date=DATE,
            version=None,
            options=chosen,
            likely_tests=likely_tests,
            has_first_rules=has_first_rules,
        )
        return Planner(request, Context(sandbox.name, cache=cache))

    return make


def test_a_built_project_gets_both_sides_requirements_as_of_the_date(planner):
    files = {"pyproject.toml": pyproject("dependencies = ['idna>=3.7']"), "src/thing/__init__.py": ""}
    plan = planner(files, buggy={"pyproject.toml": pyproject("dependencies = ['idna<3', 'six']")}).first()
    environment = plan.environment
    assert {"idna": "3.10", "six": "1.17.0", "pytest": "8.3.4"}.items() <= versions(plan).items()
    assert environment.import_paths == ("src", "")
    assert "ignored idna<3, because it conflicts with idna>=3.7" in plan.warnings
    (pack,) = {build.pack for build in environment.builds.values()}
    wheels = (*environment.wheels, *environment.build_wheels)
    assert plan.blobs.keys() == {environment.runtime.pack, pack, *(wheel.sha256 for wheel in wheels)}
    build = read_tree(read_pack(plan.blobs[pack]), environment.builds["fixed"].tree)
    assert "src/thing-1.dist-info/METADATA" in build.files
    check_build_tree(build.files, tree_of(files).files, environment, lambda path: path == TEST)


def test_a_workspace_builds_the_members_that_are_needed(planner):
    files = {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['*']"}
    for name, rest in (("app", "dependencies = ['packaging']"), ("packaging", ""), ("idle", "")):
        files |= {f"{name}/pyproject.toml": pyproject(rest, name), f"{name}/src/{name}/__init__.py": f"# {name}"}
    made = planner(files, test="app/tests/test_app.py")
    plan = made.first()
    assert [project.path for project in plan.environment.projects] == ["app", "packaging"]
    assert "packaging" not in versions(plan)  # although pytest requires it
    assert "idle/src" in made.widen(MissingDependencies(modules=("idle",))).environment.import_paths


def test_a_failed_build_stops_only_a_project_with_native_sources(planner):
    files = {"pyproject.toml": pyproject("readme = 'absent.md'\ndependencies = ['six']"), "src/thing/__init__.py": ""}
    plan = planner(files).first()
    assert (plan.environment.builds, plan.environment.import_paths) == ({}, ("", "src"))
    assert "six" in versions(plan)
    assert "run on the sources as they are" in plan.warnings[0]
    with pytest.raises(CannotRun, match="build-failed"):
        planner(files | {"src/thing/fast.c": ""}).first()


def test_code_without_metadata_gets_its_plain_list(planner):
    plan = planner({"requirements.txt": "six==1.15.0\nblack", "lib/code.py": ""}).first()
    assert (plan.environment.projects, plan.environment.import_paths) == ((), ("", "lib"))
    assert versions(plan)["six"] == "1.15.0"
    assert "black" not in versions(plan)


def test_neighbours_get_the_small_declared_packages_that_they_import(planner, monkeypatch):
    monkeypatch.setattr(neighbour_packages, "_MAX_BYTES", 30_000)
    files = {
        "pyproject.toml": "[dependency-groups]\ndev = ['idna', 'mdurl', 'numpy', 'six']",
        TEST: "def test_new(): pass\ndef test_old():\n    import idna, numpy, six, undeclared",
    }
    plan = planner(files, likely_tests=[f"{TEST}::test_new"]).first()
    assert versions(plan).keys() & {"idna", "mdurl", "numpy", "six"} == {"six"}


def test_the_first_rules_get_no_python_on_which_the_first_release_cannot_replay(planner):
    assert planner({}, has_first_rules=True).required_python == ">=3.8"
    with pytest.raises(UsageError, match=r"need Python 3.8 or later"):
        planner({}, has_first_rules=True, python=str(old_python("3.7")))


def test_a_stale_lock_keeps_the_pins_that_still_fit(planner):
    files = {
        "pyproject.toml": pyproject("dependencies = ['idna>=3.7', 'six', 'mdurl']"),
        "uv.lock": lock(idna="3.4", six="1.15.0", pluggy="0.0.99", pytest="8.3.1"),
    }
    plan = planner(files, no_build=True).first()
    assert {"idna": "3.10", "six": "1.15.0", "pluggy": "1.5.0"}.items() <= versions(plan).items()
    assert versions(plan)["pytest"] == "8.3.1"
    said = "\n".join(plan.warnings)
    assert "stale: it has idna==3.4" in said
    assert "stale: it lacks mdurl" in said
    assert "pluggy==0.0.99" in said


def test_a_second_provider_does_not_overwrite_what_the_project_requires(planner):
    rest = "dependencies = ['griffelib']\noptional-dependencies.old = ['griffe~=1.15']"
    plan = planner({"pyproject.toml": pyproject(rest), TEST: "import griffe"}, no_build=True).first()
    assert "griffelib" in versions(plan)
    assert "griffe" not in versions(plan)


def test_the_newest_releases_renew_dependencies_but_not_pytest(planner):
    made = planner({"requirements.txt": "six==1.15.0"})
    first, newest = versions(made.first()), made.newest()
    assert {name for name, version in versions(newest).items() if version != first[name]} == {"six"}
    assert "newer releases" in newest.warnings[0]
    for settled in (planner({}), planner({"requirements.txt": "six==1.15.0"}, exclude_newer=DATE)):
        settled.first()
        assert settled.newest() is None


def test_uv_constraints_limit_versions_and_install_nothing(planner):
    limits = """['six<1.16', 'idna==3.4', "pluggy<1; python_version < '3'"]"""
    rest = f"dependencies = ['six']\n[tool.uv]\nconstraint-dependencies = {limits}"
    plan = planner({"pyproject.toml": pyproject(rest)}, no_build=True).first()
    assert (versions(plan)["six"], versions(plan).get("idna"), plan.warnings) == ("1.15.0", None, ())


def test_with_wins_over_a_pin(planner):
    assert versions(planner({"requirements.txt": "six==1.15.0"}, with_=("six==1.16.0",)).first())["six"] == "1.16.0"


def test_a_repository_cannot_require_a_file_of_the_host(planner, tmp_path):
    plan = planner({"requirements.txt": f"mine @ {tmp_path.as_uri()}/mine-1-py3-none-any.whl"}).first()
    assert "left out mine" in plan.warnings[0]


def test_widening_goes_from_what_is_missing_to_whole_sets_and_ends(planner):
    extras = "optional-dependencies = {test = ['six', 'idna', 'own @ git+https://example.invalid/x'], url = ['mdurl']}"
    made = planner({"pyproject.toml": pyproject(extras), "thing/__init__.py": ""}, no_build=True)
    first = versions(made.first()).keys()

    def added(trouble):
        plan = made.widen(trouble)
        return plan and versions(plan).keys() - first

    assert added(MissingDependencies(modules=("thing.new",))) is None
    assert added(MissingDependencies(log="No module named 'six'")) == {"six"}
    assert added(MissingDependencies()) == {"six", "idna"}
    assert added(MissingDependencies()) is None
    assert added(MissingDependencies(modules=("yaml",))) == {"six", "idna", "mdurl"}
    assert added(MissingDependencies(modules=("yaml",))) is None
    assert "--with pyyaml" in made.advice(MissingDependencies(modules=("yaml",)))
    assert "own is declared, but" in made.advice(MissingDependencies(modules=("own",)))
    assert made.advice(MissingDependencies(modules=("thing.new", "winreg"))) is None


def test_extras_groups_and_files_on_request(planner):
    rest = "optional-dependencies.a = ['six']\n[dependency-groups]\nb = ['idna']"
    files = {"pyproject.toml": pyproject(rest), "odd.txt": "mdurl==0.1.1"}
    plan = planner(files, no_build=True, extras=("A",), groups=("b",), requirement_files=("odd.txt",)).first()
    assert {"six", "idna"} <= versions(plan).keys()
    assert versions(plan)["mdurl"] == "0.1.1"


@pytest.mark.parametrize(
    ("options", "reason", "hint"),
    [
        ({"extras": ("x",)}, "unknown-extra", "the extras are: a"),
        ({"extras": ("b",)}, "unknown-extra", "use --group b"),
        ({"groups": ("x",)}, "unknown-group", "the groups are: b"),
        ({"projects": ("x",)}, "unknown-project", "the projects are: ."),
        ({"requirement_files": (__file__,)}, "no-such-file", "give its path from the root of the repository"),
    ],
)
def test_an_option_that_names_nothing(planner, options, reason, hint):
    files = {"pyproject.toml": pyproject("optional-dependencies.a = []\n[dependency-groups]\nb = []")}
    with pytest.raises(UsageError) as caught:
        planner(files, no_build=True, **options).first()
    assert (caught.value.reason, caught.value.hint) == (reason, hint)


def test_a_venv_gives_its_pins_but_not_its_editable_project(planner, tmp_path):
    """Frozen requirements once named an unpublished .dev0 of the project itself, which no index could supply."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    installed = {
        "thing-1.dev0.dist-info/METADATA": "Name: thing\nVersion: 1.dev0\n",
        "thing-1.dev0.dist-info/direct_url.json": '{"url": "file:///src", "dir_info": {"editable": true}}',
        "six-1.14.0.dist-info/METADATA": "Name: six\nVersion: 1.14.0\n",
    }
    write_files(next(tmp_path.glob("lib/*/site-packages")), installed)
    files = {"pyproject.toml": pyproject(), "src/thing/__init__.py": "", TEST: "import six, thing"}
    plan = planner(files, python=None, from_venv=tmp_path).first()
    assert versions(plan)["six"] == "1.14.0"
    assert "thing" not in versions(plan)
    assert plan.environment.import_paths[0] == "src"
    assert plan.environment.runtime.minor_version == f"3.{sys.version_info.minor}"
    assert plan.warnings == ()
