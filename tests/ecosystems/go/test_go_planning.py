"""Finding Go's tests, their settings and a toolchain, none of which runs a test."""

import pytest

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.rules.go.runs import GoTestRun
from tests.ecosystems.go.projects import GO_MOD, go_file, trees_of
from verifier.ecosystems.go.flags import Flags, split_flags
from verifier.ecosystems.go.plan.discovery import GoDiscovery
from verifier.ecosystems.go.plan.setup import GoTestSetup
from verifier.ecosystems.go.plan.toolchain_choice import choose_toolchain
from verifier.ecosystems.go.runner import GoTestRunner
from verifier.ecosystems.go.toolchains import find_toolchain, version_order
from verifier.ecosystems.runner_choice import RunnerRequest

DISCOVERY = GoDiscovery()
A_TEST = go_file("func TestA(t *testing.T) {}")


def settings_for(files, module="a_test.go", args=()):
    [tree] = trees_of(files)
    request = RunnerRequest(
        tree=tree, selectors=[module], directory="", args=args, env={}, timeout_seconds=60, record_version=2
    )
    return GoTestSetup().as_named(request)


def test_a_test_module_is_a_file_with_tests_that_go_would_run():
    files = {
        "a_test.go": A_TEST,
        "methods_test.go": go_file("func (s *Shelf) TestEmpty() {}"),
        "a.go": A_TEST,
        "_old_test.go": A_TEST,
        "testdata/a_test.go": A_TEST,
        "vendor/x/a_test.go": A_TEST,
        "helpers_test.go": go_file("func TestMain(m *testing.M) {}\nfunc Testify() {}\nfunc ExampleA() {}"),
    }
    assert DISCOVERY.test_modules(*trees_of(files), list(files)) == ["a_test.go", "methods_test.go"]


def test_changed_tests_are_those_whose_code_differs():
    source = """func TestA(t *testing.T) {{ {} }}
func TestB(t *testing.T) {{ rows({}) }}
func TestShelf(t *testing.T) {{ suite.Run(t, new(Shelf)) }}
func (s *Shelf) TestEmpty() {{ rows({}) }}
func (s *Shelf) TestFull() {{}}"""
    before, after = trees_of(
        {"a_test.go": go_file(source.format("", "1", "1"))},
        {"a_test.go": go_file(source.format("/* why */", "1, 2", "2"))},
    )
    changed = DISCOVERY.changed_tests("a_test.go", before, after)
    assert changed == ["a_test.go::TestB", "a_test.go::TestShelf::TestEmpty"]
    logged = DISCOVERY.tests_logged_as(["TestB/one/two"], after, ["a_test.go"])
    assert logged == {"TestB/one/two": ["a_test.go::TestB[one/two]"]}


def test_new_test_data_leads_to_the_tests_that_use_it():
    corpus = "p/testdata/fuzz/FuzzParse/0a1b"
    fuzz = go_file("func FuzzParse(f *testing.F) {}")
    [tree] = trees_of({"p/a.go": "", "p/a_test.go": A_TEST, "p/fuzz_test.go": fuzz, "p/rows_test.go": "", corpus: ""})
    assert DISCOVERY.related_modules(tree, ["p/a.go", corpus]) == ["p/fuzz_test.go"]
    assert DISCOVERY.related_modules(tree, ["p/a.go"]) == ["p/a_test.go"]
    assert DISCOVERY.related_modules(tree, ["p/a.go", "p/rows_test.go"]) == ["p/a_test.go", "p/fuzz_test.go"]


def test_a_helper_package_is_a_test_file_unless_the_product_imports_it():
    files = {
        "internal/testutil/a.go": "",
        "testhelpers/a.go": "",
        "a.go": go_file("", "example.org/shop/testhelpers"),
        "a_test.go": go_file("", "example.org/shop/internal/testutil"),
    }
    assert DISCOVERY.runner_files(None, *trees_of(files)) == ["internal/testutil"]


@pytest.mark.parametrize(
    ("constraint", "args"),
    [("integration && linux && !race", ("-tags=integration",)), ("go1.21", ()), ("!purego", ()), ("ignore", ())],
)
def test_a_test_file_gets_the_tags_that_it_needs(constraint, args):
    assert settings_for({"go.mod": GO_MOD, "a_test.go": f"//go:build {constraint}\n\n{A_TEST}"}).args == args


def test_a_project_without_go_mod_is_refused():
    with pytest.raises(UsageError, match=r"no go\.mod"):
        settings_for({"a_test.go": A_TEST})


def test_flags_are_sorted_into_those_of_the_build_and_of_the_binary():
    flags = split_flags(["--tags", "a,b", "-short", "-parallel=2", "-args", "-update=false"])
    assert flags == Flags(("-tags=a,b",), ("-test.short", "-test.parallel=2", "-update=false"))


@pytest.mark.parametrize("args", [["-overlay=x"], ["-run", "X"], ["./..."], ["-args", "-test.run=X"], ["-toolexec=x"]])
def test_a_flag_that_chooses_tests_or_code_is_refused(args):
    with pytest.raises(UsageError, match="go test cannot be given"):
        settings_for({"go.mod": GO_MOD, "a_test.go": A_TEST}, args=args)


def test_the_shell_command_names_the_packages_and_the_functions():
    run = GoTestRun(directory="app", args=("-short",), timeout_seconds=1)
    command = GoTestRunner().shell_command(run, ["app/a_test.go::TestA[row]", "app/p/b_test.go::TestB"])
    assert command == "go test -vet=off . ./p -run '^(TestA|TestB)$' -short"


def test_versions_sort_as_go_sorts_them():
    versions = ["1.9", "1.20", "1.21", "1.21beta1", "1.21rc2", "1.21.0", "1.21.10"]
    assert sorted(set(versions), key=version_order) == versions


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Two toolchains in the home folder, which are only ever looked at, and none on PATH."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    for version in ("1.98.1", "1.99.0"):
        (tmp_path / f"sdk/go{version}/bin").mkdir(parents=True)
        (tmp_path / f"sdk/go{version}/bin/go").touch()
        (tmp_path / f"sdk/go{version}/VERSION").write_text(f"go{version}\ntime 2040\n")


@pytest.mark.usefixtures("installed")
def test_the_toolchain_has_to_be_as_new_as_any_side_asks():
    trees = trees_of({"go.mod": "go 1.99\n"}, {"go.mod": "go 1.21\ntoolchain go1.100.0\n"})
    assert choose_toolchain(None, trees, ["go.mod"]).version == "1.99.0"
    with pytest.raises(CannotRun, match=r"go\.mod needs Go 1\.99, and the toolchain is Go 1\.98\.1"):
        choose_toolchain("1.98", trees, ["go.mod"])
    with pytest.raises(CannotRun, match=r"Go 1\.9 is not installed"):
        find_toolchain("1.9")
