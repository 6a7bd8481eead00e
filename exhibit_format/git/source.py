"""The states of the code that an exhibit carries, and the proof of their commits (spec §4.3)."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from exhibit_format.errors import Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import Tree, read_trees
from exhibit_format.git.withheld import check_withheld
from exhibit_format.model.fields import GitId, Sha256

Relation = Literal["parent", "child", "neither"]

_MAX_STATES = 3


class State(Struct, frozen=True, kw_only=True):
    """One version of the code. A folder or an sdist has a tree and no commit."""

    tree: GitId
    commit: GitId | None = None


class Source(Struct, frozen=True, kw_only=True):
    """The states of an exhibit, and the pack that holds them.

    `submodules` serves all states, so that none can be left out of one side to make it fail. `withheld` has the files
    whose bytes are left out, or folders that hold them.
    """

    pack: Sha256
    states: dict[str, State]
    submodules: tuple[str, ...] = ()
    name: str | None = None
    repository: str | None = None
    withheld: tuple[str, ...] | UnsetType = UNSET  # so that an exhibit without any does not mention them


def read_states(
    objects: ObjectStore, states: dict[str, State], submodules: tuple[str, ...], withheld: tuple[str, ...] = ()
) -> dict[str, Tree]:
    """Return the tree of each state, after checking that its commit has that tree.

    `withheld` is a statement's list, for a store fresh from its pack. After that the store knows what it lacks.
    """
    if len(states) > _MAX_STATES:  # ahead of the claim's own rule, since each state can be 500,000 paths
        raise Rejected("bad-statement", f"it has {len(states)} states, more than any claim uses")
    # The store computed every id from the bytes, so finding an object proves its id.
    for side, state in states.items():
        if state.commit and objects.commit(state.commit).tree != state.tree:
            raise Rejected("commit-mismatch", f"the {side} commit {state.commit} does not have the tree {state.tree}")
    roots = {side: state.tree for side, state in states.items()}
    trees = read_trees(objects, roots, submodules, may_lack_files=bool(withheld))
    if withheld:
        check_withheld(trees.values(), withheld)
    return trees


def relation(objects: ObjectStore, first: State, second: State) -> Relation | None:
    """Return what the first commit is to the second, or None unless both states are commits."""
    if not first.commit or not second.commit:
        return None
    if first.commit in objects.commit(second.commit).parents:
        return "parent"
    if second.commit in objects.commit(first.commit).parents:
        return "child"
    return "neither"
