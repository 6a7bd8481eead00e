"""Decide which blobs `--thin` and `--no-runtime` leave out of an exhibit's file."""

import dataclasses
from pathlib import Path

from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import read_tree
from exhibit_format.writer import Draft
from verifier.ecosystems.outlines import write_outline
from verifier.ecosystems.registry import describe_environment, ecosystem_for


def leave_out(draft: Draft, scratch: Path, *, thin: bool, no_runtime: bool) -> tuple[Draft, set[str]]:
    """Return the draft to write, and the digests of the blobs that its file does without.

    With both options, the file keeps the packages that the author built, since nobody else could fetch those. A thin
    file gains the outline of its tree of packages, which is written in `scratch`.
    """
    summary = describe_environment(draft.environment)
    if not summary or not (thin or no_runtime):
        return draft, set()
    if not thin:
        return draft, summary.runtime_blobs

    keeps_built = no_runtime
    left_out = set(summary.blob_names)
    if keeps_built:
        left_out -= {each.sha256 for each in summary.all_dependencies if each.built}
    reference = summary.package_tree
    if not reference:
        return draft, left_out

    blobs = {file.blob.sha256: file for file in draft.blobs}
    tree = read_tree(read_pack(blobs[reference.pack]), reference.tree)
    packages = ecosystem_for(draft.environment).packages_in(tree)
    archives = {package.path for package in packages if not (package.built and keeps_built)}
    if not archives:  # there is nothing to fetch, so an outline would be the whole tree
        return draft, left_out - {reference.pack}
    outline = write_outline(tree, archives, scratch / "outline")
    return dataclasses.replace(draft, blobs=[*blobs.values(), outline]), left_out


def has_built_packages(draft: Draft) -> bool:
    """Return whether the draft has a dependency that its author made, so that no registry lists it."""
    summary = describe_environment(draft.environment)
    if not summary:
        return False
    if summary.dependency_tree:
        return summary.dependency_tree.built
    return any(each.built for each in summary.all_dependencies)
