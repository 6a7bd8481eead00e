"""Read what the runs of a plan say about modules that could not be found. This steers planning, and decides nothing."""

import re
from dataclasses import dataclass

from exhibit_format.model.flip import BUGGY
from verifier.ecosystems.node.plan.needs import package_of
from verifier.ecosystems.planning import Feedback

# How Node, jest, vite, Babel and TypeScript put it. The first group is what was asked for.
_NOT_FOUND = re.compile(
    r"""(?:Cannot find (?:module|package|dependency|type definition file for)|Could not (?:resolve|locate module)"""
    r"""|Failed to (?:load url|resolve (?:import|entry for package))|Couldn't find preset|Unknown plugin)"""
    r""":? ['"]?([^\s'"]+)"""
)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_MAX_LOG_BYTES = 200_000


@dataclass(frozen=True)
class Missing:
    """What some runs could not find."""

    packages: frozenset[str]  # on any side
    files_of_tree: frozenset[str]  # as they were asked for, on the side where the tests should work
    trouble: str  # all that went wrong on that side

    @classmethod
    def of(cls, feedback: Feedback) -> "Missing":
        messages = [*feedback.load_errors, *(failure.message for failure in feedback.collection_failures)]
        for side, failures in feedback.failures_by_side.items():
            if side != BUGGY:
                messages += [failure.message for failure in failures]
        messages += [log[-_MAX_LOG_BYTES:].decode(errors="replace") for log in feedback.suspect_logs]
        trouble = _COLOURS.sub("", "\n".join(messages))
        # The buggy side counts even when the tests flip, so that a package that was left out is not taken for the bug.
        on_buggy = [failure.message for failure in feedback.failures_by_side.get(BUGGY, ())]
        on_buggy += [log[-_MAX_LOG_BYTES:].decode(errors="replace") for log in feedback.all_logs]
        packages = map(_package, _NOT_FOUND.findall("\n".join([trouble, *on_buggy])))
        files = [asked for asked in _NOT_FOUND.findall(trouble) if _package(asked) is None]
        return cls(frozenset(filter(None, packages)), frozenset(files), trouble)


def _package(asked: str) -> str | None:
    """Return the package that a specifier or a path in `node_modules` stands for."""
    if "node_modules/" in asked:
        return package_of(asked.rpartition("node_modules/")[2])
    return package_of(asked)
