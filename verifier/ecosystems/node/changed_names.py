"""Find the names that one side may define and the other not, by which a driver tells a new method from a bug."""

import re
from collections import Counter

from exhibit_format.git.trees import Tree
from exhibit_format.rules.node.test_files import SOURCE_ENDINGS
from exhibit_format.rules.sides import Sides

_NAME_NOT_CALLED_AS_METHOD = re.compile(rb"\.[\w$]+\s*\(|([\w$]+)")
_MAX_SOURCE_BYTES = 4 * 1024 * 1024


def changed_names(sides: Sides) -> list[str]:
    """Return the names that the changed sources hold more often on one side, not counting calls of methods."""
    if len(sides.trees) < 2:
        return []
    sources = [path for path in sides.changed if path.endswith(SOURCE_ENDINGS)]
    first, second = (_count_names(tree, sources) for tree in sides.trees.values())
    return sorted(name.decode() for name in (first - second) + (second - first) if name)


def _count_names(tree: Tree, sources: list[str]) -> Counter[bytes]:
    counts: Counter[bytes] = Counter()
    for path in filter(tree.is_file, sources):
        counts.update(_NAME_NOT_CALLED_AS_METHOD.findall(tree.read(path)[:_MAX_SOURCE_BYTES]))
    return counts
