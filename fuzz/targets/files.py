"""Turn an input into what a parser takes: a file, a tree, or the parts of a document."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from exhibit_format.errors import Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree

T = TypeVar("T")


def decoded(data: bytes, model: type[T]) -> T:
    """Return the JSON document that holds an input's parts, or raise `Rejected` if a change has broken it."""
    try:
        return msgspec.json.decode(data, type=model)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Rejected("bad-input", str(error)) from None


def file_with(data: bytes) -> Path:
    """Return the path of a file with these bytes. The next call writes over it."""
    descriptor = _memory_file(os.getpid())
    os.ftruncate(descriptor, 0)
    os.pwrite(descriptor, data, 0)
    return Path(f"/proc/self/fd/{descriptor}")


def tree_of(files: Mapping[str, bytes]) -> Tree:
    """Return a tree of plain files. Their paths are not checked."""
    store = ObjectStore("sha1")
    return Tree(store, {path: Entry(FILE, store.add("blob", content)) for path, content in files.items()})


@cache
def _memory_file(process: int) -> int:
    return os.memfd_create(f"input-{process}")
