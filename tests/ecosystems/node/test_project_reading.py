"""What the planner reads from a project: its build commands, the packages that its tests need, and its Node.js."""

import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.rules.node.runs import JestRun, MochaRun
from tests.ecosystems.node.installing import catalog_of, tree_of
from verifier.ecosystems.node.manifests import Manifest, Project
from verifier.ecosystems.node.plan.builds import build_commands
from verifier.ecosystems.node.plan.needs import NeedFinder
from verifier.ecosystems.node.plan.node_choice import choose_node


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"build": "tsc -p 'a && b.json'"}, [("tsc", "-p", "a && b.json")]),
        ({"prebuild": "rimraf dist", "build": "yarn tsc && eslint ."}, [("rimraf", "dist"), ("tsc",)]),
        (
            {"pretest": "npm run -s make -- -v && npm run lint", "make": "babel src", "lint": "xo"},
            [("babel", "src", "-v")],
        ),
        ({"build": "run-p build:*", "build:a": "a", "build:b": "npx b", "build:b:watch": "c"}, [("a",), ("b",)]),
        ({"build": "cross-env MODE=cjs pnpm make", "make": "rollup -c"}, [("env", "MODE=cjs", "rollup", "-c")]),
        (
            {"build": "cat a.js > b.js; cp src/*.json dist"},
            [("sh", "-c", "cat a.js > b.js"), ("sh", "-c", "cp src/*.json dist")],
        ),
        ({"pretest": "tsc --noEmit", "prepare": "husky && tsc"}, [("tsc",)]),
        ({"build": "npm run build"}, []),
    ],
)
def test_a_build_script_becomes_commands_that_need_no_package_manager(scripts, expected):
    project = Project.of(tree_of({"package.json": {"scripts": scripts}}), "")
    assert list(build_commands(project, "", [""])) == expected


def test_members_are_built_after_those_that_they_import():
    files = {
        "package.json": {"workspaces": ["*"]},
        "a/package.json": {"name": "a", "dependencies": {"b": "*"}, "scripts": {"build": "make-a"}},
        "b/package.json": {"name": "b", "scripts": {"build": "make-b"}},
    }
    first, second = build_commands(Project.of(tree_of(files), ""), "a", ["a", "b"])
    assert (first[2].endswith("&& make-b"), first[3], second) == (True, "../b", ("make-a",))


def test_a_member_without_a_script_is_built_by_the_root_but_not_with_all_others():
    files = {"package.json": {"workspaces": ["*"], "scripts": {"build": "tsc -b --verbose"}}}
    for member in "ab":
        files |= {f"{member}/package.json": {"name": member}, f"{member}/tsconfig.json": {}}
    assert build_commands(Project.of(tree_of(files), ""), "", ["a"]) == (("tsc", "-b", "--verbose", "./a"),)


def test_tsc_cannot_take_the_folder_of_a_scope_for_a_file_of_arguments():
    files = {
        "package.json": {"workspaces": ["@shop/*"], "scripts": {"build": "tsc -b"}},
        "@shop/tax/package.json": {"name": "@shop/tax"},
        "@shop/tax/tsconfig.json": {},
    }
    assert build_commands(Project.of(tree_of(files), ""), "", ["@shop/tax"]) == (("tsc", "-b", "./@shop/tax"),)


def needed(run, files, wanted, unwanted):
    files = {
        **files,
        "package.json": {**files.get("package.json", {}), "devDependencies": dict.fromkeys(wanted + unwanted, "1")},
    }
    found = NeedFinder(catalog_of(files), run).find([tree_of(files)], ["test/a.test.ts"], {})
    return sorted(name for _, name in found)


def test_the_tests_need_what_they_import_and_what_the_configuration_names():
    files = {
        "test/a.test.ts": "import type { T } from 'types-only'\nimport x from '../src/x.js'\nimport 'chai/register'",
        "test/other.test.ts": "import 'puppeteer'",
        "src/x.ts": "export * from './deep'",
        "src/deep/index.ts": "const y = require('@s/util/sub')",
        ".babelrc": '{"presets": ["@babel/env"], "plugins": ["add-exports"]}',
        "tsconfig.json": '{ // strict\n"extends": "@tsconfig/strict/tsconfig.json"}',
    }
    wanted = [
        "@babel/preset-env",
        "@babel/register",
        "@s/util",
        "@tsconfig/strict",
        "babel-plugin-add-exports",
        "chai",
        "mocha",
    ]
    run = MochaRun(timeout_seconds=1, args=("--require", "@babel/register"))
    assert needed(run, files, wanted, ["eslint", "puppeteer", "types-only", "typescript", "@types/node"]) == wanted


def test_a_type_checker_brings_the_types():
    files = {"package.json": {"jest": {"preset": "ts-jest", "testEnvironment": "jsdom"}}}
    wanted = ["@types/jest", "jest", "jest-environment-jsdom", "ts-jest"]
    assert needed(JestRun(timeout_seconds=1), files, wanted, ["eslint"]) == wanted


@pytest.fixture
def three_nodes(tmp_path, monkeypatch):
    """Version 20 is on the PATH, and nvm has 18 and 22."""
    for version, folder in (("20.1.0", "bin"), ("18.2.0", "versions/node/a/bin"), ("22.3.0", "versions/node/b/bin")):
        program = tmp_path / folder / "node"
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\necho v{version} {program}\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for variable in ("HOME", "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "N_PREFIX"):
        monkeypatch.setenv(variable, str(tmp_path))


@pytest.mark.parametrize(
    ("files", "tool_wants", "option", "expected"),
    [
        ({}, "*", None, "20.1.0"),
        ({".nvmrc": "lts/*"}, "*", None, "20.1.0"),
        ({".nvmrc": "v18.9.1\r\n"}, ">=20", None, "18.2.0"),
        ({"package.json": {"engines": {"node": ">=21"}}}, "*", None, "22.3.0"),
        ({"package.json": {"engines": {"node": ">=18"}}}, "^22.1 || >=24", None, "22.3.0"),
        ({".nvmrc": "22"}, "*", "18", "18.2.0"),
    ],
)
def test_node_is_chosen_by_the_author_then_the_project_then_its_tools(three_nodes, files, tool_wants, option, expected):
    tool = Manifest("", {"name": "tool", "engines": {"node": tool_wants}})
    assert choose_node(Project.of(tree_of(files), ""), "", [tool], option).node.version == expected


def test_a_version_that_is_not_installed_is_named(three_nodes):
    project = Project.of(tree_of({".nvmrc": "24"}), "")
    assert choose_node(project, "", [], None).advice.startswith(
        ".nvmrc asks for Node.js 24, but the tests ran on 20.1.0"
    )
    with pytest.raises(CannotRun, match=r"Node\.js 24 is not installed"):
        choose_node(project, "", [], "24")
