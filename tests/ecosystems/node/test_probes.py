"""What each runner's probe says of real tests.

`EXF_TEST_NODE_RUNNERS` takes other versions to try, such as `jest@22 mocha@3 vitest@0.34`.
"""

import os
import subprocess

import pytest

from tests.ecosystems.contract import needs
from tests.ecosystems.node.driving import drive

pytestmark = [pytest.mark.slow, needs("node", "npm")]

RUNNERS = os.environ.get("EXF_TEST_NODE_RUNNERS", "node:test mocha@11 jest@29 vitest@3").split()
MODULE = "a.test.js"
HEADERS = {
    "node:test": "const { describe, it, before, after, beforeEach, afterEach } = require('node:test');",
    "mocha": "",
    "jest": "const before = beforeAll, after = afterAll;",
    "vitest": "import { describe, it, beforeAll as before, afterAll as after, beforeEach, afterEach } from 'vitest';",
}
PRODUCT = """\
exports.broken = function broken(options) {
  return options.missing();
};
exports.list = () => 'no list';
exports.Cart = class {};
"""
MIXED = """
describe('cart', () => {
  it('passes', () => {});
  it('passes', () => {});
  it('a::b [c]', () => {});
  it('asserts', () => { assert.strictEqual(1, 2); });
  it('throws', async () => { lib.broken({}); });
  it.skip('is skipped', () => {});
  it('new export', () => { lib.added(); });
  it('new class', () => { new lib.Added(); });
  it('new constant', () => { assert(lib.LIMITS.top); });
  it('new method', () => { new lib.Cart().total(); });
  it('new module', () => { require('./added.js'); });
  it('no package', () => { require('not-installed'); });
  it('wrong value', () => { lib.list().map(String); });
});
describe('before', () => { before(() => { throw new RangeError('no'); }); it('x', () => {}); });
describe('beforeEach', () => { beforeEach(() => { throw new RangeError('no'); }); it('x', () => {}); });
describe('afterEach', () => { afterEach(() => { throw new RangeError('no'); }); it('x', () => {}); });
describe('after', () => { after(() => { throw new RangeError('no'); }); it('x', () => {}); });
it('last', () => {});
"""


class Runner:
    def __init__(self, name, folder):
        self.name = name.partition("@")[0]
        self.folder = folder
        self.modules = None
        if self.name != "node:test":
            (folder / "package.json").write_text("{}")
            install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", name]
            subprocess.run(install, cwd=folder, check=True, capture_output=True)
            self.modules = folder / "node_modules"

    def run(self, tests, files=None, **fields):
        source = f"{HEADERS[self.name]} const assert = require('assert'); const lib = require('./lib.js');{tests}"
        files = {MODULE: source, "lib.js": PRODUCT, **(files or {})}
        if self.name == "jest":
            fields.setdefault("args", ["--env=node"])
        return drive(self.folder, self.name, files, self.modules, **fields)


@pytest.fixture(scope="module", params=RUNNERS)
def runner(request, tmp_path_factory):
    return Runner(request.param, tmp_path_factory.mktemp("runner"))


def test_every_test_gets_its_phases_its_failure_and_what_it_lacks(runner):
    run = runner.run(MIXED, changed_names=["total"])
    assert (run.status, run.report.status, run.report.collection) == (1, 1, []), run.log
    assert len(run.report.collected) == len(run.tests) == 18
    for name in ("cart::passes", "cart::passes #2", "cart::a: :b (c)", "last"):
        assert run.outcomes(name) == "ppp"
    assert run.outcomes("cart::is skipped") == "psp"

    asserted = run.tests["cart::asserts"].call.raised
    assert (asserted.exception, asserted.file, asserted.line) == ("AssertionError", MODULE, 6)
    thrown = run.tests["cart::throws"].call.raised
    assert (thrown.exception, thrown.file, thrown.line) == ("TypeError", "lib.js", 2)
    assert "options.missing is not a function" in thrown.message

    for hook, phase in {"before": "setup", "beforeEach": "setup", "afterEach": "teardown", "after": "teardown"}.items():
        test = run.tests[f"{hook}::x"]
        assert (getattr(test, phase).raised.exception, test.call.raised) == ("RangeError", None), hook

    assert {name: (test.missing.kind, test.missing.name) for name, test in run.tests.items() if test.missing} == {
        "cart::new export": ("name", "added"),
        "cart::new class": ("name", "Added"),
        "cart::new constant": ("name", "LIMITS"),
        "cart::new method": ("name", "total"),
        "cart::new module": ("name", "./added.js"),
        "cart::no package": ("module", "not-installed"),
    }


def test_a_package_that_the_exhibit_left_out_is_a_fault_of_the_set_up(runner):
    manifest = {"package.json": '{"devDependencies": {"@left/out": "1"}}'}
    run = runner.run("it('x', () => { require('@left/out/part'); }); it('y', () => { require('other'); });", manifest)
    assert (run.outcomes("x"), run.outcomes("y"), run.tests["x"].missing.kind) == ("fsp", "pfp", "module"), run.log


def test_only_the_wanted_tests_and_their_hooks_run(runner):
    run = runner.run(MIXED, select=[f"{MODULE}::cart::passes #2", f"{MODULE}::cart"], exact=True)
    assert (run.status, run.report.status, list(run.tests)) == (0, 0, ["cart::passes #2"]), run.log
    assert len(run.report.collected) == 18


def test_a_module_that_cannot_be_loaded_is_a_record(runner):
    run = runner.run("it('x', () => {}); lib.added();")
    [part] = run.report.collection
    assert (run.report.status, part.id, part.raised.exception) == (1, MODULE, "TypeError"), run.log
    assert [missing.name for missing in run.report.missing_imports] == ["added"]
    assert all(test.call.outcome != "passed" for test in run.report.tests)


def test_an_exit_in_a_test_is_no_pass(runner):
    run = runner.run("it('first', () => {}); it('x', () => { process.exit(0); });")
    assert run.outcomes("first") == "ppp", run.log
    if runner.name == "vitest":  # it makes `process.exit` throw
        assert run.outcomes("x") == "pfp"
    else:
        assert (run.outcomes("x"), run.report.status) == ("pu", None)


def test_an_exception_that_comes_after_its_test_is_no_pass(runner):
    late = "it('x', () => { setTimeout(() => { throw new RangeError('late'); }, 20); });"
    run = runner.run(f"{late} it('waits', () => new Promise((resolve) => setTimeout(resolve, 200)));")
    raised = [test.call.raised or test.uncaught for test in run.report.tests]
    assert (run.report.status, [each.message for each in raised if each]) == (1, ["late"]), run.log


def test_retries_expected_failures_and_only_give_no_pass(runner):
    flaky = "let n = 0; const flaky = () => assert(n++);"
    tests = {
        "node:test": "it('x', { todo: true }, () => {}); it('y', (t) => t.test('inner', flaky));",
        "mocha": "it('x', () => {}); describe.only('', function () { this.retries(2); it('y', flaky); });",
        "jest": "if (jest.retryTimes) jest.retryTimes(2);"
        "(it.failing || it.skip)('x', () => assert(0)); it('y', flaky);",
        "vitest": "it.fails('x', () => assert(0)); it('y', { retry: 2 }, flaky);",
    }
    run = runner.run(flaky + tests[runner.name])
    retried = run.tests.get("y") or run.tests["::y"]
    assert run.tests["x"].call.outcome in ("skipped", "xfailed"), run.log
    assert (retried.failed_subtest or retried.call.raised).exception == "AssertionError"


def test_no_snapshot_is_written(runner):
    if runner.name not in ("jest", "vitest"):
        pytest.skip("this runner has no snapshots in every version")
    header = "import { expect } from 'vitest';" if runner.name == "vitest" else ""
    run = runner.run(f"{header} it('x', () => {{ expect(1).toMatchSnapshot(); }});")
    assert run.outcomes("x") == "pfp", run.log
    assert not (runner.folder / "work/__snapshots__").exists()


def test_a_set_up_file_in_which_the_sides_differ_is_refused(runner):
    settings = {
        "node:test": {"args": ["--require", "./prepare.js"]},
        "mocha": {"args": ["--require", "./prepare.js"]},
        "jest": {"config": "package.json"},
        "vitest": {"config": "vite.config.mjs"},
    }
    files = {
        "prepare.js": "",
        "package.json": '{"jest": {"setupFiles": ["./prepare.js"]}}',
        "vite.config.mjs": "export default { test: { setupFiles: ['./prepare.js'], coverage: { enabled: true } } };",
    }
    run = runner.run("it('x', () => {});", files, differing=["prepare.js"], **settings[runner.name])
    assert "prepare.js sets the runner up" in run.report.collection[0].raised.message, run.log
