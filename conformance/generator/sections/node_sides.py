"""§24.2: the test files of JavaScript. Records name their side's id, so a wrong side is a `record-mismatch`."""

from collections.abc import Iterator, Sequence
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.layered import in_layers
from conformance.generator.records import MODULE

LEVEL = 2


def cases() -> Iterator[Case]:
    folders = ["test/a.js", "a/spec/b.json", "specs/a", "a/__test__/b", "a/__tests__/b/package.json", "a/__mocks__/b"]
    folders += ["a/__snapshots__/b", "__fixtures__/a", "fixtures/a", "testdata/a", "test-utils/a", "test-helpers/a"]
    yield _sorted("folders", "JS3", tests=folders, product=["testing/a.js", "Test/a.js", "b/test", "mocks/a.js"])
    modules = ["test.js", "tests.cjs", "spec.mts", "test-a.ts", "a-test.jsx", "a_test.mjs", "a_spec.tsx", "a.tests.js"]
    yield _sorted("modules", "JS4", tests=modules, product=["latest.js", "a-spec.js", "test-a.json", "test.mtsx"])
    support = ["a.test.ts", "a.spec.md", "a.snap", "a.js.snapshot", "jest.config.json", "vitest.unit.config.ts"]
    support += ["a/jest-setup.js", "vitest.workspace.ts", "src/setupTests.ts", "testUtils.js", ".mocharc.yml"]
    product = ["package.json", "tsconfig.json", "vite.config.ts", "babel.config.js", "setup.js", "jest.reconfig.js"]
    yield _sorted("support", "JS5", tests=[*support, "mocha.opts"], product=product)
    corrections = {"added_test_files": ["tools"], "removed_test_files": ["test/lib", "tests"]}
    yield _sorted("corrections", "JS6", tests=["tools/a.js", "test/a.js"], product=["test/lib/a.js"], claim=corrections)
    yield from _configurations()
    outside = {"run.compiled": {"source": "", "output": "../dist"}}
    yield _jest("compiled-outside", "JS2", "unsafe-path", predicate=outside)


def _configurations() -> Iterator[Case]:
    old, new, copy = {"package.json": b"old"}, {"package.json": b"new"}, {".exf.package.json": b"new"}
    config = {"run.config": "package.json"}
    sides = {"buggy": {**FIXED, **BUGGY, **old, **copy}, "fixed": {**FIXED, **new, **copy}}
    states: dict[str, Any] = {"buggy": {**BUGGY, **old}, "fixed": {**FIXED, **new}}
    yield _jest("shared-package-json", "JS7", "ok", sides=sides, predicate=config, **states)
    yield _jest("configuration-only-on-buggy", "JS7", "bad-statement", buggy={**BUGGY, **old}, predicate=config)


def _jest(name: str, rules: str, answer: str, **changes: Any) -> Case:
    return in_layers(name, rules, answer, ecosystem="node", run="jest", **changes)


def _sorted(name: str, rules: str, *, tests: Sequence[str], product: Sequence[str], **changes: Any) -> Case:
    """Return a case in which every path differs between the states, so the buggy side's id shows which are tests."""
    paths = [*tests, *product]
    buggy = {**BUGGY, **dict.fromkeys(paths, b"old")}
    fixed = {**FIXED, **dict.fromkeys(paths, b"new")}
    return _jest(name, rules, "ok", buggy=buggy, fixed=fixed, test_places=[MODULE, *tests], **changes)
