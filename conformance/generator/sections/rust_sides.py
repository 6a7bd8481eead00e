"""§26.1 to §26.5: Rust's test files, and the splice of the tests inside product files.

Each case states its sides. Its records name their trees, so they fit only if the verifier derives the same bytes.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.flip2 import run2
from conformance.generator.layered import in_layers
from conformance.generator.records import MODULE, failing, passing

LEVEL = 2

_rust = partial(in_layers, ecosystem="rust", run="cargo-test")

_LIB = "src/lib.rs"
_OLD = "\nfn add() { 1 }"
_NEW = "\nfn add() { 2 }"
_OLD_TESTS = "\n#[cfg(test)]\nmod tests { fn old() {} }"
_NEW_TESTS = "\n#[cfg(test)]\nmod tests { fn new() {} }"

# In each, a reader that gets the tokens wrong ends the test module in the wrong place.
_TRICKY_TOKENS = {
    "line-comment": "// }\n",
    "nested-comment": "/* /* */ } */",
    "string": r'"\"}"',
    "string-that-ends-in-a-backslash": r'"\\"',
    "raw-string": r'r#"\" } "#',
    "raw-byte-string": r'br"\"',
    "raw-c-string": r'cr"\"',
    "word-that-ends-in-r": r'for"\"}"',
    "suffix-that-is-r": r'""r"\"}"',
    "characters": r"""'}' '"' '\'' b'{' '\u{7b}' 'é'""",
    "lifetimes": "f::<'a>('b, 'r#c)",
}
_TEST_ITEMS = {
    "all": '#[cfg(all(unix, all(test), feature = "x"))] mod checks {}',
    "attributes-around": "/// Checks.\n#[allow(unused)] #[cfg(test)] #[macro_use] pub(crate) mod checks {}",
    "inner-condition": "mod checks { //! Checks.\n #![cfg(test)] }",
    "bare-test": "#[test] fn adds() {}",
    "test-of-a-library": '#[tokio::test(flavor = "current_thread")] async fn adds() {}',
    "benchmark": "#[bench] fn adds(b: &mut Bencher) {}",
    "import": "#[cfg(test)] use std::{fmt, io};",
    "constant": "#[cfg(test)] const P: Point = Point { x: 1 }.moved();",
    "constant-function": "#[cfg(test)] const fn one() -> u8 { 1 }",
    "generic-argument": "#[cfg(test)] impl Grid<{ 1 }, { 2 }> {}",
    "macro": "#[cfg(test)] macro_rules! check { () => {} }",
}
_PRODUCT_ITEMS = {
    "any": "#[cfg(any(test, unix))] mod checks {}",
    "not": "#[cfg(not(test))] mod checks {}",
    "feature-named-test": '#[cfg(feature = "test")] mod checks {}',
    "conditional-attribute": "#[cfg_attr(test, derive(Debug))] struct Point;",
    "condition-in-a-comment": "// #[cfg(test)]\nmod checks {}",
    "inside-a-macro": "checks! { #[cfg(test)] mod checks {} }",
    "inside-an-impl": "impl Point { #[cfg(test)] fn check() {} }",
}


def cases() -> Iterator[Case]:
    yield from _of_places()
    yield from _of_tokens()
    yield from _of_items()
    yield from _of_the_splice()
    yield from _of_module_files()


def _of_places() -> Iterator[Case]:
    for path in ("crates/a/tests/data.txt", "src/tests.rs", "src/snapshots/a.snap", "testdata/a", "src/test_data/a"):
        yield _changed_file(f"test-file-{path.replace('/', '-').replace('_', '-').replace('.', '-')}", "RS1", path)
    removed = {"removed_test_files": ["src/testdata"]}
    yield _changed_file("snapshot-in-a-removed-folder", "RS1", "src/testdata/a.snap", is_test=False, claim=removed)
    for name, path in {"manifest": "Cargo.toml", "test-module": "src/test.rs", "benchmark": "benches/a.rs"}.items():
        yield _changed_file(f"product-{name}", "RS1", path, is_test=False)
    yield _changed_file("removed", "RS1", "src/tests.rs", is_test=False, claim={"removed_test_files": ["src/tests.rs"]})

    test = f"{_LIB}::tests::new"
    runs: dict[str, Any] = {"buggy_runs": [run2(failing(test=test))], "fixed_runs": [run2(passing(test))]}
    runs |= {"neighbours": {"fixed": [run2(passing(test))]}, "claim": {"tests": [test]}}
    yield _spliced("named-file-stays-product", "RS1 RS6", _OLD, _NEW + _NEW_TESTS, _OLD + _NEW_TESTS, **runs)

    listed = {"run.manifests": ["Cargo.toml"]}
    old, new, copy = {"Cargo.toml": "old"}, {"Cargo.toml": "new"}, {".exf.Cargo.toml": "new"}
    yield _with_sides("manifest-copy", "RS2", old, new, old | copy, new | copy, predicate=listed)
    yield _rust("manifest-absent", "RS2", "bad-statement", predicate=listed)
    yield _rust("manifest-outside", "RS2", "unsafe-path", predicate={"run.manifests": ["../Cargo.toml"]})


def _of_tokens() -> Iterator[Case]:
    for name, tokens in _TRICKY_TOKENS.items():
        tests = f"#[cfg(test)] mod tests {{ m!({tokens}); }}"
        yield _spliced(name, "RS3", _OLD, tests + _NEW, _OLD + tests)
    prefixes = {"byte-order-mark": "\ufeff", "shebang": '#!/bin/run "\n', "inner-attribute": "#! /**/\n[no_std]"}
    for name, prefix in prefixes.items():
        yield _spliced(name, "RS3", prefix + _OLD_TESTS + _OLD, _NEW_TESTS + _OLD, prefix + _NEW_TESTS + _OLD)
    wide = "#[cfg(\u2028test)]\r\nmod\u0085tests {}\r\n"
    yield _spliced("wide-spaces", "RS3", _OLD, _NEW + wide, _OLD + wide.rstrip())
    broken = {"comment": "/* /* */", "string": '"', "raw-string": 'r#""', "group": "(];", "closer": "}", "item": "fn"}
    for name, text in broken.items():
        yield _spliced(f"unreadable-{name}", "RS3 RS4 RS6", _OLD + text, _NEW + _NEW_TESTS, _OLD + text)
    yield _spliced("unreadable-with-the-tests", "RS6", _OLD + _OLD_TESTS, '"', _OLD + _OLD_TESTS)


def _of_items() -> Iterator[Case]:
    for name, item in _TEST_ITEMS.items():
        yield _spliced(f"test-item-{name}", "RS4 RS5", _OLD, item + _NEW, _OLD + item)
    for name, item in _PRODUCT_ITEMS.items():
        yield _spliced(f"product-item-{name}", "RS5", _OLD, item + _NEW, _OLD)
    for name, depth, result in (("at-the-depth", 15, _NEW_TESTS), ("past-the-depth", 16, "")):
        opening, closing = "mod a {" * depth, "}" * depth
        yield _spliced(name, "RS4", opening + closing, opening + _NEW_TESTS + closing, opening + result + closing)


def _of_the_splice() -> Iterator[Case]:
    same = "\nfn same() {}"
    yield _spliced("module-at-the-end", "RS6", _OLD + _OLD_TESTS + "\n", _NEW + _NEW_TESTS, _OLD + _NEW_TESTS + "\n")
    yield _spliced("fix-after-the-module", "RS6", _OLD_TESTS + _OLD, _NEW_TESTS + _NEW, _OLD + _NEW_TESTS)
    yield _spliced("before-a-shared-item", "RS6", _OLD + same, _NEW_TESTS + _NEW + same, _OLD + _NEW_TESTS + same)
    yield _spliced("second-of-equal-items", "RS6", same * 2, same + _NEW_TESTS + same, same + _NEW_TESTS + same)
    yield _spliced("only-the-buggy-side-has-tests", "RS6", _OLD + _OLD_TESTS, _NEW, _OLD)
    yield _spliced("head-without-a-line-feed", "RS6", "//! Adds.", "#[test] fn a() {}", "//! Adds.\n#[test] fn a() {}")
    inside = "mod a {{{}}}".format
    yield _spliced("nested", "RS6", inside(_OLD + _OLD_TESTS), inside(_NEW + _NEW_TESTS), inside(_OLD + _NEW_TESTS))
    yield _spliced("module-that-the-fix-adds", "RS6", _OLD, _OLD + inside(_NEW + _NEW_TESTS), _OLD)
    yield _spliced("module-that-the-fix-removes", "RS6", inside(_OLD + _OLD_TESTS), _NEW, inside(_OLD))
    yield _with_sides("file-that-the-fix-adds", "RS6", {}, {_LIB: _NEW + _NEW_TESTS}, {})
    yield _with_sides("file-that-the-fix-removes", "RS6", {_LIB: _OLD + _OLD_TESTS}, {}, {_LIB: _OLD})
    yield _with_sides("not-a-source", "RS6", {"a.txt": _OLD}, {"a.txt": _NEW + _NEW_TESTS}, {"a.txt": _OLD})


def _of_module_files() -> Iterator[Case]:
    for_tests = "#[cfg(test)] mod a;"
    declared = {
        "beside-the-root": ("src/a.rs", {_LIB: for_tests}),
        "in-its-folder": ("src/a/mod.rs", {_LIB: for_tests}),
        "below-a-module": ("src/b/a.rs", {_LIB: "mod b;", "src/b.rs": for_tests}),
        "beside-another-root": ("src/a.rs", {"src/root.rs": for_tests}),
        "in-an-inline-module": ("src/b/a.rs", {_LIB: "#[cfg(test)] mod b { mod a; }"}),
        "by-path": ("checks/c.rs", {_LIB: '#[cfg(test)] #[path = "../checks/c.rs"] mod a;'}),
        "through-another": ("src/a/b.rs", {_LIB: for_tests, "src/a.rs": "mod b;"}),
    }
    for name, (path, others) in declared.items():
        yield _changed_file(f"module-file-{name}", "RS7", path, others)
    for name, written, path in (("absolute", "/a.rs", "src/a.rs"), ("with-a-nul", "\0e9.rs", "src/\udce9.rs")):
        declaring = {_LIB: f'#[cfg(test)] #[path = "{written}"] mod a;'}
        yield _changed_file(f"module-path-{name}", "RS7", path, declaring, is_test=False)
    with_suffix = {_LIB: '#[cfg(test)] #[path = "b.rs"x] mod a;'}
    yield _changed_file("module-path-with-a-suffix", "RS7", "src/a.rs", with_suffix)
    both = {_LIB: "mod a;", "src/main.rs": for_tests}
    yield _changed_file("module-file-of-the-product-too", "RS7", "src/a.rs", both, is_test=False)
    removed = {"removed_test_files": ["src"]}
    yield _changed_file("module-file-removed", "RS7", "src/a.rs", {_LIB: for_tests}, is_test=False, claim=removed)

    mark = "#![cfg(test)]"
    old, new = {_LIB: "mod a;", "src/a.rs": mark + _OLD}, {_LIB: "mod a;", "src/a.rs": mark + _NEW}
    yield _with_sides("marked-file", "RS7", old, new, new)
    unmarked = old | {"src/a.rs": _OLD}
    yield _with_sides("file-that-the-fix-marks", "RS7", unmarked, new, unmarked)


def _spliced(name: str, rules: str, buggy: str, fixed: str, side: str, **changes: Any) -> Case:
    """Return a case in which one file has these texts in the two states, and on the buggy side."""
    return _with_sides(name, rules, {_LIB: buggy}, {_LIB: fixed}, {_LIB: side}, **changes)


def _changed_file(
    name: str, rules: str, path: str, others: Mapping[str, str] | None = None, *, is_test: bool = True, **changes: Any
) -> Case:
    buggy, fixed = {**(others or {}), path: _OLD}, {**(others or {}), path: _NEW}
    return _with_sides(name, rules, buggy, fixed, fixed if is_test else buggy, **changes)


def _with_sides(
    name: str,
    rules: str,
    buggy: Mapping[str, str],
    fixed: Mapping[str, str],
    buggy_side: Mapping[str, str],
    fixed_side: Mapping[str, str] | None = None,
    **changes: Any,
) -> Case:
    """Return a valid case whose states and sides also have these files."""
    sides = {
        "buggy": {**BUGGY, MODULE: FIXED[MODULE], **_encoded(buggy_side)},
        "fixed": {**FIXED, **_encoded(fixed_side or fixed)},
    }
    states: dict[str, Any] = {"buggy": {**BUGGY, **_encoded(buggy)}, "fixed": {**FIXED, **_encoded(fixed)}}
    return _rust(name, rules, "ok", sides=sides, **states, **changes)


def _encoded(files: Mapping[str, str]) -> dict[str, bytes]:
    return {path: text.encode() for path, text in files.items()}
