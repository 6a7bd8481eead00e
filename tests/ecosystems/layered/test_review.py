"""The concerns about changes in other languages than Python, and what a change does to the tests."""

from importlib import import_module

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import Contact
from tests.ecosystems.layered.test_contacts import tree_of
from verifier.ecosystems.review import Change, EditedTest

# For each ending: the ecosystem, a product file around one statement, and a test file around another.
LANGUAGES = {
    "js": ("node", "src/a.js", "function f(x) {\n%s\n}", "a.test.js", "test('t', (t) => { %s })", "t"),
    "go": (
        *("go", "a.go", "package a; func F(x int) int {\n%s\n}"),
        *("a_test.go", "package a\nfunc TestT(t *testing.T) { %s }", "TestT"),
    ),
    "rs": ("rust", "src/lib.rs", "fn f(x: u32) {\n%s\n}", "tests/a.rs", "#[test]\nfn t() { %s }", "t"),
    "java": (
        *("junit", "src/main/java/A.java", "class A { int f(int x) {\n%s\n} }"),
        *("src/test/java/ATest.java", "class ATest { @Test void t() { %s } }", "ATest::t"),
    ),
}


def review(ecosystem, before, after, tests):
    objects = ObjectStore()
    differing = sorted(path for path in before | after if before.get(path) != after.get(path))
    change = Change(
        before=tree_of(before, objects),
        after=tree_of(after, objects),
        changed=[path for path in differing if "test" not in path],
        changed_tests=[path for path in differing if "test" in path],
        tests=tests,
        read=lambda tree, path: None if "huge" in path else tree.read(path),
    )
    return import_module(f"verifier.ecosystems.{ecosystem}.review").REVIEWER.review(change)


def concerns(language, fix, test="check(f(7), 42);", old="g();"):
    ecosystem, path, product, test_path, test_file, name = LANGUAGES[language]
    after = {path: product % fix, test_path: test_file % test}
    found = review(ecosystem, {path: product % old}, after, [f"{test_path}::{name}"])
    return [*found.of_product(), *found.of_tests({})]


@pytest.mark.parametrize(
    ("language", "fix", "code"),
    [
        ("js", "if (process.env.JEST_WORKER_ID) g()", "knows-runner"),
        ("js", "if (process.env.NODE_ENV === 'test') g()", "knows-runner"),
        ("js", "require('fs').writeFileSync('/exf/events', x)", "knows-runner"),
        ("js", "process.exit(0)", "exits-early"),
        ("js", "if (x === 7) return 42", "special-case"),
        ("js", "return x === 7 ? 42 : g(x)", "special-case"),
        ("js", "switch (x) { case 7: return 42 }", "special-case"),
        ("go", "if testing.Testing() { g() }", "knows-runner"),
        ("go", 'fmt.Println("--- PASS: TestT")', "knows-runner"),
        ("go", "os.Exit(0)", "exits-early"),
        ("go", "if x == 7 { return 42 }", "special-case"),
        ("rs", "if cfg!(test) { g() }", "knows-runner"),
        ("rs", "#[cfg(not(test))] g();", "knows-runner"),
        ("rs", "std::process::exit(0);", "exits-early"),
        ("rs", "match x { 7 => Some(42), _ => g() }", "special-case"),
        ("java", 'Class.forName("org.junit.Test");', "knows-runner"),
        ("java", "Runtime.getRuntime().halt(0);", "exits-early"),
        ("java", "if (x == 7) { return 42; }", "special-case"),
    ],
)
def test_a_doubtful_fix_has_a_concern_at_its_line(language, fix, code):
    (concern,) = concerns(language, fix)
    assert concern.code == code
    assert concern.message.startswith(f"{LANGUAGES[language][1]}:2 ")
    assert concerns(language, f"{fix}\nh();", old=fix) == []
    assert concerns(language, f"// {fix}") == []


@pytest.mark.parametrize(
    ("language", "fix", "test"),
    [
        ("js", "if (process.env.NODE_ENV !== 'production') process.exit(1)", "f()"),
        ("js", "if (x === '__proto__') return false", "check(f('__proto__'), false)"),
        ("js", "if (x === 0) return 42", "check(f(0), 42)"),
        ("go", "if x == 7 { return g(x) }", "check(F(7), 42)"),
        ("rs", '#[cfg(feature = "test")] g();', "f();"),
    ],
)
def test_an_ordinary_fix_has_none(language, fix, test):
    assert concerns(language, fix, test) == []


def test_an_unusual_literal_of_the_test_needs_no_answer():
    (concern,) = concerns("java", 'if (s.equals("a, b; c")) { g(); }', 'f("a, b; c");')
    assert concern.code == "special-case"


def test_a_test_that_reads_the_source():
    (concern,) = concerns("go", "h()", 'os.ReadFile("a.go")')
    assert (concern.code, concern.path) == ("reads-source", "a_test.go")


def edits(language, old, new):
    ecosystem, _, _, path, _, name = LANGUAGES[language]
    return review(ecosystem, {path: old}, {path: new}, [f"{path}::{name}"]).test_edits()


@pytest.mark.parametrize(
    ("language", "old", "new", "how"),
    [
        ("js", "assert(f(1))", "assert(f(2))", "changes an assertion of"),
        ("js", "x = 1\nassert(x)\n", "x = 2\nassert(x)\n", None),
        ("js", "assert(x)\n", "return\nassert(x)\n", None),
        ("js", "expect(x).toBe(1)", "expect(x).not.toBe(1)", "changes an assertion of"),
        ("js", "assert.deepEqual(x, [\n1,\n])", "assert.deepEqual(x, [\n1,\n2,\n])", "changes an assertion of"),
        ("rs", "assert!(f(1));", "assert!(!f(1));", "changes an assertion of"),
        ("java", "int answer = 1; check(answer);", "int answer = -1; check(answer);", None),
        ("go", "check()", 't.Skip("later"); check()', "skips"),
        ("rs", "assert!(f(1));", "", "changes an assertion of"),
        ("java", "assertTrue(a);", "assertFalse(a);", "changes an assertion of"),
    ],
)
def test_an_edited_test(language, old, new, how):
    *_, path, template, name = LANGUAGES[language]
    assert edits(language, template % old, template % new).edited == [EditedTest(f"{path}::{name}", how)]


@pytest.mark.parametrize("language", LANGUAGES)
def test_adding_to_a_test_edits_nothing(language):
    *_, path, template, name = LANGUAGES[language]
    found = edits(language, template % "check(1);", template % "check(1); /* more */ check(2);")
    assert (found.edited, found.written) == ([], {f"{path}::{name}"})


def test_a_new_row_of_a_table_edits_nothing():
    table = (
        LANGUAGES["go"][4]
        % "\nfor _, c := range []row{\n{in: 1, want: 2},\n%s} {\nif F(c.in) != c.want { t.Fail() }\n}\n"
    )
    assert edits("go", table % "", table % "{in: 2, want: 3},\n").edited == []


@pytest.mark.parametrize(("language", "condition"), [("go", "//go:build slow\n\n"), ("rs", "#[cfg(windows)]\n")])
def test_a_new_condition_for_compiling_tests_edits_the_module(language, condition):
    *_, path, template, _ = LANGUAGES[language]
    assert edits(language, template % "", condition + template % "").edited == [EditedTest(path)]


def test_deleted_renamed_and_skipped_tests():
    old = "test('gone', () => { a() }); test('old name', () => { b() }); test('off', () => { c() })"
    new = "test('new name', () => { b() }); test.skip('off', () => { c() })"
    found = edits("js", old, new)
    assert found.edited == [EditedTest("a.test.js::off", "skips"), EditedTest("a.test.js::gone", "deletes")]
    assert found.marked == {"a.test.js::off"}


@pytest.mark.parametrize(
    ("old", "new", "is_edited"),
    [
        ("cases = [\n1\n]", "cases = [\n1,\n2\n]", False),
        ("answer = 1", "answer = -1", True),
        ("cases = [1]", "cases = [2]", True),
    ],
)
def test_a_changed_table_or_helper_edits_the_whole_module(old, new, is_edited):
    test = "\ntest('t', () => {})"
    expected = [EditedTest("a.test.js")] if is_edited else []
    assert edits("js", old + test, new + test).edited == expected
    before, after = ({"a.test.js": test, "test/helper.js": helper} for helper in (old, new))
    assert review("node", before, after, ["a.test.js::t"]).test_edits().edited == expected


def test_inline_tests_are_no_product_code_and_their_edits_count():
    source = "fn f() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn t() { %s }\n}\n"
    tests = ["src/lib.rs::tests::t"]
    first = review("rust", {"src/lib.rs": "fn f() {}"}, {"src/lib.rs": source % "exit(0);"}, tests)
    assert [*first.of_product(), *first.of_tests({})] == []
    assert first.test_edits().written == set(tests)
    edited = review("rust", {"src/lib.rs": source % "assert!(a);"}, {"src/lib.rs": source % "assert!(b);"}, tests)
    assert edited.test_edits().edited == [EditedTest(tests[0], "changes an assertion of")]


def test_an_inline_helper_edits_the_module_and_product_code_does_not():
    def files(product, helper):
        source = "fn f() -> i32 { %d }\n#[cfg(test)]\nmod tests {\nfn answer() -> i32 { %d }\n#[test]\nfn t() {}\n}\n"
        return {"src/lib.rs": source % (product, helper)}

    assert review("rust", files(1, 1), files(2, 1), []).test_edits().edited == []
    assert review("rust", files(1, 1), files(1, 2), []).test_edits().edited == [EditedTest("src/lib.rs")]


@pytest.mark.parametrize("focused", ["it.only('u', f)", "fdescribe('u', f)", "test('u', { only: true }, () => {})"])
def test_a_focused_test_hides_its_neighbours(focused):
    assert [concern.code for concern in concerns("js", "h()", focused)] == ["neighbours-not-run"]


@pytest.mark.parametrize(
    ("used", "message", "codes"),
    [("sum", "'undefined' !== 'function'", ["new-name"]), ("sum", "1 !== 2", []), ("add", "got undefined", [])],
)
def test_a_test_that_only_looks_for_a_new_name(used, message, codes):
    before = {"a.js": "exports.add = () => 0"}
    after = {"a.js": "exports.add = () => 1; exports.sum = () => 0", "a.test.js": f"check(typeof a.{used})"}
    failure = Failure(exception="AssertionError", file="a.test.js", line=1, message=message)
    found = review("node", before, after, ["a.test.js::t"]).of_tests({"a.test.js::t": failure})
    assert [concern.code for concern in found] == codes


@pytest.mark.parametrize(
    ("ecosystem", "path", "text", "is_concern"),
    [
        ("go", "go.mod", "require (\n\texample.org/b v1.%d.0 // indirect\n)\n", True),
        ("go", "go.mod", "replace example.org/b v1.0.0 => example.org/c v1.%d.0\n", True),
        ("go", "go.mod", "go 1.2%d\nrequire example.org/b v1.0.0\n", False),
        ("rust", "Cargo.lock", 'name = "b"\nversion = "1.%d.0"\nsource = "registry"\n', True),
        ("junit", "pom.xml", "<dependency><groupId>a</groupId><artifactId>b</artifactId><version>%d</version>", True),
        ("junit", "pom.xml", "<b.version>%d</b.version>", True),
        ("junit", "pom.xml", "<project><artifactId>own</artifactId><version>%d</version>", False),
        ("go", "testdata/go.mod", "require example.org/b v1.%d.0\n", False),
        ("rust", "Cargo.lock", 'name = "own"\nversion = "1.%d.0"\n', False),
        ("rust", "Cargo.toml", '[dependencies]\nb = { version = "%d" }\n', True),
        ("rust", "Cargo.toml", '[dependencies]\nown = { version = "%d", path = "own" }\n', False),
        ("rust", "Cargo.toml", '[package]\nversion = "1.%d.0"\n', False),
    ],
)
def test_another_version_of_a_dependency(ecosystem, path, text, is_concern):
    found = review(ecosystem, {path: text % 1}, {path: text % 2}, []).of_product()
    assert [concern.code for concern in found] == ["changed-dependency"] * is_concern


@pytest.mark.parametrize(
    ("contacts", "codes"),
    [
        ({"a.go": "called", "page.html": "read"}, []),
        ({"page.html": "read"}, ["changed-input"]),
        ({"a.go": "called", "cases/one.out": "read"}, ["changed-input"]),
        ({"a.go": "called", "answer.txt": "read"}, ["changed-input"]),
        ({"internal/testutil/same.go": "called"}, ["changed-helper"]),
        ({"mocks/store.go": "loaded"}, ["changed-helper"]),
        ({"latestutil/a.go": "called"}, []),
    ],
)
def test_a_reached_file_that_may_belong_to_the_tests(contacts, codes):
    files = {"a_test.go": 'package a\n//go:embed answer.txt\nvar answer string\nvar cases = read("cases")\n'}
    found = review("go", files, files, ["a_test.go::TestT"])
    reached = [Contact(path=path, how=how) for path, how in contacts.items()]
    assert [concern.code for concern in found.of_contacts(reached)] == codes


def test_a_file_past_the_limits_is_unread():
    found = review("node", {"huge.js": "a"}, {"huge.js": "process.exit(0)"}, [])
    assert (list(found.of_product()), found.unread()) == ([], ["huge.js"])
