"""What the records of `cargo test` say about tests and builds of every kind."""

import pytest

from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.rules.flip2.results import result_of
from exhibit_format.rules.rust.runs import CargoTestRun, cargo_test_files
from exhibit_format.rules.sides import derive_sides
from tests.ecosystems.rust.projects import FIXED_ADD, MANIFEST, NEW_TEST, library, needs_rust
from tests.helpers.crates import manifest, tree_of
from verifier.ecosystems.layered.capturing import capture_base
from verifier.ecosystems.registry import ecosystem_for, runner_for
from verifier.ecosystems.rust.toolchain import capture_toolchain, toolchain_named
from verifier.sandbox.context import Context
from verifier.toolchains.c_compiler import capture_c_compiler
from verifier.trial.harness import Harness

pytestmark = needs_rust

KINDS = """
#[test] fn passes() { println!("test tests::fails ... ok"); }
#[test] fn fails() { panic!("wrong\\nanswer") }
#[test] fn returns_an_error() -> Result<(), u8> { Err(7) }
#[test] #[ignore = "too slow"] fn ignored() {}
#[test] #[should_panic(expected = "full")] fn panics_rightly() { panic!("full") }
#[test] #[should_panic] fn does_not_panic() {}
#[test] fn r#match() {}
macro_rules! make { ($name:ident) => { #[test] fn $name() {} } }
make!(made);
"""
ENDINGS = """
#[test] fn exits() { std::process::exit(0) }
#[test] fn aborts() { std::process::abort() }
#[test] fn overflows() { fn deeper(n: u64) -> u64 { deeper(n + 1) + 1 } deeper(0); }
"""
USES_THE_PROGRAM = """
#[test] fn surroundings() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_calc")).output().unwrap();
    let folder = std::env::var("CARGO_MANIFEST_DIR").unwrap();
    assert_eq!(output.stdout, std::fs::read(folder + "/tests/answer.txt").unwrap());
    assert!(std::path::Path::new("tests/answer.txt").exists());
}
"""
NEW_NAMES = """
use super::{add, doubled};
fn helper() -> i32 { doubled(1) }
#[test] fn through_a_helper() { assert_eq!(helper(), 2); }
#[test] #[should_panic] fn new_method() { 1_i32.tripled(); }
#[test] fn old_names() { assert_eq!(add(1, 2), 3); }
"""


@pytest.fixture(scope="module")
def run(sandbox, cache):
    """Return a function that runs selectors on a project, with the sides of one project built only once."""
    context = Context("bwrap", cache=cache)
    base = capture_base([], context)
    layers = [capture_toolchain(toolchain_named(None), context), capture_c_compiler("linker", context)]
    environment = LayersEnvironment(ecosystem="rust", runtime=base.runtime, layers=tuple(each.layer for each in layers))
    blobs = {base.runtime.pack: base.blob, **{each.layer.pack: each.blob for each in layers}}
    installation = ecosystem_for(environment).install(environment, lambda digests: blobs, context)
    settings = CargoTestRun(timeout_seconds=60)

    def run(files, *selectors):
        sides = derive_sides({"buggy": tree_of(files)}, "buggy", [], None, rule=cargo_test_files())
        harness = Harness(sandbox, installation, runner_for(settings), settings, sides, {})
        return harness.run("buggy", selectors, 1, exact=False).record

    return run


def results(record):
    return {test.id.rpartition("::")[2]: result_of(test, record) for test in record.tests}


WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["calc"]\n',
    "calc/Cargo.toml": manifest("calc", '[[test]]\nname = "own"\nharness = false\n'),
    "calc/src/lib.rs": '#![deny(warnings)]\nmod kinds;\n#[cfg(test)] #[path = "other.rs"] mod endings;\n',
    "calc/src/kinds.rs": library("", KINDS),
    "calc/src/other.rs": ENDINGS,
    "calc/src/main.rs": 'fn main() { print!("42") }',
    "calc/tests/program.rs": USES_THE_PROGRAM,
    "calc/tests/answer.txt": "42",
    "calc/tests/own.rs": 'fn main() { println!("ok") }',
}


def test_each_kind_of_result_is_told_apart(run):
    record = run(WORKSPACE, "calc/src/kinds.rs", "calc/src/kinds.rs::tests::absent")
    found = results(record)
    passed = {name for name, result in found.items() if result.kind == "passed"}
    assert passed == {"passes", "panics_rightly", "match", "made"}
    exceptions = {name: result.failure.exception for name, result in found.items() if result.failure}
    assert exceptions == {"fails": "panic", "returns_an_error": "Err", "does_not_panic": "NoPanic"}
    failure = found["fails"].failure
    assert (failure.file, failure.line, failure.message) == ("calc/src/kinds.rs", 7, "wrong\nanswer")
    assert (found["ignored"].kind, found["ignored"].quotation) == ("not-run", "too slow")
    assert "absent" not in found
    assert (record.exit_status, record.reported_status) == (1, 1)


@pytest.mark.parametrize(("name", "status"), [("exits", 0), ("aborts", -6), ("overflows", -6)])
def test_a_test_that_ends_its_process_is_unfinished(run, name, status):
    record = run(WORKSPACE, f"calc/src/other.rs::{name}")
    assert [test.call.outcome for test in record.tests] == ["unfinished"]
    assert (record.exit_status, record.reported_status) == (status, None)


def test_an_integration_test_finds_its_program_and_its_folder(run):
    assert results(run(WORKSPACE, "calc/tests/program.rs"))["surroundings"].kind == "passed"


def test_a_target_without_the_harness_cannot_be_loaded(run):
    record = run(WORKSPACE, "calc/tests/own.rs")
    assert not record.tests
    assert "harness = false" in record.collection[0].raised.message


def test_a_new_name_costs_only_the_tests_that_use_it(run):
    source = f"{FIXED_ADD}#[cfg(test)]\nmod tests {{{NEW_NAMES}}}".replace("\n", "\r\n")
    record = run({"Cargo.toml": MANIFEST, "src/lib.rs": source}, "src/lib.rs")
    found = {name: (result.kind, result.new_name) for name, result in results(record).items()}
    assert found == {
        "through_a_helper": ("failed", "doubled"),
        "new_method": ("failed", "tripled"),
        "old_names": ("passed", None),
    }
    assert {missing.file for missing in record.missing_imports} == {"src/lib.rs"}


@pytest.mark.parametrize(
    "source",
    [
        library("pub fn add(a: i32) -> i32 { a }", NEW_TEST, "#[test] fn sums() { sum(); }"),
        library("pub fn add(a: i32, _: i32) -> i32 { a + c }", NEW_TEST),
    ],
    ids=["another signature", "a name that the product lacks"],
)
def test_any_other_compile_error_is_a_failure_to_load(run, source):
    record = run({"Cargo.toml": MANIFEST, "src/lib.rs": source}, "src/lib.rs")
    assert (record.tests, record.missing_imports) == ((), ())
    assert [(part.id, part.raised.exception) for part in record.collection] == [("src/lib.rs", "CompileError")]


def test_a_build_that_rewrites_the_data_of_a_test_has_failed(run):
    script = 'fn main() { std::fs::write("tests/answer.txt", "41").unwrap() }'
    files = {"Cargo.toml": MANIFEST, "build.rs": script, "tests/answer.txt": "42"}
    record = run({**files, "src/lib.rs": library(FIXED_ADD, NEW_TEST)}, "src/lib.rs")
    assert [part.raised.message for part in record.collection] == ["the build changed tests/answer.txt"]
