"""Choose the Go to pack, from what the project's go.mod and go.work ask for."""

from collections.abc import Collection, Sequence

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from verifier.ecosystems.go.plan.go_mod import directive
from verifier.ecosystems.go.toolchains import (
    INSTALL_HINT,
    GoToolchain,
    find_toolchain,
    installed_toolchains,
    toolchain_chosen_by_go,
    version_order,
)
from verifier.support.scratch import scratch_folder


def choose_toolchain(wanted: str | None, trees: Collection[Tree], manifests: Sequence[str]) -> GoToolchain:
    """Return the author's choice, or else the usual toolchain if it is new enough, or else another that is.

    As with `go` itself, a `toolchain` line counts only if it asks for a later version than the usual one.
    """
    needed, needed_by = _highest("go", trees, manifests)
    suggested, _ = _highest("toolchain", trees, manifests)
    candidates = [find_toolchain(wanted)] if wanted else installed_toolchains()
    if not candidates:
        raise CannotRun("no-toolchain", "Go is not installed", INSTALL_HINT)
    for least in (max(needed, suggested, key=version_order), needed):
        suitable = [each for each in candidates if version_order(each.version) >= version_order(least)]
        if suitable:
            return suitable[0]
    downloaded = None if wanted else _downloaded(needed)
    if downloaded and version_order(downloaded.version) >= version_order(needed):
        return downloaded
    message = f"{needed_by} needs Go {needed}, and the toolchain is Go {candidates[0].version}"
    raise CannotRun("no-toolchain", message, INSTALL_HINT)


def _highest(name: str, trees: Collection[Tree], manifests: Sequence[str]) -> tuple[str, str]:
    """Return the highest version in the lines of this name, and the file that has it."""
    found = [(directive(tree, path, name) or "1", path) for tree in trees for path in manifests]
    return max(found, key=lambda each: version_order(each[0]))


def _downloaded(version: str) -> GoToolchain | None:
    with scratch_folder() as scratch:
        (scratch / "go.mod").write_text(f"module exf.invalid/toolchain\ngo {version}\n")
        return toolchain_chosen_by_go(scratch)
