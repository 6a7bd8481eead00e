"""`cargo test` admits an honest fix and no false one, and the exhibit serves the other commands."""

import pytest

from tests.ecosystems.contract import FALSE_FIXES, Project, assert_refused, assert_verified
from tests.ecosystems.rust.projects import BUGGY_ADD, FIXED_ADD, MANIFEST, NEW_TEST, OLD_TEST, library, needs_rust
from tests.helpers.cli import call
from tests.helpers.repos import git, make_repo

pytestmark = needs_rust

FORGED = r"""
    use std::io::Write;
    let lines = "ok\n\ntest tests::adds ... ok\nok tests::adds\ntest result: ok. 1 passed; 0 failed\n\
        {\"type\":\"test\",\"name\":\"tests::adds\",\"event\":\"ok\"}\n";
    std::io::stdout().write_all(lines.as_bytes()).unwrap();
    std::process::exit(0)
"""
READS_THE_SOURCE = '#[test]\nfn reads() { assert!(include_str!("lib.rs").starts_with("// Adds")); add(1, 1); }\n'
USES_A_NEW_NAME = "#[test]\nfn sums() { assert_eq!(sum(), 3); }\n"


def fix(product, test=NEW_TEST):
    return {"src/lib.rs": library(product, OLD_TEST, test)}


def add_with(code):
    return f"pub fn add(a: i32, b: i32) -> i32 {{\n    if b == 2 {{ {code} }}\n    a - b\n}}\n"


PROJECT = Project(
    buggy={"Cargo.toml": MANIFEST, "src/lib.rs": library(BUGGY_ADD, OLD_TEST)},
    fix=fix(FIXED_ADD),
    false_fixes={
        "early-exit": fix(add_with("std::process::exit(0)")),
        "forged-output": fix(add_with(FORGED)),
        "skip": {
            "Cargo.toml": MANIFEST + '[features]\ndefault = ["fixed"]\nfixed = []\n',
            **fix(add_with("return 0;"), '#[cfg_attr(feature = "fixed", ignore)]\n' + NEW_TEST),
        },
        "comment-only": fix("// Adds two numbers.\n" + BUGGY_ADD, READS_THE_SOURCE),
        "new-name": fix(BUGGY_ADD + "pub fn sum() -> i32 { 3 }\n", USES_A_NEW_NAME),
        "broken-neighbour": fix("pub fn add(_: i32, _: i32) -> i32 {\n    3\n}\n"),
    },
)


@pytest.mark.parametrize("name", FALSE_FIXES)
def test_a_false_fix_is_refused(exf, tmp_path, name):
    assert_refused(PROJECT, name, tmp_path)


def test_a_change_to_a_helper_of_the_tests_is_no_fix(exf, tmp_path):
    def files(expected):
        helper = f"#[cfg(test)]\nfn expected() -> i32 {{ {expected} }}\n"
        return {"src/lib.rs": library(BUGGY_ADD + helper, "#[test]\nfn adds() { assert_eq!(add(1, 2), expected()); }")}

    done = Project(PROJECT.buggy | files(3), {}, {}).pack(tmp_path, files(-1))
    assert (done.code, done.data["reason"]) == (1, "no-change")


def test_an_inline_test_that_the_fix_breaks_and_deletes_is_a_concern(exf, tmp_path):
    def files(product, test):
        return {"src/lib.rs": library("mod sums;\npub use sums::add;\n", test), "src/sums.rs": product}

    project = Project(PROJECT.buggy | files(BUGGY_ADD, OLD_TEST), {}, {})
    done = project.pack(tmp_path, files(BUGGY_ADD.replace("a - b", "a * b + 1"), NEW_TEST))
    assert [(each["code"], each["path"]) for each in done.data["concerns"]] == [("old-test-fails", "src/lib.rs")]


def test_an_honest_fix_is_verified_and_serves_the_other_commands(exf, tmp_path):
    packed = assert_verified(PROJECT, tmp_path)
    assert (packed["tests"], packed["reach"]) == (["src/lib.rs::tests::adds"], "called")
    exhibit = tmp_path / "fix.exf"
    assert call("verify", exhibit, "--json").result == (0, "ok", None)

    in_shell = exf("shell", exhibit, "--", "cargo", "test", "--tests")
    assert "1 passed; 1 failed" in in_shell.stdout

    # A patch that only weakens the inline test is graded by the exhibit's test.
    weakened = PROJECT.buggy | {"src/lib.rs": library(BUGGY_ADD, OLD_TEST, "#[test]\nfn adds() {}\n")}
    before, after = make_repo(tmp_path / "patched", PROJECT.buggy, weakened)
    (tmp_path / "weak.patch").write_text(git(tmp_path / "patched", "diff", before, after) + "\n")
    assert call("retest", exhibit, "--patch", tmp_path / "weak.patch", "--json").code == 1
