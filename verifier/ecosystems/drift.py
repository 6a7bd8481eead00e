"""What a drift analysis reports, in terms that hold for any language."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import TestId

DeclarationKind = Literal["function", "method", "class", "constant", "module", "file"]
ChangeKind = Literal["modified", "removed", "added", "rebound"]


class Key(NamedTuple):
    """Names a declaration by its file and its dotted symbol. A file that counts as a whole has no symbol."""

    path: str
    symbol: str = ""

    @property
    def owner(self) -> "Key":
        """The class that holds this member."""
        return Key(self.path, self.symbol.rpartition(".")[0])

    def __str__(self) -> str:
        return str(TestId(self.path, self.symbol))  # a declaration is spelled as a test is


class Node(Struct, frozen=True, kw_only=True):
    """One declaration in a graph. `binds` has what each name in it stands for, and `uses` all that it leads to."""

    path: str
    symbol: str
    kind: DeclarationKind
    digest: str
    binds: dict[str, tuple[str, ...]] = {}
    uses: tuple[Key, ...] = ()

    @property
    def key(self) -> Key:
        return Key(self.path, self.symbol)


Nodes = Mapping[Key, Node]


class Change(Struct, frozen=True):
    """A declaration that differs between two states. `via` is the route from a test to it.

    A `rebound` declaration reads the same, but one of its names now stands for something else.
    """

    path: str
    symbol: str
    kind: DeclarationKind
    change: ChangeKind
    via: tuple[str, ...]
    ran: bool
    detail: str | None = None


class Unknown(Struct, frozen=True, kw_only=True):
    """A reference that could not be followed.

    `suspects` are some of the changes that it could lead to. With none, it hides no change.
    """

    path: str
    symbol: str
    why: str
    via: tuple[str, ...]
    suspects: tuple[str, ...]


@dataclass(frozen=True)
class Differences:
    """How what the tests depend on differs between an exhibit's state and a later one.

    `beyond_depth` counts the declarations one step past the depth. `later_source` returns the text of a declaration
    in the later state, or None if it has none.
    """

    old: Nodes
    new: Nodes
    beyond_depth: int
    changed: list[Change]
    unknown: list[Unknown]
    later_source: Callable[[Key], str | None]


class DriftAnalysis(Protocol):
    """What some tests depend on in one side of an exhibit."""

    @property
    def knows_what_ran(self) -> bool:
        """Whether any function is on record as having run."""

    def graph(self, depth: int) -> Nodes:
        """Return the declarations within this many steps of what ran."""

    def compare(self, later: Tree, depth: int) -> Differences:
        """Return how these declarations differ in a later state."""
