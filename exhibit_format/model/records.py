"""What one run of pytest is known to have done (spec §6.3). Judges read these, and never a log."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from exhibit_format.model.fields import Count, GitId


class Failure(Struct, frozen=True, kw_only=True):
    """An exception, with the innermost frame of its traceback that lies in the tree."""

    exception: str
    bases: tuple[str, ...] = ()
    file: str | None = None
    function: str | None = None
    line: int | None = None
    message: str = ""


# Records hold a million of the next two and no cycle, so the garbage collector need not look at them.
class Phase(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """`outcome` is what pytest reported, and `raised` what the probe saw for itself. `note` says why it was skipped."""

    outcome: Literal["passed", "failed", "skipped", "xfailed", "unfinished"]
    raised: Failure | None = None
    note: str = ""


class TestRecord(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A phase that never began is absent. `failed_subtest` is the first one."""

    id: str
    setup: Phase | None = None
    call: Phase | None = None
    teardown: Phase | None = None
    failed_subtest: Failure | None = None
    skipped_subtests: Count = 0

    def phases(self) -> Iterator[Phase]:
        """Yield the phases that began, in order."""
        return (phase for phase in (self.setup, self.call, self.teardown) if phase)


class Collection(Struct, frozen=True, kw_only=True):
    """A module, plugin or configuration that could not be loaded, or that skipped itself."""

    id: str
    outcome: Literal["failed", "skipped"]
    raised: Failure | None = None
    note: str = ""


class RunRecord(Struct, frozen=True, kw_only=True):
    """`ending` is `stopped` when a ceiling of the sandbox ended the run.

    `exit_status` is the process's, negative for a signal; `reported_status` is pytest's, if it got that far.
    `changed` files differ after the run; `restored` ones were written to, but are as they were.
    """

    side: str
    tree: GitId
    hash_seed: Count
    ending: Literal["exited", "timeout", "stopped"]
    exit_status: int
    reported_status: int | None
    collection: tuple[Collection, ...] = ()
    tests: tuple[TestRecord, ...] = ()
    changed: tuple[str, ...] = ()
    restored: tuple[str, ...] = ()
    milliseconds: Count = 0


class Trace(Struct, frozen=True, kw_only=True):
    """The functions that ran, by file, and the files that were imported or that product code read."""

    side: str
    tree: GitId
    called: dict[str, tuple[str, ...]] = {}
    loaded: tuple[str, ...] = ()
