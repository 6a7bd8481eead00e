import random

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import Source, State
from exhibit_format.git.trees import EXECUTABLE, FILE, GITLINK, SYMLINK, Entry, Tree, tree_id, write_tree
from tests.helpers.repos import git
from verifier.source.diff import diff_trees
from verifier.source.git_export import write_repository
from verifier.source.git_patch import git_patch


def make_trees(*states, hash_format="sha1"):
    objects = ObjectStore(hash_format)

    def entry(value):
        mode, data = value if isinstance(value, tuple) else (FILE, value)
        return Entry(mode, data * objects.id_bytes if mode == GITLINK else objects.add("blob", data))

    return [Tree(objects, {path: entry(value) for path, value in state.items()}) for state in states]


def assert_patch_applies(repo, before, after):
    objects = before.objects
    source = Source(pack="0" * 64, states={"buggy": State(tree=write_tree(objects, before.files))})
    write_repository(objects, source, repo, checkout="buggy")
    git(repo, "update-index", "--refresh")
    patch = repo.parent / "change.patch"
    patch.write_bytes(git_patch(before, after))
    git(repo, "apply", "--index", patch)
    assert git(repo, "write-tree") == tree_id(objects.hash_format, after.files)
    assert git(repo, "diff-files", "--name-only") == ""


def numbered(numbers):
    return b"".join(b"line %d\n" % number for number in numbers)


ODD_NAMES = ["a b", " a ", 'q"\\', "tab\tnew\nline", "caf\u00e9", "cafe\u0301", "%0A", "latin\0e9", "-x", "a b/b c"]
ODD_NAMES = [f"odd{number}/{name}" for number, name in enumerate(ODD_NAMES)]
CHANGES = {
    "crlf": (b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
    "to-lf": (b"a\r\nb\r\n", b"a\nb\n"),
    "lone-cr": (b"a\rb\x0c\x85c\n", b"a\rB\x0c\x85c\n"),
    "no-last-newline": (b"a\nb", b"A\nb"),
    "gains-newline": (b"a", b"a\n"),
    "looks-like-a-patch": (b"-- a/x\n", b"++ b/x\n\\ No\n"),
    "binary": (b"\0" + random.Random(0).randbytes(500), b"\0" + random.Random(1).randbytes(700)),
    "to-binary": (b"text\n", b"\0"),
    "emptied-binary": (b"\0", b""),
    "late-nul": (numbered(range(2000)) + b"\0a\n", numbered(range(2000)) + b"\0b\n"),
    "emptied": (b"a\n", b""),
    "mode": (b"x", (EXECUTABLE, b"x")),
    "mode and binary": (b"\0x", (EXECUTABLE, b"\0y")),
    "link": ((SYMLINK, b"crlf"), (SYMLINK, b"../outside")),
    "file-to-link": (b"crlf", (SYMLINK, b"crlf")),
    "submodule": ((GITLINK, "11"), (GITLINK, "22")),
} | dict.fromkeys(ODD_NAMES, (b"old\n", b"new\n"))


@pytest.mark.parametrize("hash_format", ["sha1", "sha256"])
@pytest.mark.parametrize("direction", [1, -1], ids=["forward", "back"])
def test_git_applies_the_patch_and_gets_exactly_the_other_tree(repo, hash_format, direction):
    before = {path: pair[0] for path, pair in CHANGES.items()} | {"becomes-folder": b"x", "was-link": (SYMLINK, b"x")}
    after = {path: pair[1] for path, pair in CHANGES.items()} | {"becomes-folder/f": b"x", "was-link/f": b"x"}
    after |= {"new empty": b"", "new-binary": b"\0\1", "new-program": (EXECUTABLE, b"x"), "new-sub": (GITLINK, "33")}
    assert_patch_applies(repo, *make_trees(before, after, hash_format=hash_format)[::direction])


def test_patches_of_repetitive_files_apply(repo):
    chance = random.Random(0)

    def text(number):
        return b"".join(b"%d\n" % chance.randrange(2 + number % 30) for _ in range(chance.randrange(60)))

    assert_patch_applies(repo, *make_trees(*({str(n): text(n) for n in range(300)} for _ in range(2))))


@pytest.mark.slow
def test_files_too_costly_to_match_still_give_an_exact_patch(repo):
    chance = random.Random(0)
    states = ({"noise": b"".join(chance.choices([b"0\n", b"1\n"], k=30_000))} for _ in range(2))
    before, after = make_trees(*states)
    assert diff_trees(before, after)[0].removed > 29_000
    assert_patch_applies(repo, before, after)


def test_a_long_file_with_scattered_changes_gets_small_hunks():
    before, after = make_trees({"f": numbered(range(50_000))}, {"f": numbered(n for n in range(50_000) if n % 100)})
    [diff] = diff_trees(before, after)
    assert (len(diff.hunks), diff.removed, diff.added) == (500, 500, 0)


def test_repeated_lines_are_matched_by_a_shortest_edit():
    [diff] = diff_trees(*make_trees({"f": b"a\nb\nc\na\nb\nb\na\nc\n"}, {"f": b"c\nb\na\nb\na\nc\nc\nb\n"}))
    assert diff.added == diff.removed == 3


def test_hunks_have_line_numbers_and_text():
    [diff] = diff_trees(*make_trees({"f": numbered(range(1, 10))}, {"f": numbered([1, 2, 3, 4, 50, 51, 6, 7, 8, 9])}))
    numbers = [(line.old_number, line.new_number) for line in diff.hunks[0].lines]
    assert numbers == [(2, 2), (3, 3), (4, 4), (5, None), (None, 5), (None, 6), (6, 7), (7, 8), (8, 9)]
    assert diff.text.startswith("--- a/f\n+++ b/f\n@@ -2,7 +2,8 @@\n line 2\n line 3\n line 4\n-line 5\n+line 50\n")


def test_status_modes_and_choice_of_paths():
    before, after = make_trees(
        {"gone": b"x", "same": b"x", "tool": b"x", "big": b"x"},
        {"new": b"\0", "same": b"x", "tool": (EXECUTABLE, b"x"), "big": b"x\n" * 5_000_000},
    )
    assert [(d.path, d.status, d.old_mode, d.new_mode, d.binary) for d in diff_trees(before, after)] == [
        ("big", "modified", FILE, FILE, True),
        ("gone", "deleted", FILE, None, False),
        ("new", "added", None, FILE, True),
        ("tool", "modified", FILE, EXECUTABLE, False),
    ]
    assert [diff.path for diff in diff_trees(before, after, ["same", "tool", "unknown"])] == ["tool"]
    assert git_patch(before, after, []) == b""
