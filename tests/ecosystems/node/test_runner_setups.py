"""Choosing a JavaScript runner and its settings from a project's files."""

import json

import pytest

from exhibit_format.errors import UsageError
from exhibit_format.model.fields import kind_of
from exhibit_format.rules.node.runs import Compiled
from tests.helpers.declared import tree_of
from verifier.ecosystems.node.plan.discovery import NodeDiscovery
from verifier.ecosystems.node.plan.runner_setups import RUNNER_SETUPS
from verifier.ecosystems.runner_choice import RunnerRequest, choose_runners


def settings(script=None, files=None, module="test/a.js", directory="", **manifest):
    """Return the proposed settings, and the files that would count as tests because they set the runner up."""
    scripts = {"test": script} if isinstance(script, str) else script
    tree = tree_of({"package.json": json.dumps({"scripts": scripts, **manifest}), module: "", **(files or {})})
    request = RunnerRequest(
        tree=tree, selectors=[module], directory=directory, env={}, timeout_seconds=60, record_version=2
    )
    [choice] = choose_runners(RUNNER_SETUPS, request)
    return choice.run, NodeDiscovery().runner_files(choice.run, tree)


@pytest.mark.parametrize(
    ("script", "kind", "node_args", "args"),
    [
        ("lint && nyc -r text mocha -r @babel/register -R dot --bail", "mocha", "", "-r @babel/register ./test"),
        ("mocha --timeout=9 --grep slow 'test/**/*.js'", "mocha", "", "--timeout 9 test/**/*.js"),
        ("c8 node --import tsx --test --test-reporter spec test/*.js", "node-test", "--import tsx", ""),
        ("tsx --test", "node-test", "--import tsx", ""),
        ("glob -c 'node --expose-gc --test' 'test/*.js'", "node-test", "--expose-gc", ""),
        ("standard && borp --coverage", "node-test", "", ""),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js -u", "jest", "--experimental-vm-modules", ""),
        ("vitest run --typecheck --coverage --environment jsdom", "vitest", "", "--environment jsdom"),
    ],
)
def test_a_script_keeps_only_what_bears_on_the_tests(script, kind, node_args, args):
    run, _ = settings(script)
    assert (kind_of(run), run.node_args, run.args) == (kind, tuple(node_args.split()), tuple(args.split()))


def test_the_variables_are_those_of_the_command_that_runs_the_module():
    scripts = {"test": "cross-env TZ=Asia/Tokyo npm run zones && LANG=C jest", "zones": "jest test/zones"}
    assert settings(scripts, module="test/zones.test.js")[0].env == {"TZ": "Asia/Tokyo"}
    assert settings(scripts)[0].env == {"LANG": "C"}


def test_an_import_decides_before_a_script_and_a_script_before_a_dependency():
    listed = {"devDependencies": {"vitest": "3"}}
    assert kind_of(settings("jest", {"test/a.js": "const { test } = require('node:test')"})[0]) == "node-test"
    assert kind_of(settings("jest", **listed)[0]) == "jest"
    assert kind_of(settings("own-tool test", **listed)[0]) == "vitest"


def test_a_workspace_member_without_settings_runs_from_the_root():
    files = {"packages/a/package.json": "{}", "vitest.config.ts": ""}
    run, _ = settings("vitest", files, module="packages/a/a.test.ts", directory="packages/a")
    assert (run.directory, run.config) == ("", "vitest.config.ts")


def test_compiled_tests_run_from_the_compilers_output():
    files = {"tsconfig.json": '{"compilerOptions": {\n// "rootDir": "x",\n"outDir": "./dist"}}'}
    run, _ = settings("tsc && node --test dist/test", files, module="test/a.ts")
    assert (run.compiled, run.build) == (Compiled(source="", output="dist"), (("tsc",),))


def test_what_a_configuration_names_to_set_up_becomes_a_test_file():
    files = dict.fromkeys(["tools/env.ts", "vite.config.ts", "src/index.ts"], "")
    config = "import base from './vite.config'; export default {setupFiles: ['./tools/env'], alias: './src/index.ts'}"
    assert settings("vitest", files | {"vitest.config.ts": config})[1] == ["tools/env.ts", "vite.config.ts"]
    assert settings("jest", files, jest={"setupFilesAfterEnv": ["<rootDir>/tools/env.ts"]})[1] == ["tools/env.ts"]
    assert settings("mocha", files | {".mocharc.yml": "require:\n  - tools/env.ts\n"})[1] == ["tools/env.ts"]
    assert settings("node --import=./tools/env.ts --test", files)[1] == ["tools/env.ts"]


@pytest.mark.parametrize(
    ("script", "source", "words"),
    [
        ("xo && ava", "", "need ava"),
        ("jest", "const test = require('tape');", "need tape"),
        ("bun test", "", "need bun"),
        ("karma start", "", "need karma"),
        ("vitest --browser=chromium", "", "browser mode"),
    ],
)
def test_another_runner_is_refused_at_once(script, source, words):
    with pytest.raises(UsageError, match=words):
        settings(script, {"test/a.js": source})
