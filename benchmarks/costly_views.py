"""Exhibits inside the limits that are cheap to verify, but would be costly to show."""

from collections.abc import Callable, Mapping

from benchmarks.costly_files import Recipe, flat, quick_draft
from conformance.generator.draft import BUGGY, FIXED, Draft
from conformance.generator.git_objects import Node
from conformance.generator.records import MODULE, failing, failure, passing, run
from exhibit_format.limits import MIB

_UNSEEN = "\x1b\U0001f41b".encode()  # one has to be escaped, and the other makes Python use four bytes for each


def with_changes(old: Mapping[str, bytes | Node], new: Mapping[str, bytes | Node]) -> Draft:
    """The fix makes these changes twice: in the product, and among the test files."""

    def twice(files: Mapping[str, bytes | Node]) -> dict[str, bytes | Node]:
        return {f"{folder}/{path}": node for folder in ("x", "tests") for path, node in files.items()}

    return quick_draft(buggy={**BUGGY, **twice(old)}, fixed={**FIXED, **twice(new)})


def with_logs(log: bytes) -> Draft:
    return quick_draft(evidence=lambda files: files | {f"runs/{side}/1.log": log for side in ("buggy", "fixed")})


def with_test_module(text: bytes, tests: int) -> Draft:
    names = [f"{MODULE}::t{number}" for number in range(tests)]
    return quick_draft(
        fixed={**FIXED, MODULE: text},
        claim={"tests": names},
        buggy_runs=[run(*(failing(test=name) for name in names))],
        fixed_runs=[run(*map(passing, names))],
    )


def with_failure(raised: dict[str, object]) -> Draft:
    return quick_draft(buggy_runs=[run(failing(raised))])


def _files(count: int, content: Callable[[int], bytes]) -> dict[str, bytes]:
    return {f"{number}.py": content(number) for number in range(count)}


def _reshuffled(files: int, lines: int) -> Draft:
    """Files of two distinct lines, which leave a diff nothing to anchor on."""
    return with_changes(
        _files(files, lambda _: b"a\nb\nb\n" * (lines // 3)), _files(files, lambda _: b"b\na\na\n" * (lines // 3))
    )


def _many_hunks(count: int, filler: bytes) -> Draft:
    def text(sign: bytes) -> bytes:
        return b"".join(b"%s%d\n%s" % (sign, number, filler * 7) for number in range(count))

    return with_changes({"a.py": text(b"-")}, {"a.py": text(b"+")})


TO_SHOW: dict[str, Recipe] = {
    "200 files of 8 MiB of newlines": ("ok", lambda: with_changes({}, _files(100, lambda _: b"\n" * 8 * MIB))),
    "80,000 added lines": ("ok", lambda: with_changes({}, _files(100, lambda _: b"\n" * 400))),
    "lines of 4 MiB to escape": ("ok", lambda: with_changes({}, {"a.py": _UNSEEN * (4 * MIB // 5)})),
    "600 lines that are slow to colour": ("ok", lambda: with_changes({}, _files(300, lambda _: b"1+" * 240 + b"\n"))),
    "200 files with no line to anchor on": ("ok", lambda: _reshuffled(100, 1500)),
    "8,000 hunks": ("ok", lambda: _many_hunks(4000, _UNSEEN * 20 + b"\n")),
    "200,000 changed files": ("ok", lambda: with_changes({}, {"many": flat(100, flat(1000, b"a\n"))})),
    "logs of 48 MiB of newlines": ("ok", lambda: with_logs(b"\n" * 48 * MIB)),
    "logs of one line of 48 MiB": ("ok", lambda: with_logs(_UNSEEN * (48 * MIB // 5))),
    "logs of 8 MiB to escape": ("ok", lambda: with_logs((_UNSEEN * 33 + b"\n") * 50_000)),
    "5,000 tests in a module of 75,000 statements": ("ok", lambda: with_test_module(b"a\n" * 75_000, 5000)),
    "an exception's name of 4 MB": ("ok", lambda: with_failure(failure("." * 4_000_000 + _UNSEEN.decode()))),
}
