"""Read what uv printed when it failed: which packages are at fault, and how."""

import re
from collections.abc import Collection

from packaging.utils import canonicalize_name

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.index.client import UNREACHABLE_HINT
from verifier.ecosystems.python.plan.declared.model import names_in
from verifier.ecosystems.python.plan.resolve.errors import ResolveError
from verifier.support.cache import Cache

_MAX_EXPLANATION = 600  # characters
_MAX_DETAIL_LINES = 40
_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_PREAMBLE = re.compile(r"^error: (No solution found when resolving dependencies:? )?(cause: )?")
_UNREACHABLE = re.compile(
    r"Failed to fetch|HTTP status|error sending request|could not be queried|Failed to read `--find-links`"
    r"|network was disabled|returned a 40[13]"
)


class UvFailure(Exception):
    """uv found no resolution. The properties say what its output gives as the cause."""

    def __init__(self, log: str) -> None:
        super().__init__(log)
        self._log = log
        self._lines = [line.strip() for line in log.splitlines() if line.strip() and not line.startswith("warning:")]
        self._cause = " ".join(self._lines).partition(" hint:")[0]

    @property
    def is_unreachable(self) -> bool:
        """Whether an index did not answer, or refused the request."""
        return bool(_UNREACHABLE.search(" ".join(self._lines)))

    @property
    def is_conflict(self) -> bool:
        """Whether the indexes answered, and nothing in them fits."""
        return "No solution found" in self._cause

    @property
    def not_found(self) -> list[str]:
        """The packages that no index has."""
        return _find_names(rf"({_NAME}) was not found in", self._cause)

    @property
    def without_wheels(self) -> list[str]:
        """The packages that have no wheel for the target."""
        return _find_names(rf"(?:Wheels are required|Wheels are available|found wheels) for `({_NAME})`", self._log)

    @property
    def held_back_by_date(self) -> list[str]:
        """The packages with releases that were ruled out for being too new, or for having no date."""
        too_new = _find_names(rf"`({_NAME})` was filtered by `exclude-newer", self._log)
        return too_new + self._undated

    @property
    def _undated(self) -> list[str]:
        return self.mentioned(_find_names(rf"({_NAME}?)-[0-9][^\s`]*`? is missing an upload date", self._log))

    def mentioned(self, names: Collection[str]) -> list[str]:
        """Return those of the names that occur in uv's explanation."""
        words = _find_names(rf"({_NAME})", self._cause)
        return [word for word in words if word in names]

    def as_error(self, asked: Collection[str], cache: Cache) -> CannotRun:
        """Save uv's log, and return the error to report.

        `asked` are the names that were required directly, which are those that a caller can do without.
        """
        log_path = cache.save_log("resolve", self._log.encode())
        blamed = list(dict.fromkeys(self.mentioned(asked) + self.not_found + self.without_wheels))
        details = {"packages": blamed, "lines": self._lines[:_MAX_DETAIL_LINES], "log": str(log_path)}
        explanation = self._short_explanation()
        if self.is_unreachable:
            message = f"the package index did not answer: {explanation}"
            return CannotRun("index-unreachable", message, f"{UNREACHABLE_HINT}; the log is {log_path}", details)

        if self._undated:
            advice = f"an index has no upload times for {', '.join(self._undated)}, which --exclude-newer needs"
        else:
            advice = "choose other versions with --with, another --python or a later --exclude-newer"
        message = f"the dependencies cannot be resolved: {explanation}"
        # uv writes each package of a conflict as a requirement, such as `idna>=3`.
        involved = names_in(explanation.replace(",", " ").split())
        return ResolveError("unresolvable", message, f"{advice}; the log is {log_path}", details, involved=involved)

    def _short_explanation(self) -> str:
        """Return uv's explanation. A long one keeps its two ends, which hold the cause and the conclusion."""
        explanation = _PREAMBLE.sub("", self._cause)
        if len(explanation) <= _MAX_EXPLANATION:
            return explanation
        half = _MAX_EXPLANATION // 2
        return f"{explanation[:half]} … {explanation[-half:]}"


def _find_names(pattern: str, text: str) -> list[str]:
    """Return the normalised names that the pattern's group matches, each once."""
    names = [canonicalize_name(name.rstrip(".")) for name in re.findall(pattern, text)]
    return list(dict.fromkeys(names))
