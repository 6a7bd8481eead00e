"""Which mutants a fix gets. Nothing is run."""

import textwrap

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.rules.sides import derive_sides
from verifier.ecosystems.python.analysis.mutator import PythonMutator
from verifier.reuse.strength.mutants import MutantFilter, find_candidates

FILLER = "".join(f"line{number} = {number}\n" for number in range(10))


def mutants_of(buggy, fixed, loaded=()):
    objects = ObjectStore()

    def tree(files):
        contents = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
        return Tree(objects, {path: Entry(FILE, objects.add("blob", data)) for path, data in contents.items()})

    sides = derive_sides({"buggy": tree(buggy), "fixed": tree(fixed)}, "fixed", ["tests/test_it.py"], None)
    mutants = find_candidates(sides, loaded, PythonMutator()).mutants
    return list(filter(MutantFilter(sides.trees["fixed"], PythonMutator()).admits, mutants))


def edits_of(source):
    mutants = mutants_of({}, {"code.py": textwrap.dedent(source)})
    return {each.after for each in mutants if each.operator != "revert"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = a < b", {"x = a <= b", "x = a >= b"}),
        ("x = (a) is  not (b)", {"x = (a) is (b)"}),
        ("x = a in b == c", {"x = a not in b == c", "x = a in b != c"}),
        ("x = (a  # b or c\n  and b)", {"or b)"}),
        ("x = not(a)", {"x = (a)"}),
        ("x = True", {"x = False"}),
        ("x = 0 ** a", {"x = 1 ** a", "x = (-1) ** a", "x = 0 * a"}),
        ("x = 'é' if a else b''", {"x = \"\" if a else b''", "x = 'é' if a else b\"x\""}
         | {"x = 'é' if True else b''", "x = 'é' if False else b''"}),
        ("x //= a", {"x /= a", "pass"}),
        ("x = min(a)", {"x = max(a)"}),
        ("while a:\n    break", {"while False:", "pass"}),
        ("def f(a):\n    a = g(a)\n    b = g(a)\n    return b", {"pass", "return None"}),
        ("def f():\n    return None", set()),
        ("raise ValueError('too big')", {"pass"}),
        ('def f(a: "A | None", b: Literal[1]) -> Literal[True]:\n    """1 < 2"""\n    c: Literal[2]  # 3 < 4', set()),
        ("if TYPE_CHECKING:\n    a = 1", set()),
        ("x = f'{a + 1}'", set()),
    ],
)  # fmt: skip
def test_operators(source, expected):
    assert edits_of(source) == expected


def test_a_mutant_that_does_not_compile_is_skipped():
    # Without the assignment, `nonlocal` has nothing to refer to.
    assert edits_of("def f():\n    a = b\n    def g():\n        nonlocal a\n        a = c") == {"pass"}
    mutants = mutants_of({}, {"code.py": "def f():\n    a = b\n    def g():\n        nonlocal a\n        a = c"})
    assert [each.line for each in mutants if each.operator == "removal"] == [5]


@pytest.mark.parametrize("head", [b"# coding: latin-1\r\n# \xe9\r\n", b"\xef\xbb\xbf# \xc3\xa9\n\x0c\n"])
def test_every_other_byte_stays(head):
    accent = b"\xe9" if b"latin" in head else b"\xc3\xa9"
    line = b"%s\t=  a ==  b  # no final newline" % accent
    [_, mutant] = mutants_of({"code.py": head}, {"code.py": head + line})
    assert mutant.content() == head + line.replace(b"==", b"!=")


def test_only_the_fix_is_mutated_and_hunks_take_turns():
    buggy = f"a = x\n{FILLER}b = x\n"
    fixed = f"a = x < y\n{FILLER}b = x > y\n"
    mutants = mutants_of({"code.py": buggy}, {"code.py": fixed, "tests/test_it.py": "assert 1 < 2\n"})
    operators = [operator for operator in ("revert", "boundary", "comparison") for _ in range(2)]
    assert [(each.operator, each.line) for each in mutants] == list(zip(operators, [1, 12] * 3, strict=True))
    assert [each.content().decode() for each in mutants[:2]] == [
        f"a = x\n{FILLER}b = x > y\n",
        f"a = x < y\n{FILLER}b = x\n",
    ]


def test_a_mutant_that_equals_a_revert_is_run_once():
    mutants = mutants_of({"code.py": "a = x <= y\n"}, {"code.py": "a = x < y\n"})
    assert [each.after for each in mutants] == ["a = x <= y", "a = x >= y"]


@pytest.mark.parametrize(
    ("path", "buggy", "fixed", "reverts"),
    [
        ("code.py", "def f(a):\n    g(a)\n", 'def f(a: int) -> None:\n    """Doc."""\n    # Why.\n    g(a)\n', 0),
        ("code.py", "a()\nb()\n", "b()\n", 1),
        ("code.py", "a()\n", "", 1),
        ("code.py", "print 1\n", "print 2\n", 1),
        ("code.c", "int a;\n", "/* One\n * more. */\nint a; // two\n", 0),
        ("code.c", 'char *a = "//x";\n', 'char *a = "//y";\n', 1),
        ("setup.cfg", "[a]\n", "# Why.\n[a]\n", 0),
        ("table.json", "[1]\n", "[2]\n", 1),
        ("table.bin", b"\0a", b"\0b", 1),
        ("CHANGES.rst", "a\n", "b\n", 0),
    ],
)
def test_reverts(path, buggy, fixed, reverts):
    found = [each for each in mutants_of({path: buggy}, {path: fixed}) if each.operator == "revert"]
    assert len(found) == reverts
    assert all(each.content().decode() == buggy for each in found if each.content)


def test_prose_that_the_product_reads_is_code():
    assert len(mutants_of({"help.md": "a\n"}, {"help.md": "b\n"}, loaded={"help.md"})) == 1
