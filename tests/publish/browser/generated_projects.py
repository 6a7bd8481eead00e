"""Random projects whose names lie on both sides of each test-file rule.

A project is JSON. Its paths are spelled as in a statement, and each file is its mode and its content.
"""

# ruff: noqa: SIM905 (as lists, the names below would take a line each)

from tests.publish.browser.generated_rust import make_declarations, make_source

# Letters that fold to ASCII ones or are two units of UTF-16, line ends, and bytes that are no UTF-8.
ODD_PIECES = ["é", "\u212a", "\u017f", "\u0130", "\u0131", "🦀", "\n", "\r", "\u2028", "\0e9", "\0cc", *" ._-*"]

PYTHON_FOLDERS = """tests test testing test_a tests_a a_tests a_test src a b __pycache__ __snapshots__ snapshots
    cassettes test_helpers a_testing_utils testsupport a.dist-info A.EGG-INFO pytest _pytest.a sitecustomize""".split()
PYTHON_FILES = """test_a.py a_test.py a_tests.py tests.py test.py _test_a.py __init__.py __init__.py conftest.py a.py
    b.py a.pyc a.so testutil.py testing.py test_a.ambr snap_test_a.py snap_a test_a a .py pytest.ini .pytest.toml
    tox.ini pyproject.toml setup.cfg settings.py a_settings_b.py manage.py pluggy.py usercustomize.so .exf.tox.ini
    .exf.a.py.doctests""".split()
NODE_FOLDERS = """test tests spec specs __test__ __tests__ __snapshots__ __mocks__ __fixtures__ fixtures testdata
    test-utils test-helpers src src a a b lib lib testing __pycache__""".split()
NODE_FILES = """test.js tests.mts spec.cjs specs.js test-a.tsx a-test.ts a_test.jsx a.spec.mjs a_spec.cts a-spec.js
    a.tests.js a.test a.snap a.snapshot.b a.test.mjsx jest.config.js vitest-a.setup.ts mocha.a-b.preset.c jest.config
    jestconfig.js setupTests.ts testUtils.a testHelpers .mocharc.yml mocha.opts package.json a.js b.ts conftest.py
    .exf.package.json""".split()
GO_FOLDERS = """testdata test tests _test _testdata test_data test-data fixtures _fixtures test-fixtures __snapshots__
    .snapshots a a b b cmd __pycache__""".split()
GO_FILES = """a_test.go _test.go a.go a.golden a.txt go.mod go.sum go.work go.work.sum a.s a.c a.h a.cc a.cpp a.syso
    a.hpp testdata .exf.go.mod conftest.py""".split()
JUNIT_FOLDERS = "src src src/test src/test test tests .mvn target target a a b __pycache__".split()
JUNIT_FILES = """pom.xml pom.xml pom.xml A.java a.kt a.class a.c a.sh a.py a.txt a.cmake a.cmake.in a.mk Makefile
    makefile Makefile.am CMakeLists.txt meson.build build.gradle.kts build.xml test target .mvn""".split()
RUST_FOLDERS = "a a a b b lib tests testdata test_data test-data é".split()
RUST_FILES = """lib.rs main.rs mod.rs a.rs a.rs a.rs b.rs b.rs tests.rs a.snap Cargo.toml é.rs \0e9.rs .rs
    .exf.Cargo.toml""".split()

NAMES = {
    "pytest": (PYTHON_FOLDERS, PYTHON_FILES),
    "pytest/2": (PYTHON_FOLDERS, PYTHON_FILES),
    "unittest": (PYTHON_FOLDERS, PYTHON_FILES),
    "node-test": (NODE_FOLDERS, NODE_FILES),
    "vitest": (NODE_FOLDERS, NODE_FILES),
    "jest": (NODE_FOLDERS, NODE_FILES),
    "mocha": (NODE_FOLDERS, NODE_FILES),
    "go-test": (GO_FOLDERS, GO_FILES),
    "cargo-test": (RUST_FOLDERS, RUST_FILES),
    "maven": (JUNIT_FOLDERS, JUNIT_FILES),
    "junit": (JUNIT_FOLDERS, JUNIT_FILES),
}
MODULE_FOLDERS = "a a b b src tests json a.b sitecustomize __pycache__ k_b.dist-info K.B-1.EGG k-b.egg-info".split()
MODULE_FILES = """__init__.py __init__.py __init__.so __init__ a.py a.py b.py a.so a.t.so a.t.u.so json.py b.pyc a.pyo
    a.pth a b conftest.so usercustomize.py tox.ini test_a.py .py a.txt k__b.egg""".split()

MODES = ["100644"] * 12 + ["100755", "120000"]


def make_name(random, names):
    name = random.choice(names)
    if random.random() < 0.9 or "\0" in name or "/" in name:
        return name
    place = random.choice([0, len(name), random.randrange(len(name))])
    piece = random.choice([*ODD_PIECES, name[place : place + 1].swapcase() or "a"])
    varied = name[:place] + piece + name[place + random.randrange(2) :]
    if varied.strip("."):
        return varied
    return name


def make_paths(random, folder_names, file_names, count):
    """Paths that share their folders, since most rules look at what lies beside a file."""
    folders = [""]
    for _ in range(count // 3):
        folders.append(random.choice(folders) + make_name(random, folder_names) + "/")
    return [random.choice(folders) + make_name(random, file_names) for _ in range(count)]


def folders_above(path):
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def make_file(random, path):
    if path.endswith(".rs"):
        return [random.choice(MODES), make_source(random)]
    return [random.choice(MODES), random.choice("12")]


def make_state(random, base):
    """Most of the base's files, of which some are changed."""
    files, folders = {}, set()
    for path in random.sample(list(base), len(base) * 5 // 6):
        above = folders_above(path)
        if path not in folders and files.keys().isdisjoint(above):
            files[path] = base[path] if random.random() < 0.7 else make_file(random, path)
            folders.update(above)
    return files


def some(random, choices):
    return random.sample(choices, min(len(choices), random.choice([0, 0, 1, 2])))


def make_run(random, kind, files, modules):
    run = {"kind": kind, "timeout_seconds": 60}
    if kind in ("pytest", "pytest/2"):
        run["config"] = random.choice([None, *(path for path in files if path.endswith((".ini", ".toml", ".cfg")))])
    if kind in ("vitest", "jest", "mocha") or (kind in ("maven", "junit") and random.random() < 0.05):
        run["config"] = random.choice([None, random.choice(files)])
    if kind in ("pytest/2", "unittest"):
        run["doctest_modules"] = some(random, [*modules, random.choice(files)])
    own_fields = {
        "unittest": {"script": random.choice([None, "manage.py", random.choice(files)])},
        "go-test": {"module_files": some(random, files)},
        "cargo-test": {"manifests": some(random, files)},
        "maven": {"modules": [""]},
        "junit": {"command": ["make"], "reports": ["a.xml"], "file": "a"},
    }
    return run | own_fields.get(kind, {})


def make_pattern_and_path(random):
    """A pattern for a mission's `allow`, and a path that it may cover."""
    path = random.choice(make_paths(random, ["a", "ab", "[a]", "🦀", "\0e9"], ["a.b", "aab", "?", "\n"], 9))
    steps = []
    for name in path.split("/"):
        letter = random.choice(name)
        wildcards = ["*", "**", f"**/{name}", "?" * len(name), name.replace(letter, "?"), name.replace(letter, "*")]
        steps.append(random.choice([name, name, name, name.replace("\0e9", "?"), *wildcards]))
    start, end = random.choice(["", "", "", "", "/", "*/"]), random.choice(["", "", "", "/", "/**", "/*"])
    return start + "/".join(steps[: random.randint(1, 4)]) + end, path


def make_mission(random, places, modules):
    checks = [{"kind": "file", "path": random.choice(places)}]
    for module in modules:
        checks.append({"kind": "tests", "tests": [f"{module}::t"], "function": random.choice([None, None, "f"])})
    return {
        "kind": "mission",
        "checks": checks,
        "allow": random.choice([None, random.sample(places, 4)]),
        "hidden": some(random, places),
        "set_aside": some(random, places),
        "tests": some(random, places),
        "agent": {"name": "a", "network": False},
    }


def make_project(random, rules, kind, names=None):
    base = {path: make_file(random, path) for path in make_paths(random, *(names or NAMES[kind]), 24)}
    state_names = random.choice([["buggy"], ["buggy", "fixed"], ["buggy", "fixed"], ["buggy", "fixed"]])
    if rules.startswith("mission"):
        state_names = random.choice([["after", "before"], ["after", "before", "mission"]])
    states = {name: make_state(random, base) for name in state_names}
    giver_files = [path for path, (mode, _) in states[state_names[-1]].items() if mode != "120000"]
    places = sorted({*base, *(folder for path in base for folder in folders_above(path))})
    modules = random.sample(giver_files, random.choice([0, 1, 1, 2, 2]))

    claim = {"rules": rules, "text": "", "reruns": 1, "verdict": "VERIFIED"}
    claim["added_test_files"] = some(random, places)
    claim["removed_test_files"] = some(random, places) + some(random, [*modules, *folders_above(random.choice(places))])
    if rules.startswith("mission"):
        claim |= make_mission(random, places, modules)
    else:
        claim |= {"kind": "flip", "tests": [f"{module}::t" for module in modules]}
    withheld = random.sample(giver_files, 1) if random.random() < 0.15 else []
    return {"claim": claim, "run": make_run(random, kind, giver_files, modules), "states": states, "withheld": withheld}


def make_crate(random):
    """A flip of Rust files that do little but declare one another."""
    folders = ["", "src/", "src/a/", "src/a/a/", "src/b/"]
    paths = [folder + name for folder in folders for name in ("lib.rs", "mod.rs", "a.rs", "b.rs", "\0e9.rs", ".rs")]
    base = {path: ["100644", make_declarations(random)] for path in random.sample(paths, 20)}
    changes = {path: ["100644", make_declarations(random)] for path in random.sample(paths, 3)}
    claim = {"kind": "flip", "rules": "flip/2", "text": "", "tests": [], "reruns": 1, "verdict": "VERIFIED"}
    run = {"kind": "cargo-test", "timeout_seconds": 60}
    return {"claim": claim, "run": run, "states": {"buggy": base, "fixed": base | changes}, "withheld": []}


def make_build(random):
    """A flip of Python modules, with an import path and with files that a build might add."""
    project = make_project(random, "flip/1", "pytest", (MODULE_FOLDERS, MODULE_FILES))
    project["withheld"] = []
    project["run"]["config"] = None
    folders = ["", "c", *(folder for path in project["states"]["buggy"] for folder in folders_above(path))]
    products = {}
    for _ in range(16):
        path = "/".join([random.choice(folders), *random.sample(MODULE_FOLDERS, random.choice([0, 0, 1]))]).strip("/")
        path = f"{path}/{make_name(random, random.choice([MODULE_FILES] * 3 + [MODULE_FOLDERS]))}".lstrip("/")
        products[path] = make_file(random, path)
    environment = {
        "import_paths": some(random, folders),
        "package_folders": {key: random.choice(folders) for key in some(random, ["a", "b.a", "a.b", "json", "c"])},
        "wheels": [{"filename": "k_b-1-py3-none-any.whl", "sha256": "0" * 64}],
    }
    installed = some(random, ["json", "a", "b", "src"])
    return {"project": project, "environment": environment, "products": products, "installed": installed}
