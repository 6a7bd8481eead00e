"""The earliest dates as of which pytest and the build tools are resolved, however old the fix is.

The releases of an old fix's day may predate the chosen Python, exf's probe, or wheels altogether. The earliest ones
that work are better than the newest, which have dropped what old tests and set-up scripts use.
"""

from collections.abc import Collection
from datetime import UTC, datetime

from verifier.ecosystems.python.plan.target_python import TargetPython

_FIRST_PYTEST_6 = datetime(2020, 8, 1, tzinfo=UTC)
# By then there were pytest 6.1, and wheels of all that it needs. 6.0 turns its deprecation warnings into errors.
_FIRST_RUNNER = datetime(2020, 11, 1, tzinfo=UTC)
# By then there was setuptools 40.8, the first that builds a plain setup.py through PEP 517.
_FIRST_BUILD_TOOLS = datetime(2019, 3, 1, tzinfo=UTC)

_RUNNER = ("pytest", "pluggy", "iniconfig", "py")
_PLUGIN_PREFIX = "pytest-"
# pytest needs these too, but a project that requires one itself keeps the release of its own day.
_SHARED_WITH_PROJECTS = (
    "attrs",
    "exceptiongroup",
    "importlib-metadata",
    "more-itertools",
    "packaging",
    "pyparsing",
    "six",
    "toml",
    "tomli",
    "typing-extensions",
    "zipp",
)
_BUILD_TOOLS = ("setuptools", "wheel", "pip", "setuptools-scm", "cython")


class ToolDates:
    """The earliest date for each tool in one request."""

    def __init__(self, target: TargetPython, asked: Collection[str], date: datetime | None, *, soft: bool) -> None:
        """`asked` are the packages that the request names. A date that the user chose holds wherever it can."""
        self._runner_date = None
        self._dates: dict[str, datetime] = {}
        if date is None:
            return
        if soft or date < _FIRST_BUILD_TOOLS:
            self._dates |= dict.fromkeys(_BUILD_TOOLS, max(_FIRST_BUILD_TOOLS, target.supported_since))
        # Where pytest is the project under test, it is not asked for, and its dependencies are those of its day.
        if "pytest" in asked and (soft or date < _FIRST_PYTEST_6):
            self._runner_date = max(_FIRST_RUNNER, target.supported_since)
            only_for_pytest = [name for name in _SHARED_WITH_PROJECTS if name not in asked]
            self._dates |= dict.fromkeys((*_RUNNER, *only_for_pytest), self._runner_date)

    @property
    def names(self) -> list[str]:
        """The tools that have a date. pytest's plugins have one too, but cannot be listed."""
        return list(self._dates)

    def earliest(self, name: str) -> datetime | None:
        """Return the earliest date for a package, or None if it is no tool."""
        if name.startswith(_PLUGIN_PREFIX):
            return self._runner_date
        return self._dates.get(name)
