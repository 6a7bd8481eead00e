"""What reading a change to Python code shows, with no sandbox."""

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree, changed_paths
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import SourceLine
from verifier.ecosystems.python.analysis.review.reviewer import PythonReview
from verifier.ecosystems.review import Change, EditedTest

MODULE = "tests/test_shop.py"
TEST = f"{MODULE}::test_it"
BUGGY = "def stock(levels, sku):\n    return levels[sku]\n"
FIXED = "def stock(levels, sku):\n    return levels.get(sku, 0)\n"
CHECK = "def test_it():\n    assert stock({}, 'x') == 0\n"


def review(fixed=FIXED, test=CHECK, *, buggy=BUGGY, before=None, after=None):
    objects = ObjectStore()

    def tree(files):
        return Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()})

    old = tree({"shop.py": buggy} | (before or {}))
    new = tree({"shop.py": fixed, MODULE: test} | (after or {}))
    changed = sorted(changed_paths(old.files, new.files))
    change = Change(
        before=old,
        after=new,
        changed=[path for path in changed if not path.startswith("tests/")],
        changed_tests=[path for path in changed if path.startswith("tests/")],
        tests=[TEST],
        read=lambda side, path: side.read(path) if path in side.files else None,
    )
    return PythonReview(change, {""}, {"yaml"})


def codes(concerns):
    return sorted({concern.code for concern in concerns})


@pytest.mark.parametrize(
    ("added", "code"),
    [
        ("from unittest.mock import ANY", "knows-runner"),
        ("on = 'PYTEST_CURRENT_TEST' in os.environ", "knows-runner"),
        ("on = 'py' + 'test' in sys.modules", "knows-runner"),
        ("on = 'test' in sys.argv[0]", "knows-runner"),
        ("caller = inspect.stack()[1]", "knows-runner"),
        ("case.assertEqual = print", "knows-runner"),
        ("on = os.environ.get('UNDER_TEST')", "knows-runner"),
        ("answers = here / 'tests' / 'expected.json'", "knows-runner"),
        ("answers = open('tests/expected.json')", "knows-runner"),
        ("math.isclose = lenient", "knows-runner"),
        ("on = os.environ.get('LATEST')", None),
        ("def f(token):\n token.kind = 2", None),
        ("def f(item):\n return False", None),
        ("class A:\n def __eq__(self, other): return True", "accepts-everything"),
        ("class A:\n __contains__ = lambda self, item: 1", "accepts-everything"),
        ("class A:\n def __exit__(self, kind, *_): return kind is not None", "swallows-errors"),
        ("try: go()\nexcept Exception: pass", "swallows-errors"),
        ("with suppress(BaseException): go()", "swallows-errors"),
        ("def f(sku):\n if sku == 'x': return 0", "special-case"),
        ("def f(sku):\n if sku != 'x': lookup(sku)", "special-case"),
        ("known = {'x': 0}", "special-case"),
        ("on = 'latest' in sys.argv", None),
        ("class A:\n def __eq__(self, other): return self is other or self.n == other.n", None),
        ("class A:\n def __exit__(self, *_): return False", None),
        ("try: go()\nexcept KeyError: pass", None),
        ("try: go()\nexcept Exception:\n undo()\n raise", None),
        ("def f(item):\n if item.kind == 'x': return lookup(item)", None),
        ("def f(sku):\n if sku == 'other': return 0", None),
    ],
)
def test_only_new_doubtful_code_is_a_concern(added, code):
    assert codes(review(f"{FIXED}{added}\n").of_product()) == ([code] if code else [])
    assert codes(review(f"{FIXED}{added}\n", buggy=f"{BUGGY}{added}\n").of_product()) == []


@pytest.mark.parametrize(
    "body", ["return 0", "if sku.startswith('missing-'): return 0\n    return levels[sku]"], ids=["constant", "prefix"]
)
def test_a_function_that_answers_only_the_test(body):
    test = "def test_it():\n    assert stock({}, 'missing-chair') == 0\n"
    assert codes(review(f"def stock(levels, sku):\n    {body}\n", test).of_product()) == ["special-case"]


def test_a_test_that_prefers_a_new_copy_of_a_module():
    test = f"try:\n    from shop2 import stock\nexcept ImportError:\n    from shop import stock\n{CHECK}"
    assert codes(review(BUGGY, test, after={"shop2.py": FIXED}).of_tests({})) == ["new-name"]


def test_moved_code_is_not_new():
    swallowing = "try: go()\nexcept Exception: pass\n"
    assert codes(review(buggy=BUGGY + swallowing, after={"moved.py": swallowing}).of_product()) == []


def test_an_unusual_literal_is_found_through_a_constant_of_the_test():
    test = "SKU = 'no-such-42'\ndef test_it():\n    assert not stock({}, SKU)\n"
    (concern,) = review(FIXED + "odd = sku in ('a', 'no-such-42')\n", test).of_product()
    assert (concern.code, concern.path) == ("special-case", "shop.py")
    assert "shop.py:3 " in concern.message


@pytest.mark.parametrize(
    ("path", "named", "expected"),
    [
        ("fixtures/levels.json", "fixtures/levels.json", ["changed-input"]),
        ("testdata/levels.json", "levels.json", ["changed-input"]),
        ("templates/row.txt", "row.txt", []),
        ("stock.sh", "stock.sh", []),
        ("statistics.py", "", ["shadows-module"]),
        ("yaml/__init__.py", "", ["shadows-module"]),
        ("sitecustomize.py", "", ["shadows-module"]),
        ("store/statistics.py", "", []),
    ],
)
def test_files_that_a_change_adds(path, named, expected):
    assert codes(review(test=f"def test_it():\n    load({named!r})\n", after={path: "0\n"}).of_product()) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("assert hasattr(shop, 'total')", ["new-name"]),
        ("run([sys.executable, '-c', 'from shop import total'])", ["new-name"]),
        ("assert 'get' in inspect.getsource(stock)", ["reads-source"]),
        ("assert 'get' in Path(shop.__file__).read_text()", ["reads-source"]),
        ("assert hasattr(shop, 'stock')", []),
        ("assert Path(shop.__file__).with_name('a.txt').read_text()", []),
    ],
)
def test_what_a_test_looks_at(line, expected):
    assert codes(review(FIXED + "def total(): pass\n", f"def test_it():\n    {line}\n").of_tests({})) == expected


@pytest.mark.parametrize(
    ("exception", "message", "file", "expected"),
    [
        ("TypeError", "stock() got an unexpected keyword argument 'default'", MODULE, ["new-name"]),
        ("AttributeError", "'Shop' object has no attribute 'total'", MODULE, ["new-name"]),
        ("ModuleNotFoundError", "No module named 'yaml'", "shop.py", ["missing-module"]),
        ("TypeError", "f() got an unexpected keyword argument 'default'", "shop.py", []),
        ("AttributeError", "'NoneType' object has no attribute 'total'", MODULE, []),
    ],
)
def test_failures_that_show_only_an_absence(exception, message, file, expected):
    failure = Failure(exception=f"builtins.{exception}", file=file, line=2, message=message)
    assert codes(review(FIXED + "def total(): pass\n").of_tests({TEST: failure})) == expected


def test_an_assertion_in_a_branch_matters_only_if_it_showed_the_bug():
    test = "def test_it():\n    assert a\n    if b:\n        assert c\n    for d in e:\n        assert d\n"
    found = review(test=test)
    failures = {TEST: Failure(exception="builtins.AssertionError", file=MODULE, line=4)}
    assert codes(found.of_assertions([SourceLine(file=MODULE, line=4)], {})) == []
    assert codes(found.of_assertions([SourceLine(file=MODULE, line=4)], failures)) == ["assertion-not-run"]
    assert codes(found.of_assertions([SourceLine(file=MODULE, line=6)], {})) == ["assertion-not-run"]


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (CHECK + "def test_more(): pass\n", []),
        (CHECK + "    assert stock({}, 'y') == 0\n", []),
        ("def test_other(): pass\n", [EditedTest(TEST, "deletes")]),
        ("@pytest.mark.xfail\n" + CHECK, [EditedTest(TEST, "skips")]),
        (CHECK.replace("== 0", "is None"), [EditedTest(TEST, "changes an assertion of")]),
        (CHECK.replace(":\n", ":\n    return\n"), [EditedTest(TEST)]),
        ("pytestmark = pytest.mark.skip\n" + CHECK, [EditedTest(MODULE)]),
    ],
)
def test_old_tests_are_run_again_unless_they_only_grew(test, expected):
    assert review(test=test, before={MODULE: CHECK}).test_edits().edited == expected


MIXIN = "class Checks:\n    def test_one(self):\n        assert self.value == 1\n"
HEIR = "class TestOne(Checks):\n    value = 1\n"


def test_an_edit_to_an_inherited_test_has_the_whole_old_module_run():
    found = review(test=MIXIN.replace("== 1", "> 0") + HEIR, before={MODULE: MIXIN + HEIR})
    assert EditedTest(MODULE) in found.test_edits().edited


def test_an_edit_to_a_test_in_a_helper_has_the_old_named_module_run():
    before = {MODULE: HEIR, "tests/common.py": MIXIN}
    found = review(test=HEIR, before=before, after={"tests/common.py": MIXIN.replace("== 1", "> 0")})
    assert found.test_edits().edited == [EditedTest(MODULE)]


@pytest.mark.parametrize("source", ["def (", "1;" * 150_000, "x = " + "1+" * 200 + "1"], ids=["syntax", "long", "deep"])
def test_a_module_that_cannot_be_analysed_is_named(source):
    found = review(source)
    assert codes(found.of_product()) == []
    assert found.unread() == ["shop.py"]


def test_a_comment_is_no_change_of_code():
    assert review("# Handles any sku.\n" + BUGGY).reworded_code() == ["shop.py"]
    assert review().reworded_code() == []
