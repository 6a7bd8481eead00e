"""What an author asks `pack` for. Whatever is left out comes from `[tool.exf]`, or has a default."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from verifier.ecosystems.options import EnvironmentOptions

DEFAULT_RERUNS, DEFAULT_TIMEOUT = 5, 120


@dataclass(frozen=True, kw_only=True)
class PackRequest:
    """A member of `test_files` that starts with `!` is taken out of the test files."""

    repo: str | None = None
    buggy: str | None = None
    fixed: str | None = None
    base: str | None = None
    worktree: bool = False
    tests: tuple[str, ...] = ()
    claim: str | None = None
    expect: str | None = None
    reruns: int | None = None
    timeout: int | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    pytest_args: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    environment: EnvironmentOptions = field(default_factory=EnvironmentOptions)
    cites: tuple[str, ...] = ()
    minimize_seconds: int | None = None
