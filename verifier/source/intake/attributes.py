"""Warn of the files that a checkout converts, as `.gitattributes` asks, while an exhibit holds git's own bytes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.source.git import git_output, split_paths
from verifier.support.scratch import scratch_folder
from verifier.support.wording import abridged

_MAY_CONVERT = re.compile(rb"eol=crlf|working-tree-encoding=|filter=(?!lfs\b)|\bident\b")
_ATTRIBUTES = ("text", "crlf", "eol", "working-tree-encoding", "ident", "filter")
_WITHOUT_VALUE = ("set", "unset", "unspecified")
_BARE_LINE_FEED = re.compile(rb"(?<!\r)\n")
_PATHS_NAMED = 20


def checkout_differences(trees: Iterable[Tree]) -> list[str]:
    """Return a warning for each conversion that a checkout would apply to files of these trees."""
    converted: dict[str, set[str]] = defaultdict(set)
    for tree in trees:
        for path, attributes in _attributes_by_path(tree).items():
            for conversion in _conversions(tree, path, attributes):
                converted[conversion].add(path)
    return [
        f".gitattributes has a checkout apply {conversion} to {abridged(sorted(affected), _PATHS_NAMED)}, "
        "but exf packs and tests the bytes that git stores; if a test needs the converted ones, "
        "pack two checkouts with --buggy FOLDER --fixed FOLDER"
        for conversion, affected in sorted(converted.items())
    ]


def _attributes_by_path(tree: Tree) -> dict[str, dict[str, str]]:
    """Return the attributes of each file, as git reads them, or nothing if no rule of the tree converts."""
    files = [path for path in tree.files if tree.is_file(path)]
    rules = {path: tree.read(path) for path in files if paths.name(path) == ".gitattributes"}
    if not any(_MAY_CONVERT.search(text) for text in rules.values()):
        return {}
    # A state need not be a commit, so git is asked in an empty repository that has only the rules.
    with scratch_folder() as scratch:
        git_output(scratch, "init", "--quiet", "--template=")
        for path, text in rules.items():
            blob = git_output(scratch, "hash-object", "-w", "--stdin", stdin=text).strip()
            entry = b"100644 %s\t%s\0" % (blob, paths.to_bytes(path))
            git_output(scratch, "update-index", "-z", "--index-info", stdin=entry)
        asked = b"".join(paths.to_bytes(path) + b"\0" for path in files)
        answer = git_output(scratch, "check-attr", "--cached", "-z", "--stdin", *_ATTRIBUTES, stdin=asked)
    words = [paths.to_text(word) for word in split_paths(answer)]
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for path, attribute, value in zip(words[::3], words[1::3], words[2::3], strict=True):
        found[path][attribute] = value
    return found


def _conversions(tree: Tree, path: str, attributes: Mapping[str, str]) -> list[str]:
    """Return the attributes by which a checkout would change this file, as `.gitattributes` spells them."""
    if not tree.size(path):
        return []
    found = []
    if attributes["eol"] == "crlf" and _gains_carriage_returns(tree, path, attributes):
        found.append("eol=crlf")
    encoding = attributes["working-tree-encoding"]
    if encoding not in _WITHOUT_VALUE and encoding.upper() not in ("UTF-8", "UTF8"):
        found.append(f"working-tree-encoding={encoding}")
    if attributes["ident"] == "set" and b"$Id$" in tree.read(path):
        found.append("ident")
    if attributes["filter"] not in (*_WITHOUT_VALUE, "lfs"):  # LFS pointers have a warning of their own
        found.append(f"filter={attributes['filter']}")
    return found


def _gains_carriage_returns(tree: Tree, path: str, attributes: Mapping[str, str]) -> bool:
    """Return whether `eol=crlf` changes the file. With `text=auto`, git leaves one that has a NUL or a CR."""
    text = attributes["text"]
    if text == "unspecified":
        text = attributes["crlf"]  # its older name
    if text == "unset":
        return False
    start = next(tree.objects.chunks(tree.files[path].oid))
    if text == "auto" and (b"\0" in start or b"\r" in start):
        return False
    return bool(_BARE_LINE_FEED.search(start))
