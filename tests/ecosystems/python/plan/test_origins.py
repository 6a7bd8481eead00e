"""What a project says about where its packages come from and which versions it takes, against a local index."""

import json
import os
import sys
from datetime import UTC, datetime

import pytest

from exhibit_format.errors import CannotRun, UsageError
from tests.helpers.declared import rule_for, tree_of
from tests.helpers.index import LoopbackIndex, use_only
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.ecosystems.python.plan.planner import Planner, PlannerRequest
from verifier.sandbox.context import Context

TEST = "tests/test_it.py"
GIT = "https://example.invalid/fork.git"
PRIVATE = "https://user:secret@example.invalid/simple"


def project(requires, rest=""):
    return {"pyproject.toml": f"[project]\nname = 'thing'\nversion = '1'\ndependencies = {requires!r}\n{rest}"}


def versions(plan):
    return dict(wheel.filename.split("-")[:2] for wheel in plan.environment.wheels)


@pytest.fixture
def planner(sandbox, cache, tmp_path, monkeypatch):
    """Makes planners for an index that has `lib` 1 and 2, and `parent`, which needs `lib<2`."""

    def make(files, *, buggy=None, **options):
        files = {TEST: ""} | files
        trees = {"buggy": tree_of(files | (buggy or {})), "fixed": tree_of(files)}
        chosen = EnvironmentOptions(python=sys.executable, no_build=True, **options)
        date = datetime(2025, 1, 15, tzinfo=UTC)
        request = PlannerRequest(
            trees=trees,
            test_modules=[TEST],
            changed=[],
            is_test_file=rule_for(trees["fixed"], [TEST]),
            date=date,
            version=None,
            options=chosen,
        )
        return Planner(request, Context(sandbox.name, cache=cache))

    with LoopbackIndex(tmp_path / "index") as index:
        use_only(monkeypatch, PIP_INDEX_URL=index.url)
        index.wheel("pytest", "9.0")
        index.wheel("lib", "1.0")
        index.wheel("lib", "2.0")
        index.wheel("parent", requires=["lib<2"])
        yield make


def uv_source(source):
    return f"[tool.uv.sources]\nlib = {source}"


BY_MARKER = f"""[{{path = "x", marker = "os_name == 'nt'"}}, {{git = "{GIT}", marker = "os_name != 'nt'"}}]"""
ELSEWHERE = {
    "uv": ("pyproject.toml", uv_source(f"{{git = '{GIT}', rev = 'patched'}}")),
    "uv by marker": ("pyproject.toml", uv_source(BY_MARKER)),
    "uv path outside": ("pyproject.toml", uv_source("{path = '../lib'}")),
    "uv absent member": ("pyproject.toml", uv_source("{workspace = true}")),
    "uv override": ("pyproject.toml", f"[tool.uv]\noverride-dependencies = ['lib @ git+{GIT}']"),
    "poetry 2": ("pyproject.toml", f"[tool.poetry.dependencies]\nlib = {{git = '{GIT}'}}"),
    "poetry path": ("pyproject.toml", "[tool.poetry.dependencies]\nlib = {path = 'lib-1-py3-none-any.whl'}"),
    "hatch": ("hatch.toml", f"sources.lib.git = '{GIT}'"),
    "pipenv": ("Pipfile", f"packages.lib.hg = '{GIT}'"),
    "uv.lock": ("uv.lock", f"package = [{{name = 'lib', version = '1.0', source = {{git = '{GIT}'}}}}]"),
    "poetry.lock": ("poetry.lock", f"package = [{{name = 'lib', source = {{type = 'git', url = '{GIT}'}}}}]"),
    "pdm.lock": ("pdm.lock", f"package = [{{name = 'lib', version = '1.0', git = '{GIT}'}}]"),
    "pylock": ("pylock.toml", f"packages = [{{name = 'lib', vcs = {{type = 'git', url = '{GIT}'}}}}]"),
    "Pipfile.lock": ("Pipfile.lock", json.dumps({"default": {"lib": {"git": GIT}}})),
}


def with_file(requires, name, text):
    return project(requires, text) if name == "pyproject.toml" else project(requires) | {name: text}


@pytest.mark.parametrize("case", ELSEWHERE)
def test_the_index_does_not_supply_what_another_package_needs_from_elsewhere(planner, case):
    with pytest.raises(CannotRun) as caught:
        planner(with_file(["parent"], *ELSEWHERE[case])).first()
    assert (caught.value.reason, caught.value.details["packages"]) == ("unsupported-requirement", ["lib"])
    assert ELSEWHERE[case][0] in caught.value.message


def test_a_git_source_is_refused_until_the_author_names_a_release(planner):
    files = with_file(["lib>=1"], *ELSEWHERE["uv"])
    with pytest.raises(CannotRun, match=f"lib is required from git.{GIT}@patched"):
        planner(files).first()
    plan = planner(files, with_=("lib==1.0",)).first()
    assert versions(plan)["lib"] == "1.0"
    assert f"pyproject.toml takes lib from git+{GIT}@patched, but exf used your package index" in plan.warnings[0]


def test_the_search_for_a_missing_module_keeps_to_the_source(planner):
    made = planner(project([], "optional-dependencies.test = ['lib']\n" + ELSEWHERE["uv"][1]))
    made.first()
    assert made.widen(MissingDependencies(modules=("lib",))) is None
    assert GIT in made.advice(MissingDependencies(modules=("lib",)))
    locked = planner(with_file([], *ELSEWHERE["uv.lock"]))
    locked.first()
    assert locked.widen(MissingDependencies(modules=("lib",))) is None
    assert locked.advice(MissingDependencies(modules=("lib",))).startswith(f"uv.lock takes lib from git+{GIT}")


@pytest.mark.parametrize(
    ("requires", "name", "text"),
    [
        (["lib"], "pyproject.toml", "[tool.poetry.dependencies]\nlib = {path = 'inner'}"),
        (["parent"], "uv.lock", "package = [{name = 'lib', source = {editable = 'inner'}}]"),
        (["parent"], "pyproject.toml", "[tool.uv.workspace]\nmembers = ['inner']"),
    ],
)
def test_a_folder_of_the_tree_supplies_its_package(planner, requires, name, text):
    plan = planner(with_file(requires, name, text) | {"inner/pyproject.toml": "project.name = 'lib'"}).first()
    assert "lib" not in versions(plan)
    assert "inner" in plan.environment.import_paths


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", uv_source("{index = 'x'}") + f"\n[[tool.uv.index]]\nname = 'x'\nurl = '{PRIVATE}'"),
        ("pyproject.toml", uv_source(f"{{git = '{PRIVATE}', extra = 'fast'}}")),
        (
            "pyproject.toml",
            f"[tool.poetry]\nsource = [{{name = 'x', url = '{PRIVATE}'}}]\ndependencies.lib.source = 'x'",
        ),
        ("pyproject.toml", f"[[tool.pdm.source]]\nurl = '{PRIVATE}'\ninclude_packages = ['li*']"),
        ("Pipfile", f"source = [{{name = 'x', url = '{PRIVATE}'}}]\npackages.lib.index = 'x'"),
        ("uv.lock", f"package = [{{name = 'lib', version = '1.0', source = {{registry = '{PRIVATE}'}}}}]"),
        ("requirements.txt", f"--extra-index-url {PRIVATE}"),
        ("requirements-docs.txt", f"lib @ git+{PRIVATE}"),
    ],
)
def test_a_place_that_is_not_used_gets_one_warning(planner, name, text):
    (warning,) = planner(with_file(["lib"], name, text)).first().warnings
    assert warning.startswith(name)
    assert "https://example.invalid/simple, but exf used your package index" in warning


def test_an_sdist_gets_the_releases_of_its_workspace_with_a_warning(planner):
    plan = planner(with_file(["lib"], *ELSEWHERE["uv absent member"]) | {"PKG-INFO": "Name: thing"}).first()
    assert versions(plan)["lib"] == "2.0"
    assert plan.warnings[0].startswith("pyproject.toml takes lib from file:workspace")


def test_the_users_own_index_gets_no_warning(planner):
    lock = f"package = [{{name = 'lib', version = '1.0', source = {{registry = '{os.environ['PIP_INDEX_URL']}/'}}}}]"
    assert planner(with_file(["lib"], "uv.lock", lock)).first().warnings == ()


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ("[tool.uv]\noverride-dependencies = ['lib>=2']", {}, "2.0"),
        ("[tool.uv]\noverride-dependencies = ['lib>=2']", {"with_": ("lib==1.0",)}, "1.0"),
        ("[tool.pdm.resolution.overrides]\nlib = '2.0'", {}, "2.0"),
        ("""[tool.uv]\noverride-dependencies = ["lib; os_name == 'never'"]""", {}, None),
        ("[tool.uv]\nexclude-dependencies = ['lib']", {}, None),
    ],
)
def test_overrides_replace_what_packages_require(planner, settings, options, expected):
    plan = planner(project(["parent", "lib>=2"], settings), **options).first()
    assert (versions(plan).get("lib"), plan.warnings) == (expected, ())


def test_every_constraint_is_met_or_told(planner):
    files = project(["lib"], "[tool.uv]\nconstraint-dependencies = ['lib>=1', 'lib<2']")
    assert versions(planner(files).first())["lib"] == "1.0"
    locked = planner(files | {"uv.lock": "package = [{name = 'lib', version = '2.0'}]"}).first()
    assert locked.warnings == ("used other versions than pyproject.toml asks for: lib 2.0 for lib<2",)


def test_a_bad_line_is_refused_in_a_named_file_and_told_in_another(planner):
    files = {"requirements.txt": "parent\nlib=1.0", "tox.ini": "deps = lib"}
    with pytest.raises(UsageError, match=r"bad-requirement.*requirements.txt, line 2: 'lib=1.0'"):
        planner(files, requirement_files=("requirements.txt",)).first()
    assert planner(files).first().warnings == (
        "tox.ini: the file is malformed, so nothing in it is used (line 1 is neither a section nor a setting)",
        "requirements.txt, line 2: 'lib=1.0' is not a requirement",
    )


@pytest.mark.parametrize(
    ("module", "path", "place"),
    [
        ("test_sqlite", "tests/test_sqlite.py", "tests/test_sqlite.py"),
        ("lib.part", "tools/lib/__init__.py", "tools/lib"),
        ("lib.part", "tools/lib/part.py", "tools/lib"),
        ("lib", "thing/lib.pyx", "thing/lib.pyx"),
        ("thing", "README", "."),
    ],
)
def test_a_module_of_either_tree_is_located_and_never_taken_from_the_index(planner, module, path, place):
    made = planner(project([]) | {"uv.lock": "package = [{name = 'lib', version = '1.0'}]"}, buggy={path: ""})
    made.first()
    assert made.widen(MissingDependencies(modules=(module,))) is None
    advice = made.advice(MissingDependencies(modules=(module, "stranger")))
    assert f"the repository has {module} at {place}," in advice
    assert advice.count("--with") == advice.count("--with stranger") == 1


@pytest.mark.parametrize("module", ["fastthing", "local_settings"])
def test_an_extension_or_a_settings_module_is_never_advised_from_the_index(planner, module):
    made = planner(project([]) | {"src/module.c": "PyInit_fastthing(void)"})
    made.first()
    advice = made.advice(MissingDependencies(modules=(module, "stranger")))
    assert module in advice
    assert advice.count("--with") == advice.count("--with stranger") == 1
