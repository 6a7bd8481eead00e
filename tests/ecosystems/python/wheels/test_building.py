"""Real back ends, in the sandbox, on tiny projects."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, Tree
from exhibit_format.model.environment import Project
from exhibit_format.rules.python.build_trees import describe_differences
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.ecosystems.python.plan.resolve import Resolver
from verifier.ecosystems.python.wheels import build_states, drop_offenders, dynamic_build_requirements
from verifier.ecosystems.python.wheels.hooks import build_project
from verifier.sandbox.context import Context
from verifier.support.files import FolderWriter
from verifier.support.progress import SILENT

BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "flit-core": "flit_core.buildapi",
    "poetry-core": "poetry.core.masonry.api",
    "pdm-backend": "pdm.backend",
}
VERSIONERS = ["setuptools-scm", "hatch-vcs", "versioningit", "poetry-dynamic-versioning"]
MODULE = '"""A module."""\nANSWER = 42\n'
EXTENSION = """\
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "%s", -1};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""
needs_compiler = pytest.mark.skipif(
    not (shutil.which("cc") and Path(sysconfig.get_path("include"), "Python.h").exists()),
    reason="no C compiler or no Python headers",
)


@pytest.fixture(scope="module")
def system(runtime, sandbox, cache):
    resolver = Resolver(runtime, Context(sandbox.name, cache=cache), exclude_newer=None, date_is_soft=True)
    resolved = resolver.resolve([*BACKENDS, *VERSIONERS])
    blobs = {**resolved.blobs, runtime.runtime.pack: runtime.blob}
    return prepare_system(runtime.runtime, resolved.wheels, blobs, sandbox, cache, SILENT, toolchain=True)


@pytest.fixture
def build(system, sandbox, cache):
    def build(files, *projects, version=None, system=system, sandbox=sandbox):
        chosen = [Project(path=path, version=version) for path in projects or [""]]
        context = Context(sandbox.name, cache=cache)
        context.sandbox = sandbox
        return build_states({"fixed": tree(files)}, chosen, system, context, is_test_file=is_test_file)["fixed"]

    return build


def is_test_file(path):
    return path.startswith("tests/")


def tree(files):
    """A value is a file's text, or a mode and a text."""
    objects = ObjectStore("sha1")
    pairs = {path: value if isinstance(value, tuple) else (FILE, value) for path, value in files.items()}
    return Tree(
        objects, {path: Entry(mode, objects.add("blob", text.encode())) for path, (mode, text) in pairs.items()}
    )


def pyproject(backend, rest="version = '1.0'", name="demo"):
    return (
        f"[build-system]\nrequires = ['{backend}']\nbuild-backend = '{BACKENDS.get(backend, backend)}'\n"
        f"[project]\nname = '{name}'\ndescription = 'A demo'\n{rest}\n"
    )


def setup_py(arguments, before=""):
    return f"from setuptools import Extension, setup\n{before}\nsetup(name='demo', version='1.0', {arguments})\n"


def in_tree_backend(code):
    settings = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['support']\n"
    return {"pyproject.toml": settings, "support/backend.py": code}


def wheel_of(members):
    """A project whose back end makes a wheel with just these files."""
    members = {"demo-1.0.dist-info/METADATA": "Name: demo\nVersion: 1.0\n", **members}
    return in_tree_backend(
        "import zipfile\n"
        "def build_wheel(folder):\n"
        "    with zipfile.ZipFile(folder + '/demo-1.0-py3-none-any.whl', 'w') as wheel:\n"
        f"        for name, text in {members!r}.items():\n"
        "            wheel.writestr(name, text)\n"
    )


def products(built):
    return {path for path in built.tree.files if ".dist-info/" not in path}


def lay_out(folder, files, built):
    writer = FolderWriter(folder)
    writer.tree(tree(files))
    writer.tree(built.tree)


def python(folder, *args):
    return subprocess.run([sys.executable, *args], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("root", ["", "src/"])
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_pure_project_adds_only_its_metadata(build, backend, root):
    settings = pyproject(backend, "version = '1.0'\nscripts = {demo = 'demo:main'}")
    built = build({"pyproject.toml": settings, f"{root}demo/__init__.py": MODULE, "tests/test_it.py": ""})
    assert (built.import_paths, built.package_folders) == ((root.rstrip("/"),), {})
    assert (products(built), built.warnings) == (set(), ())
    assert b"demo:main" in built.tree.read(f"{root}demo-1.0.dist-info/entry_points.txt")
    assert b"Name: demo" in built.metadata[""]
    assert built.tree.objects.hash_format == "sha256"


@pytest.mark.parametrize(
    ("arguments", "sources", "import_paths", "package_folders"),
    [
        ("py_modules=['demo'], package_dir={'': 'lib'}", ["lib/demo.py"], ("lib",), {}),
        ("packages=['ns.demo'], package_dir={'': 'src'}", ["src/ns/demo/__init__.py"], ("src",), {}),
        ("packages=['demo'], package_dir={'demo': 'lib'}", ["lib/__init__.py"], ("",), {"demo": "lib"}),
        ("packages=['demo'], package_dir={'demo': '.'}", ["__init__.py"], ("",), {"demo": ""}),
        ("packages=['demo']", ["demo/__init__.py", "docs/old/demo/__init__.py"], ("",), {}),
        (
            "packages=['ns.a', 'ns.b'], package_dir={'ns.a': 'one/ns/a', 'ns.b': 'two/ns/b'}",
            ["one/ns/a/__init__.py", "two/ns/b/__init__.py"],
            ("one", "two"),
            {},
        ),
        ("packages=['a.b.demo'], package_dir={'a.b.demo': 'src'}", ["src/__init__.py"], ("",), {"a.b.demo": "src"}),
    ],
    ids=["single-module", "namespace", "renamed", "renamed-root", "stale-copy", "split-namespace", "dotted"],
)
def test_the_wheel_shows_where_imports_start(build, arguments, sources, import_paths, package_folders):
    built = build({"setup.py": setup_py(arguments), **dict.fromkeys(sources, MODULE)})
    assert (built.import_paths, built.package_folders) == (import_paths, package_folders)
    assert (products(built), built.warnings) == (set(), ())


def test_a_package_can_tell_that_its_setup_script_imports_it(build):
    check = "import __main__\nassert __main__.__file__.endswith('/setup.py')\n"
    built = build({"setup.py": "import demo\n" + setup_py("py_modules=['demo']"), "demo.py": check})
    assert built.import_paths == ("",)


def test_projects_of_one_repository_share_a_build_tree(build):
    files = {
        "libs/core/pyproject.toml": pyproject("flit-core", name="core"),
        "libs/core/src/core/__init__.py": "",
        "app/pyproject.toml": pyproject("flit-core", name="app"),
        "app/app.py": MODULE,
    }
    built = build(files, "app", "libs/core")
    assert built.import_paths == ("app", "libs/core/src")
    assert {"app/app-1.0.dist-info/METADATA", "libs/core/src/core-1.0.dist-info/METADATA"} <= set(built.tree.files)
    assert b"Name: core" in built.metadata["libs/core"]


DYNAMIC = "dynamic = ['version']\n"
SCM = pyproject("setuptools", DYNAMIC + "[tool.setuptools_scm]\nwrite_to = 'src/demo/_version.py'")
POETRY = """\
[build-system]
build-backend = 'poetry_dynamic_versioning.backend'
[tool.poetry]
name = 'demo'
version = '0.0.0'
description = ''
authors = []
[tool.poetry-dynamic-versioning]
enable = true
"""


@pytest.mark.parametrize(
    "settings",
    [
        SCM,
        pyproject("hatchling", DYNAMIC + "[tool.hatch.version]\nsource = 'vcs'"),
        pyproject("hatchling", DYNAMIC + "[tool.hatch.version]\nsource = 'versioningit'\n[tool.versioningit]"),
        pyproject("pdm-backend", DYNAMIC + "[tool.pdm.version]\nsource = 'scm'"),
        POETRY,
    ],
    ids=["setuptools-scm", "hatch-vcs", "versioningit", "pdm", "poetry"],
)
def test_a_version_from_git_is_supplied_without_git(build, settings):
    built = build({"pyproject.toml": settings, "src/demo/__init__.py": '__version__ = "0.0.0"\n'}, version="3.4.dev5")
    assert b"Version: 3.4.dev5" in built.metadata[""]
    assert (built.import_paths, built.warnings) == (("src",), ())


def test_versioningit_gets_the_file_that_it_would_write(build):
    settings = pyproject("setuptools", DYNAMIC + "[tool.versioningit.write]\nfile = 'demo/_version.py'")
    built = build({"pyproject.toml": settings, "demo/__init__.py": MODULE}, version="3.4")
    assert built.tree.read("demo/_version.py") == b'__version__ = "3.4"\n'


def test_an_unknown_version_gets_a_stand_in(build):
    built = build({"pyproject.toml": SCM, "src/demo/__init__.py": MODULE})
    assert products(built) == {"src/demo/_version.py"}
    assert b"0.1.dev0" in built.tree.read("src/demo/_version.py")
    assert "no version is known" in built.warnings[0]


def extension_project(doc, options="", **more):
    arguments = f"packages=['demo'], ext_modules=[Extension('demo.fast', ['demo/fast.c'], {options})]"
    return {"setup.py": setup_py(arguments), "demo/__init__.py": MODULE, "demo/fast.c": EXTENSION % doc, **more}


@needs_compiler
def test_an_extension_differs_only_when_its_source_does(build, tmp_path):
    files = extension_project("old")
    old, same, new = build(files), build(extension_project("old", README="x")), build(extension_project("new"))
    assert describe_differences(old.tree.files, same.tree.files) == []
    assert describe_differences(old.tree.files, new.tree.files) == list(products(old))
    lay_out(tmp_path, files, old)
    assert python(tmp_path, "-c", "import demo.fast; print(demo.fast.__doc__)") == "old\n"


def test_a_missing_compiler_is_named(build, system):
    without = replace(system, toolchain=False)
    with pytest.raises(CannotRun) as failure:
        build(extension_project("x"), system=without)
    assert failure.value.reason == "build-needs-compiler"
    [warning] = build(extension_project("x", "optional=True"), system=without).warnings
    assert "without an extension module" in warning


@needs_compiler
@pytest.mark.parametrize(
    ("source", "reason", "said"),
    [("#include <nothere.h>", "build-needs-library", "nothere.h"), ("int x = ;", "build-failed", "fast.c:1:")],
)
def test_the_compilers_complaint_is_shown(build, source, reason, said):
    with pytest.raises(CannotRun, match=said) as failure:
        build(extension_project("x") | {"demo/fast.c": source})
    assert failure.value.reason == reason


@pytest.mark.parametrize(
    ("code", "reason", "said"),
    [
        ("import absent.part", "build-needs-requirement", "No module named 'absent'"),
        ("raise OSError(101, 'Network is unreachable')", "build-needs-network", "unreachable"),
        ("raise SystemExit('fatal: not a git repository')", "build-needs-version", "not a git repository"),
        ("raise ValueError('no luck')", "build-failed", "ValueError: no luck"),
        ("def build_wheel(folder): pass", "build-failed", "made 0 wheels"),
        ("def build_wheel(folder): open(folder + '/a-1-py3-none-any.whl', 'w')", "build-failed", "not a usable wheel"),
    ],
)
def test_a_failure_has_a_category_a_line_and_a_log(build, code, reason, said):
    with pytest.raises(CannotRun, match=said) as failure:
        build(in_tree_backend(code))
    error = failure.value
    assert error.reason == reason
    assert error.details.get("module") == ("absent" if reason == "build-needs-requirement" else None)
    assert error.details["log"] in error.hint
    with open(error.details["log"]) as log:
        assert said in log.read()


def test_a_wheel_with_an_unsafe_path_fails_the_build(build):
    with pytest.raises(CannotRun, match="not a plain relative path"):
        build(wheel_of({"../outside.py": ""}))


def test_a_build_that_hangs_is_stopped(build, monkeypatch):
    monkeypatch.setattr("verifier.ecosystems.python.wheels.hooks._MAX_SECONDS", 1)
    with pytest.raises(CannotRun) as failure:
        build(in_tree_backend("import time; time.sleep(600)"))
    assert failure.value.reason == "build-timeout"


def test_products_go_beside_the_sources_and_never_over_them(build):
    tracked = {"src/demo/__init__.py": MODULE, "src/demo/hot.py": "HOT = 1\n", "src/demo/paths.py": "PREFIX = '@'\n"}
    wheel = {
        "demo/__init__.py": MODULE,
        "demo/hot.py": "HOT = 1\n",
        "demo/hot.abi3.so": "compiled",
        "demo/hot.c": "generated",
        "demo/paths.py": "PREFIX = '/usr'\n",
        "demo/vendored.py": "VENDORED = 1\n",
        "demo/LICENSE": "terms",
        "demo/linked/x.py": "X = 1\n",
        "demo-1.0.data/purelib/demo/parser.py": "GENERATED = 1\n",
        "demo-1.0.data/data/share/demo.1": "manual",
        "demo.pth": "import demo",
        "json.py": "",
    }
    elsewhere = {"vendor/v.py": "VENDORED = 1\n", "LICENSE": "terms", "x/x.py": "X = 1\n"}
    files = wheel_of(wheel) | tracked | elsewhere | {"src/demo/linked": (SYMLINK, "../../x")}
    built = build(files)
    assert products(built) == {"src/demo/parser.py", "src/demo/LICENSE", "src/json.py"}
    named = ["src/demo/paths.py", "src/demo/vendored.py", "src/demo.pth", "src/demo/hot.abi3.so"]
    assert all(repr(path) in warning for path, warning in zip(named, built.warnings, strict=True))

    kept = drop_offenders(built, tree(files), is_test_file, taken_names={"json"})
    assert products(kept) == {"src/demo/parser.py", "src/demo/LICENSE"}
    assert set(kept.tree.objects.blobs) == {entry.oid for entry in kept.tree.files.values()}


def test_an_installed_script_runs_the_tracked_file(build, tmp_path):
    script = (EXECUTABLE, "#!/usr/bin/python3\nprint(__file__)\n")
    files = {"setup.py": setup_py("py_modules=[], scripts=['bin/tool']"), "bin/tool": script}
    lay_out(tmp_path, files, build(files))
    assert python(tmp_path, "demo-1.0.dist-info/scripts/tool") == f"{tmp_path.resolve()}/bin/tool\n"


def test_pytest_loads_a_plugin_once_and_rewrites_its_asserts(build, tmp_path):
    files = {
        "pyproject.toml": pyproject("setuptools", "version = '1.0'\nentry-points.pytest11 = {demo = 'demo.plugin'}"),
        "demo/__init__.py": "",
        "demo/plugin.py": "def pytest_configure():\n    print('loaded', '@py_builtins' in globals())\n",
        "demo.egg-info/PKG-INFO": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n",
        "demo.egg-info/entry_points.txt": "[pytest11]\ndemo = demo.plugin\n",
        "tests/test_it.py": "def test_it(): pass\n",
    }
    lay_out(tmp_path, files, build(files))
    assert python(tmp_path, "-m", "pytest", "-s").count("loaded True") == 1


def test_the_same_inputs_are_built_once(build, sandbox):
    class Counting:
        opened = 0
        name, platform, ceilings = sandbox.name, sandbox.platform, sandbox.ceilings

        def open(self, system):
            self.opened += 1
            return sandbox.open(system)

    counting, files = Counting(), wheel_of({"once.py": ""})
    assert build(files, sandbox=counting).tree.files == build(files, sandbox=counting).tree.files
    assert counting.opened == 1
    build(files | {"README": ""}, sandbox=counting)
    build(files, version="2", sandbox=counting)
    assert counting.opened == 3


def test_a_back_end_can_ask_for_more(system, sandbox, cache):
    sources = tree({"setup.py": setup_py("setup_requires=['cython>=3']")})
    assert "cython>=3" in dynamic_build_requirements(sources, Project(path=""), system, sandbox, cache)
    assert dynamic_build_requirements(tree(in_tree_backend("")), Project(path=""), system, sandbox, cache) == []


def test_a_dependency_is_built_to_a_whole_wheel(system, sandbox, cache):
    source = tree({"pyproject.toml": pyproject("flit-core"), "demo.py": MODULE})
    wheel = build_project(source, Project(path=""), system, sandbox, cache).path
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read("demo.py").decode() == MODULE
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
