"""§5.1 and §5.3: commits and trees. An odd entry goes among the buggy state's tests, which no side keeps."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.edits import swap
from conformance.generator.git_objects import BLOB, Commit, Node, Object, Store, folder, link
from conformance.generator.tables import LIMIT

LEVEL = 2

_NOWHERE = "1" * 40
_FILE, _FOLDER = b"", folder((b"f", b""))


def cases() -> Iterator[Case]:
    yield from _commits()
    yield from _entries()
    yield from _submodules()
    yield from _paths()
    yield from _totals()


def _commits() -> Iterator[Case]:
    buggy, fixed = Store().tree(BUGGY), Store().tree(FIXED)
    yield case("commit-absent", "O2", "commit-mismatch", predicate={"source.states.fixed.commit": _NOWHERE})
    yield case("commit-is-a-tree", "O1 O2", "commit-mismatch", predicate={"source.states.fixed.commit": fixed})
    yield case(
        "commit-of-other-tree",
        "O4",
        "commit-mismatch",
        commit=lambda text: text.replace(fixed.encode(), buggy.encode()),
    )
    yield case("commit-starts-otherwise", "O3", "bad-object", commit=lambda text: b"encoding UTF-8\n" + text)
    yield case("commit-with-long-tree-id", "O3", "bad-object", commit=swap(b"\n", b"0\n"))
    yield case("commit-with-odd-rest", "O3", "ok", commit=swap(b"author", f"parent {_NOWHERE}\n".encode() + b"\xff\0"))
    yield case("root-absent", "O1", "missing-object", commit=None, predicate={"source.states.buggy.tree": _NOWHERE})
    elsewhere = {"evidence.tree": Store("sha256").tree(BUGGY)}
    yield case("tree-in-another-pack", "O1", "missing-object", hash_format="sha256", predicate=elsewhere)
    yield _odd("folder-is-a-blob", "O1", "missing-object", Node("40000", Store().add(BLOB, b"")), b"")
    yield _odd("file-is-a-tree", "O1", "missing-object", Node("100644", fixed))
    for name, mode in {"folder": "40000", "file": "100644", "link": "120000"}.items():
        yield _odd(f"{name}-absent", "T4", "missing-object", Node(mode, _NOWHERE))


def _entries() -> Iterator[Case]:
    for mode in ("100600", "0100644", "644"):
        yield _odd(f"mode-{mode}", "T1", "bad-object", Node(mode, b""))
    yield _odd("entry-cut-short", "T1", "bad-object", folder(rest=b"100644 a\0short"))
    names = {"empty": b"", "dot": b".", "dot-dot": b"..", "dot-git": b".GIT", "with-slash": b"a/b"}
    for name, spelled in names.items():
        yield _odd(f"name-{name}", "T2", "unsafe-path", folder((spelled, _FILE)))
    yield _odd("names-descending", "T3", "bad-object", folder((b"b", _FILE), (b"a", _FILE)))
    yield _odd("name-twice", "T3", "bad-object", folder((b"a", _FILE), (b"a", _FILE)))
    yield _odd(
        "link-and-folder-of-one-name", "T3", "bad-object", folder((b"a", link("/")), (b"a.b", _FILE), (b"a", _FOLDER))
    )
    yield _odd("folder-sorted-without-slash", "T3", "bad-object", folder((b"a", _FOLDER), (b"a.b", _FILE)))
    usual = {"a.b": b"", "a/f": b"", "A": b"", "\uff5e": b"", "\U0001f600": b"", "line\nbreak": b""}
    usual_modes = {"run": Node("100755", b""), "out": link("../../etc/passwd"), "module": Node("160000", _NOWHERE)}
    yield case("odd-names-and-modes", "T1 T2 T3", "ok", fixed={**FIXED, **usual, **usual_modes})
    old = {"old": Node("100664", b""), "padded": Node("040000", {"f": b""}), "hollow": folder()}
    sides = {"buggy": {**FIXED, **BUGGY}, "fixed": {**FIXED, "old": b"", "padded/f": b""}}
    yield case("old-modes-and-empty-folder", "T1 F12", "ok", fixed={**FIXED, **old}, sides=sides)


def _submodules() -> Iterator[Case]:
    listed = {"source.submodules": ["lib", "lib/inner"]}
    inner, unlisted = Node("160000", Commit({"b.py": b""})), Node("160000", Commit({"c.py": b""}))
    lib = Node("160000", Commit({"a.py": b"", "inner": inner, "other": unlisted}))
    sides = {
        "buggy": {**FIXED, **BUGGY},
        "fixed": {**FIXED, "lib/a.py": b"", "lib/inner/b.py": b"", "lib/other": unlisted},
    }
    yield case("nested-submodules", "T5", "ok", fixed={**FIXED, "lib": lib}, sides=sides, predicate=listed)
    absent = {**FIXED, "lib": Node("160000", _NOWHERE)}
    yield case("listed-submodule-absent", "T5 O2", "commit-mismatch", fixed=absent, predicate=listed)
    deep = Node("160000", Commit({"/".join("a" * (LIMIT["MAX_PATH_DEPTH"] - 1)): b""}))
    yield _odd("submodule-too-deep", "T5 T6", "limit-exceeded", deep, predicate={"source.submodules": ["tests/0"]})


def _paths() -> Iterator[Case]:
    depth, length = LIMIT["MAX_PATH_DEPTH"] - 2, LIMIT["MAX_PATH_BYTES"] - len("tests/0/")
    for name, more, answer in (("at-the-limit", 0, "ok"), ("past-the-limit", 1, "limit-exceeded")):
        yield _odd(f"depth-{name}", "T6 MAX_PATH_DEPTH", answer, _chain(depth + more))
        yield _odd(f"length-{name}", "T6 MAX_PATH_BYTES", answer, folder((b"a" * (length + more), folder())))
    yield _deeper_than_a_stack()


def _deeper_than_a_stack() -> Case:
    """A verifier that descends before it counts runs out of stack. So would the builder, hence the loop."""
    store, node = Store(), Node("100644", b"deep")
    for _ in range(1100):
        node = Node("40000", store.tree({"a": node}))

    def with_chain(objects: list[Object]) -> list[Object]:
        return sorted(objects + store.objects(), key=lambda each: each.kind)

    return _odd("deeper-than-a-stack", "T6", "limit-exceeded", node, objects=with_chain)


def _totals() -> Iterator[Case]:
    """The buggy state is all that is counted here: `calc.py`, the folder `tests`, and the odd entries in it."""
    for name, more, answer in (("at-the-limit", 0, "ok"), ("past-the-limit", 1, "limit-exceeded")):
        yield _odd(f"entries-{name}", "T7 MAX_PATHS", answer, _hollow(LIMIT["MAX_PATHS"] + more - 2))
        size = LIMIT["MAX_EXPANDED_BYTES"] + more - len(b"def add(a, b): return a - b\n")
        yield _odd(f"bytes-{name}", "T7 MAX_EXPANDED_BYTES", answer, *_weighing(size))
        spelled = LIMIT["MAX_PATH_TOTAL_BYTES"] + more - len("calc.py") - len("tests")
        yield _odd(f"path-bytes-{name}", "T7 MAX_PATH_TOTAL_BYTES", answer, _spelling(spelled))


def _odd(name: str, rules: str, answer: str, *nodes: bytes | Node, **changes: Any) -> Case:
    odd = {f"tests/{number}": node for number, node in enumerate(nodes)}
    return case(name, rules, answer, buggy={**BUGGY, **odd}, **changes)


def _chain(depth: int) -> Node:
    node = folder((b"a", _FILE))
    for _ in range(depth - 1):
        node = folder((b"a", node))
    return node


def _hollow(count: int) -> Node:
    """So many folders, this one included, in a few trees."""
    if count == 1:
        return folder()
    each, odd = divmod(count - 1, 8)
    children = ([_hollow(each)] * 8 if each else []) + [folder()] * odd
    return folder(*((b"%x" % number, child) for number, child in enumerate(children)))


def _weighing(size: int) -> list[bytes | Node]:
    """Files that come to so many bytes."""
    unit = 1 << 20
    nodes: list[bytes | Node] = [bytes(size % unit)]
    node: bytes | Node = bytes(unit)
    for bit in reversed(f"{size // unit:b}"):
        nodes += [node] * int(bit)
        node = folder((b"a", node), (b"b", node))
    return nodes


def _spelling(total: int) -> Node:
    """A folder `tests/0` whose paths, its own included, come to so many bytes."""
    above, width, step = len("tests/0/"), 128, 4000
    inner = folder(*((b"%03d" % number, folder()) for number in range(width)))
    group = (above + step) + width * (above + step + len("/000"))
    groups, left = divmod(total - len("tests/0"), group)
    entries = [((b"a%03d" % number).ljust(step), inner) for number in range(groups)]
    singles = left // step + 1
    lengths = [left // singles + (number < left % singles) for number in range(singles)]
    entries += [((b"b%03d" % number).ljust(length - above), folder()) for number, length in enumerate(lengths)]
    return folder(*entries)
