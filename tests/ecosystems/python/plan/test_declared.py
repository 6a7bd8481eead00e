import pytest
from packaging.specifiers import SpecifierSet

from exhibit_format.errors import UsageError
from tests.helpers.declared import texts, tree_of
from verifier.ecosystems.python.plan.declared.folder import built_metadata, read_metadata, read_sets
from verifier.ecosystems.python.plan.declared.locks import find_lock
from verifier.ecosystems.python.plan.declared.model import folder_of, satisfiable
from verifier.ecosystems.python.plan.declared.poetry_versions import to_specifier
from verifier.ecosystems.python.plan.declared.requirement_files import (
    find_requirement_files,
    read_host_requirements,
    read_requirements,
)
from verifier.ecosystems.python.plan.declared.venv import read_venv
from verifier.ecosystems.python.plan.target_python import TargetPython

TARGET = TargetPython("3.11.2")


def sets_of(files):
    return {each.name: texts(TARGET.select(each.requirements)) for each in read_sets(tree_of(files), "", TARGET)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_requirements_file_with_all_its_syntax(encoding):
    text = (
        "-r base.txt  # shared\r\n-c ../limits.txt\r\n--index-url https://example.invalid/simple\r\n"
        "one==1.0 \\\r\n  --hash=sha256:00 \\\r\n  --hash=sha256:11\r\n  # via nothing\r\n"
        "-e .[fast]\r\n-e git+https://example.invalid/two.git#egg=two\r\nnot a requirement\r\n"
    )
    files = {"r/test.txt": text.encode(encoding), "r/base.txt": "zero\n-r test.txt", "limits.txt": "one<2"}
    found = read_requirements(tree_of(files | {"setup.py": ""}), "r/test.txt")
    zero, one, here, two = found.requirements
    assert texts([zero, one]) == ["zero", "one==1.0"]
    assert (folder_of(here), here.extras) == ("", {"fast"})
    assert (two.name, two.url) == ("two", "git+https://example.invalid/two.git")
    assert texts(found.constraints) == ["one<2"]


def test_an_include_cannot_leave_the_tree_unless_the_file_is_the_authors(tmp_path):
    (tmp_path / "outer.txt").write_text("-r inner.txt")
    (tmp_path / "inner.txt").write_text("private")
    tree = tree_of({"requirements.txt": f"-r {tmp_path}/inner.txt\n-r ../inner.txt"})
    assert read_requirements(tree, "requirements.txt").requirements == ()
    assert texts(read_host_requirements(tree, tmp_path / "outer.txt").requirements) == ["private"]


def test_requirements_files_are_found_by_name_and_place():
    wanted = ["dev-requirements.txt", "requirements/tests.txt", "tests/requirements.txt", "requirements.in"]
    others = ["LICENSE.txt", "docs/requirements.txt", "tests/data/requirements.txt", "MANIFEST.in"]
    assert find_requirement_files(tree_of(dict.fromkeys(wanted + others, "")), "") == wanted


def test_groups_and_the_tables_of_other_tools():
    pyproject = """
        [dependency-groups]
        Test_Core = ["a", {include-group = "all"}]
        all = [{include-group = "test-core"}, "b"]
        [tool.uv]
        dev-dependencies = ["c"]
        [tool.pdm.dev-dependencies]
        lint = ["d"]
        [tool.poetry.group.unit.dependencies]
        e = [{version = "^1", python = "<3.9"}, {version = "~2.1", python = "^3.9", extras = ["x"]}]
    """
    assert sets_of({"pyproject.toml": pyproject}) == {
        "test-core": ["a", "b"],
        "all": ["a", "b"],
        "dev": ["c"],
        "lint": ["d"],
        "unit": ["e[x]<2.2,>=2.1"],
    }


@pytest.mark.parametrize(
    ("poetry", "standard"),
    [
        ("^1.2.3", ">=1.2.3,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("^0.0.3", ">=0.0.3,<0.0.4"),
        ("^0.0", ">=0.0,<0.1"),
        ("^1.0b2", ">=1.0b2,<2"),
        ("~1", ">=1,<2"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("1.2.*", "==1.2.*"),
        (">= 1.2 < 1.5", ">=1.2,<1.5"),
        ("~2.7 || ^3.6", ">=2.7,<4"),
        ("^3.0 || ^2.8", ">=2.8,<4"),
        ("1.4 || 1.2.*", ">=1.2,<=1.4"),
        (">=3 || ^1", ">=1"),
        ("*", ""),
    ],
)
def test_poetry_versions(poetry, standard):
    assert SpecifierSet(to_specifier(poetry)) == SpecifierSet(standard)


def test_poetry_metadata():
    pyproject = """
        [tool.poetry]
        name = "thing"
        extras = {fast = ["Speed_Up"]}
        [tool.poetry.dependencies]
        python = "^3.9"
        speed-up = {version = "1.0", optional = true}
        core = {path = "../core"}
    """
    metadata = read_metadata(tree_of({"app/pyproject.toml": pyproject, "core/setup.py": ""}), "app")
    assert SpecifierSet(metadata.python) == SpecifierSet(">=3.9,<4")
    assert [folder_of(each) for each in metadata.runtime] == ["core"]
    assert texts(metadata.extras["fast"]) == ["speed-up==1.0"]


def test_setup_py_is_read_and_not_run():
    script = (
        "from setuptools import setup\nraise SystemExit\nBASE = ['a']\nmore = dict(name='thing')\n"
        "setup(install_requires=BASE + ['b'], tests_require='t', **more,\n"
        "      extras_require={'x': [*BASE], ':python_version<\"3\"': ['old']})"
    )
    files = {"setup.py": script, "setup.cfg": "[options]\npython_requires = >=3.8"}
    metadata = read_metadata(tree_of(files), "")
    assert (metadata.name, metadata.python) == ("thing", ">=3.8")
    assert texts(TARGET.select(metadata.runtime)) == ["a", "b"]
    assert texts(metadata.extras["x"]) == ["a"]
    assert sets_of(files) == {"tests_require": ["t"]}


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[tool.ruff]\nline-length = 100"},
        {"pyproject.toml": "not = [toml"},
        {"pyproject.toml": "project = 3\ntool = []"},
        {"setup.cfg": "[flake8]\nignore = E501"},
        {"setup.py": "def setup(app): ..."},
    ],
)
def test_these_declare_no_project(files):
    assert read_metadata(tree_of(files), "") is None
    assert sets_of(files) == {}


def test_tox_factors_references_and_includes():
    tox = (
        "[base]\ndeps = shared\n[testenv]\ndeps =\n {[base]deps}\n -r{toxinidir}/more.txt\n"
        " py{310,311}: new\n py38, pypy: old\n !cov: plain\n[testenv:docs]\ndeps = sphinx"
    )
    assert sets_of({"tox.ini": tox, "more.txt": "included"}) == {
        "tox test": ["shared", "included", "new", "plain"],
        "tox factors": ["old"],
        "tox docs": ["sphinx"],
    }


def test_nox_sessions():
    nox = "def tests(session):\n    session.install('-r', 'more.txt', 'a', *rest)"
    assert sets_of({"noxfile.py": nox, "more.txt": "b"}) == {"nox tests": ["b", "a"]}


LOCKS = {
    "uv.lock": """package = [
        {name = "A", version = "1", source = {registry = "x"}, resolution-markers = ["python_version >= '3.10'"]},
        {name = "A", version = "2", source = {registry = "x"}, resolution-markers = ["sys_platform == 'win32'"]},
        {name = "own", version = "1", source = {editable = "."}}]""",
    "poetry.lock": """package = [
        {name = "a", version = "1", python-versions = ">=2.7, !=3.0.*", markers = {main = "extra == 'x'"}},
        {name = "a", version = "2", python-versions = ">=3.12"},
        {name = "own", version = "1", source = {type = "directory"}}]""",
    "pylock.toml": 'packages = [{name = "a", version = "1"}, {name = "own", directory = {path = "."}}]',
    "pylock.test.toml": 'packages = [{name = "a", version = "1"}, {name = "own", directory = {path = "."}}]',
    "pdm.lock": 'package = [{name = "a", version = "1"}, {name = "own", version = "1", path = "."}]',
    "Pipfile.lock": '{"default": {"a": {"version": "==1"}}, "checks": {"own": {"path": "."}}}',
}


@pytest.mark.parametrize("name", LOCKS)
def test_a_lock_pins_what_comes_from_an_index_for_this_python(name):
    lock = find_lock(tree_of({name: LOCKS[name]}), "packages/member", TARGET)
    assert (lock.source, lock.versions, lock.names) == (name, {"a": "1"}, {"a", "own"})


@pytest.mark.parametrize(
    ("name", "table", "key", "selector"),
    [
        ("poetry.lock", "package", "markers", "extra == 's'"),
        ("poetry.lock", "package", "markers", "'s' != extra"),
        ("pylock.toml", "packages", "marker", "'test' in dependency_groups"),
        ("pylock.toml", "packages", "marker", "('a' in extras or 'b' not in extras)"),
    ],
)
def test_a_clause_about_extras_does_not_hide_the_rest_of_a_marker(name, table, key, selector):
    text = "".join(
        f"[[{table}]]\nname = 'six'\nversion = '{version}'\n{key} = \"python_version {python} and {selector}\"\n"
        for version, python in (("1.15", "< '3.12'"), ("1.17", ">= '3.12'"))
    )
    assert find_lock(tree_of({name: text}), "", TARGET).versions == {"six": "1.15"}
    assert find_lock(tree_of({name: text}), "", TargetPython("3.12.0")).versions == {"six": "1.17"}


def test_a_pipfile_has_categories_and_marker_keys():
    pipfile = """
        [scripts]
        go = "run"
        [packages]
        a = "*"
        windows = {version = "*", sys_platform = "== 'win32'"}
        [test]
        b = {version = ">=1", os_name = "== 'posix'"}
    """
    assert sets_of({"Pipfile": pipfile}) == {"main": ["a"], "test": ["b>=1"]}


def test_poetry_groups_include_others():
    pyproject = """
        dependency-groups.lint = ["c"]
        [tool.poetry.group]
        dev = {include-groups = ["Test"], dependencies = {a = "*"}}
        test = {include-groups = ["lint", "dev"], dependencies = {b = "*"}}
    """
    found = read_sets(tree_of({"pyproject.toml": pyproject}), "", TARGET)
    assert sorted(text for each in found if each.name == "dev" for text in texts(each.requirements)) == ["a", "b", "c"]


def test_tox_in_toml_follows_references_and_conditions():
    tox = """
        [env_run_base]
        deps = ["a", {replace = "if", condition = "factor.x", then = ["b"], else = "c"}]
        constraints = ["limits.txt"]
        [env_base.more]
        deps = [{replace = "ref", of = ["env_run_base", "deps"], extend = true}, "d"]
        [env.most]
        deps = [{replace = "ref", env = "other", key = "deps"}]
        [env.circle]
        deps = [{replace = "ref", env = "circle", key = "deps"}]
    """
    files = {"tox.toml": tox, "limits.txt": "a<2"}
    assert sets_of(files) == {"tox test": list("abc"), "tox more": list("abcd"), "tox most": list("abc")}
    assert texts(next(read_sets(tree_of(files), "", TARGET)).constraints) == ["a<2"]


def test_hatch_has_groups_overrides_and_built_in_plugins():
    pyproject = """
        dependency-groups.checks = ["a"]
        [tool.hatch.envs.hatch-test]
        dependency-groups = ["checks"]
        [tool.hatch.envs.hatch-test.overrides]
        matrix.kind.extra-dependencies = ["b", {value = "c", if = ["x"]}, {value = "no", platform = ["macos"]}]
        platform.windows.dependencies = ["no"]
    """
    found = sets_of({"pyproject.toml": pyproject})
    assert (found["hatch hatch-test"][:-1], found["hatch overrides"][:-1]) == (["a"], ["b", "c"])
    assert "pytest-mock" in found["hatch built-in plugins"]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("six=1.15.0", "is not a requirement"),
        ("attrs 23.1.0", "is not a requirement"),
        ("--requirment more.txt", "is not a requirement"),
        ("six; python_versoin < '3'", "is not a requirement"),
        ("six; os_name ~= 'a'", "has a marker"),
        ("-e . ; nonsense", "has a marker"),
        ("-r absent.txt", "includes a file"),
        ("-c https://example.invalid/c.txt", "includes an address"),
        ("-e ../sibling", "is a path"),
        ("git+https://example.invalid/x.git", "is an address without a name"),
        ("--pre", "is an option"),
    ],
)
def test_a_line_that_is_not_used_gets_a_notice_with_its_place(line, problem):
    tree = tree_of({"r.txt": "-r inner.txt", "inner.txt": f"a \\\n >=1\n\n# why\n{line}\nb", "setup.py": ""})
    found = read_requirements(tree, "r.txt")
    (notice,) = found.notices
    assert str(notice).startswith(f"inner.txt, line 5: {line!r} {problem}")
    assert texts(found.requirements) == ["a>=1", "b"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", "[project]\ndependencies = ['six=1']"),
        ("pyproject.toml", "[dependency-groups]\ntest = ['six=1']"),
        ("pyproject.toml", "[tool.poetry.dependencies]\nsix = 'latest'"),
        ("pyproject.toml", "[tool.poetry.dependencies]\nsix = '^1 || ^3'"),
        ("pyproject.toml", "[tool.poetry.dev-dependencies]\nsix = {markers = 'linux'}"),
        ("pyproject.toml", "[dependency-groups]\ntest = [{include-group = 'absent'}]"),
        ("Pipfile", "[packages]\nsix = {sys_platform = 'win32'}"),
        ("setup.py", "from setuptools import setup\nsetup(install_requires=['six=1'])"),
        ("setup.cfg", "[options]\ninstall_requires = six=1\n[metadata]\nname = x"),
        ("tox.ini", "[testenv]\ndeps = six=1"),
        ("noxfile.py", "def tests(session):\n    session.install('--upgrade', 'six=1')"),
    ],
)
def test_entries_of_other_files_get_notices_too(name, text):
    tree = tree_of({name: text})
    holders = [*filter(None, [read_metadata(tree, "")]), *read_sets(tree, "", TARGET)]
    assert [(notice.file, notice.line) for each in holders for notice in each.notices] == [(name, 2)]


def test_an_address_keeps_its_name_and_its_subdirectory():
    lines = "https://example.invalid/a-1-py3-none-any.whl\nhttps://example.invalid/x.zip#egg=b&subdirectory=lib"
    assert [(each.name, each.url) for each in read_requirements(tree_of({"r": lines}), "r").requirements] == [
        ("a", "https://example.invalid/a-1-py3-none-any.whl"),
        ("b", "https://example.invalid/x.zip#subdirectory=lib"),
    ]


def test_built_metadata_tells_of_what_it_cannot_read():
    (notice,) = built_metadata(b"Name: x\nRequires-Dist: a (>=1.*x)", TARGET).notices
    assert str(notice) == "the built metadata of x: 'a (>=1.*x)' is not a requirement"


def test_built_metadata_separates_the_extras():
    data = (
        b"Name: x\nProvides-Extra: Fast\nRequires-Dist: a\nRequires-Dist: b; extra == 'fast'\n"
        b"Requires-Dist: c; os_name == 'nt'\n\nRequires-Dist: prose"
    )
    metadata = built_metadata(data, TARGET)
    assert (texts(metadata.runtime), texts(metadata.extras["fast"])) == (["a"], ["b"])


@pytest.mark.parametrize(
    ("specifier", "expected"),
    [
        (">1,<1.1", True),
        ("==1.*,!=1.0", True),
        ("<1", True),
        ("==1,==2", False),
        (">=2,<2", False),
        ("~=1.4,>=2", False),
        (">=1,!=1.*", True),
    ],
)
def test_satisfiable(specifier, expected):
    assert satisfiable(SpecifierSet(specifier)) is expected


def test_a_folder_that_is_no_venv(tmp_path):
    with pytest.raises(UsageError, match="bad-venv"):
        read_venv(tmp_path)
