"""What uv's refusal says: which packages are at fault, and how."""

import re
from collections.abc import Collection

from packaging.utils import canonicalize_name

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.index.client import UNREACHABLE_HINT
from verifier.ecosystems.python.plan.declared.model import names_in
from verifier.ecosystems.python.plan.resolve.errors import ResolveError
from verifier.support.cache import Cache

_MAX_MESSAGE = 600
_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_UNREACHABLE = re.compile(
    r"Failed to fetch|HTTP status|error sending request|could not be queried|Failed to read `--find-links`"
    r"|network was disabled|returned a 40[13]"
)


class Failure:
    def __init__(self, log: str) -> None:
        self.log = log
        lines = [line.strip() for line in log.splitlines() if not line.startswith("warning:")]
        self._lines = list(filter(None, lines))
        self._cause = " ".join(self._lines).partition(" hint:")[0]

    @property
    def is_unreachable(self) -> bool:
        return bool(_UNREACHABLE.search(" ".join(self._lines)))

    @property
    def is_conflict(self) -> bool:
        """Whether the indexes answered, and nothing in them fits."""
        return "No solution found" in self._cause

    @property
    def not_found(self) -> list[str]:
        return _names(rf"({_NAME}) was not found in", self._cause)

    @property
    def without_wheels(self) -> list[str]:
        return _names(rf"(?:Wheels are required|Wheels are available|found wheels) for `({_NAME})`", self.log)

    @property
    def held_back_by_date(self) -> list[str]:
        filtered = _names(rf"`({_NAME})` was filtered by `exclude-newer", self.log)
        return filtered + self._undated

    @property
    def _undated(self) -> list[str]:
        return self.mentioned(_names(rf"({_NAME}?)-[0-9][^\s`]*`? is missing an upload date", self.log))

    def mentioned(self, names: Collection[str]) -> list[str]:
        words = _names(rf"({_NAME})", self._cause)
        return [word for word in words if word in names]

    def error(self, asked: Collection[str], cache: Cache) -> CannotRun:
        """`asked` are the names that were required outright, which are those that a caller can give up."""
        log = cache.save_log("resolve", self.log.encode())
        culprits = list(dict.fromkeys(self.mentioned(asked) + self.not_found + self.without_wheels))
        details = {"packages": culprits, "lines": self._lines[:40], "log": str(log)}
        cause = re.sub(r"^error: (No solution found when resolving dependencies:? )?(cause: )?", "", self._cause)
        cause = cause if len(cause) <= _MAX_MESSAGE else f"{cause[: _MAX_MESSAGE // 2]} … {cause[-_MAX_MESSAGE // 2 :]}"
        if self.is_unreachable:
            hint = f"{UNREACHABLE_HINT}; the log is {log}"
            return CannotRun("index-unreachable", f"the package index did not answer: {cause}", hint, details)
        hint = f"choose other versions with --with, another --python or a later --exclude-newer; the log is {log}"
        if undated := self._undated:
            hint = (
                f"an index has no upload times for {', '.join(undated)}, which --exclude-newer needs; the log is {log}"
            )
        involved = names_in(cause.replace(",", " ").split())
        return ResolveError(
            "unresolvable", f"the dependencies cannot be resolved: {cause}", hint, details, involved=involved
        )


def _names(pattern: str, text: str) -> list[str]:
    return list(dict.fromkeys(canonicalize_name(name.rstrip(".")) for name in re.findall(pattern, text)))
