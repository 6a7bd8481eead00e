"""What a lock file pins, in terms that hold for every package manager."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from verifier.ecosystems.node.versions import is_name, is_version
from verifier.source.config_files import Table

EdgeKind = Literal["required", "optional", "peer", "optional-peer"]


@dataclass(frozen=True)
class Folder:
    """A dependency that is a folder of the tree."""

    path: str


@dataclass(eq=False)
class Pinned:
    """One package of a lock. Two may be the same version of a package, with different dependencies."""

    name: str
    version: str
    integrity: str = ""  # digests of the tarball, as in Subresource Integrity, if the lock has any
    source: str | None = None  # where it comes from, in words, if not from a registry
    entry: Table = field(default_factory=dict, repr=False)  # the lock's own fields, such as `os`, `cpu` and `libc`
    edges: dict[str, "Edge"] = field(default_factory=dict, repr=False)  # by the name under which each is imported

    def __post_init__(self) -> None:
        if self.source is None and not (is_name(self.name) and is_version(self.version)):
            self.source = "somewhere other than a registry"

    def __str__(self) -> str:
        return self.name if self.source else f"{self.name}@{self.version}"  # other versions may be addresses

    def add_edge(self, alias: str, target: "Target | None", kind: EdgeKind) -> None:
        if target is not None and is_name(alias):
            self.edges[alias] = Edge(target, kind)


Target = Pinned | Folder


@dataclass(frozen=True)
class Edge:
    """What one package gets when it imports a name."""

    target: Target
    kind: EdgeKind


class Lock(ABC):
    """A lock file. A constructor raises ValueError, with the cause, for a text that it cannot read."""

    packages: Mapping[str, Pinned]

    @abstractmethod
    def pin(self, folder: str, alias: str, specifier: str) -> Target | None:
        """Return what the lock gives a member for a dependency, or None if it does not meet this declaration."""

    def hoisted(self) -> dict[str, Pinned]:
        """Return the packages that the lock puts at the top, where any code of the project can import them."""
        return {}


def source_of(address: str, version: str) -> str | None:
    """Return in words where an address leads, or None if it is a registry's address for this version."""
    if address.startswith(("git", "ssh:", "bitbucket:")) or "codeload." in address or ".git#" in address:
        return "a git repository"
    if address.startswith(("file:", ".", "/")):
        return "a file"
    if "://" in address and version not in address:
        return "an address of its own"
    return None
