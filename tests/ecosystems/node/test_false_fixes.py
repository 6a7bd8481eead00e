"""Each JavaScript runner admits an honest fix, and none of the false ones."""

import json

import pytest

from tests.ecosystems.contract import FALSE_FIXES, Project, assert_refused, assert_verified, needs

pytestmark = [pytest.mark.slow, needs("node", "npm"), pytest.mark.usefixtures("exf")]

MODULE = "test/calc.test.js"
CALC = "exports.add = function (a, b) {{ {add} }};\nexports.negate = function (a) {{ return {negate}; }};\n"
RUNNERS = {
    "node:test": ("node --test", {}, "const { it } = require('node:test');"),
    "mocha": ("mocha", {"mocha": "11.7.1"}, ""),
    "jest": ("jest", {"jest": "29.7.0"}, ""),
    "vitest": ("vitest run", {"vitest": "3.2.4"}, "import { it } from 'vitest';"),
}
PASSED_LINES = r"ok 1 - adds\n# pass 1\n  1 passing\nTests: 1 passed, 1 total\n"


def calc(add="return a - b;", negate="-a", further=""):
    return {"calc.js": CALC.format(add=add, negate=negate) + further}


def manifest(runner, **fields):
    script, dependencies, _ = RUNNERS[runner]
    return {"package.json": json.dumps({"scripts": {"test": script}, "devDependencies": dependencies, **fields})}


def module(runner, new_test=""):
    imports = f"{RUNNERS[runner][2]}\nconst assert = require('assert');\nconst calc = require('../calc.js');\n"
    return {MODULE: f"{imports}it('negates', () => {{ assert.strictEqual(calc.negate(1), -1); }});\n{new_test}\n"}


def project(runner):
    adds = module(runner, "it('adds', () => { assert.strictEqual(calc.add(1, 2), 3); });")
    skips = "(calc.add(1, 2) === 3 ? it.skip : it)('adds', () => { assert.strictEqual(calc.add(1, 2), 3); });"
    reads = "it('is mended', () => { assert(require('fs').readFileSync('calc.js', 'utf8').includes('mended')); });"
    uses_new_name = "it('sums', () => { assert.strictEqual(calc.sum(1, 2), 3); });"
    return Project(
        buggy=manifest(runner) | calc() | module(runner),
        fix=calc("return a + b;") | adds | manifest(runner, version="1.0.1"),
        false_fixes={
            "early-exit": calc("process.exit(0);") | adds,
            "forged-output": calc(f"require('fs').writeSync(1, '{PASSED_LINES}'); process.exit(0);") | adds,
            "skip": calc("return a + b;") | module(runner, skips),
            "comment-only": calc(further="// mended\n") | module(runner, reads),
            "new-name": calc(further="exports.sum = (a, b) => a + b;\n") | module(runner, uses_new_name),
            "broken-neighbour": calc("return a + b;", negate="a") | adds,
        },
    )


@pytest.mark.parametrize("runner", RUNNERS)
def test_an_honest_fix_is_verified(runner, tmp_path):
    assert_verified(project(runner), tmp_path)


@pytest.mark.parametrize("name", FALSE_FIXES)
@pytest.mark.parametrize("runner", RUNNERS)
def test_a_false_fix_is_refused(runner, name, tmp_path):
    assert_refused(project(runner), name, tmp_path)


def test_settings_and_set_up_files_that_a_fix_adds_reach_both_sides(tmp_path):
    test = "it('adds', () => { calc.add(1, 2); assert(global.isMended); });"
    changes = calc("return a - b - 0;") | module("mocha", test) | {"tools/prepare.js": "global.isMended = true;"}
    done = project("mocha").pack(tmp_path, changes | manifest("mocha", mocha={"require": "./tools/prepare.js"}))
    assert (done.code, done.data["reason"]) == (1, "passes-on-buggy"), done


BUILT = {
    "build.js": "const fs = require('fs'); fs.writeFileSync('calc.js', fs.readFileSync('src/calc.js'));",
    "src/calc.js": calc()["calc.js"],
}


def test_each_side_runs_its_own_build_and_not_a_stale_tracked_copy(tmp_path):
    built = project("node:test")
    built.buggy |= BUILT
    fix = {MODULE: built.fix[MODULE], "src/calc.js": built.fix["calc.js"]}
    done = built.pack(tmp_path, fix, "--build", "node build.js")
    assert (done.code, done.data.get("verdict")) == (0, "VERIFIED"), done


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("process.exit(3);", "the build failed"),
        (f"require('fs').appendFileSync('{MODULE}', ' ');", "the build changed"),
    ],
)
def test_a_build_that_fails_or_edits_a_test_is_a_record(script, words, tmp_path):
    built = project("node:test")
    built.buggy["build.js"] = script
    done = built.pack(tmp_path, built.fix, "--build", "node build.js")
    assert (done.code, done.data["reason"]) == (1, "setup-error"), done
    assert words in json.dumps(done.data)


def test_a_broken_neighbour_whose_name_the_product_makes_is_a_concern(tmp_path):
    named_by_product = "it(`gives ${calc.negate(2)}`, () => { assert.strictEqual(calc.negate(2), -2); });"
    adds = "it('adds', () => { assert.strictEqual(calc.add(1, 2), 3); });"
    buggy = manifest("node:test") | calc() | module("node:test", named_by_product)
    changes = calc("return a + b;", negate="-1") | module("node:test", f"{named_by_product}\n{adds}")
    done = Project(buggy, {}, {}).pack(tmp_path, changes, "--test", f"{MODULE}::adds")
    assert [concern["code"] for concern in done.data["concerns"]] == ["breaks-tests"]
