"""Keep a patch or an agent from changing how an exhibit's tests are built and started.

What the tests call runs in their process, and can still lie. This stops what a build tool or a runner reads unasked.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from exhibit_format.git import paths
from exhibit_format.git.trees import Files, Tree, changed_paths
from verifier.ecosystems.capabilities import GuardedTree, Shadowing, TrustedCode
from verifier.ecosystems.interfaces import Installation
from verifier.ecosystems.layered.helper_names import helper_name


@dataclass(frozen=True, kw_only=True)
class BuildFiles:
    """The files of one language that say how tests are built and started.

    `names` are patterns for file names. All that lies in one of the `folders` counts too, at any depth.
    `decisive_parts` has, by file name, a function that reads a file and leaves out what belongs to the product.
    """

    names: tuple[str, ...]
    folders: tuple[str, ...] = ()
    decisive_parts: Mapping[str, Callable[[bytes], object]] = field(default_factory=dict)

    def includes(self, path: str) -> bool:
        """Return whether this is one of the files, or a link that could stand for one of the folders."""
        if any(name in self.folders for name in path.split("/")):
            return True
        return any(fnmatchcase(paths.name(path), pattern) for pattern in self.names)


class LayeredPatchGuard:
    """Implements `PatchGuard` for an environment with no build trees, where each side is built from its files."""

    loads_new_test_files = True

    def __init__(self, trusted: TrustedCode, build_files: BuildFiles) -> None:
        self._states = trusted.states
        self._sides = trusted.sides
        self._build_files = build_files

    def changed_build_files(self, code: Tree) -> list[str]:
        candidates = filter(self._build_files.includes, changed_paths(self._states[0].files, code.files))
        return sorted(path for path in candidates if not any(self._agree(state, code, path) for state in self._states))

    def guard_source(self, tree: Tree) -> GuardedTree:
        return GuardedTree(tree, [])

    def guard_build(self, build: Tree) -> GuardedTree:
        return GuardedTree(build, [])

    def shadowing(self, code: Files, installation: Installation) -> Shadowing:
        return Shadowing(installed=(), runner=(), startup=())

    def serves_only_tests(self, path: str) -> bool:
        """Return whether a trusted file is named as a helper, and no code but tests and helpers mentions that name."""
        tree = self._states[-1]
        name = helper_name(path)
        if name is None or path not in tree.files:
            return False
        code = [each for each in tree.files if each.endswith(self._sides.code_endings) and tree.is_file(each)]
        product = [each for each in code if not self._sides.is_test_file(each) and helper_name(each) is None]
        return bool(product) and not any(paths.to_bytes(name) in tree.read(each) for each in product)

    def is_build_input(self, path: str) -> bool:
        return True

    def is_build_incidental(self) -> bool:
        return False

    def _agree(self, trusted: Tree, code: Tree, path: str) -> bool:
        """Return whether two trees have the same build file, apart from what belongs to the product."""
        if trusted.files.get(path) == code.files.get(path):
            return True
        decisive_part = self._build_files.decisive_parts.get(paths.name(path))
        if not decisive_part or not trusted.is_file(path) or not code.is_file(path):
            return False
        return decisive_part(trusted.read(path)) == decisive_part(code.read(path))
