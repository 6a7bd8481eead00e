"""What a batch remembers between runs.

It is kept in a private folder inside the collection. That folder holds paths and logs, and is never exported.
"""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from exhibit_format.atomic import replacing
from exhibit_format.errors import CannotRun, UsageError
from verifier.batch.manifest import Fix
from verifier.support import locks
from verifier.support.outputs import check_growing_folder, naming_full_disk
from verifier.support.wording import some_of

PRIVATE_FOLDER = ".batch"


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """The checkpoint of one fix.

    `verdict` is None if the fix never reached the judge. Until `filed`, the collection or the ledger may lack the fix.
    """

    name: str
    digest: str
    finished: str
    seconds: float
    verdict: str | None = None
    reason: str | None = None
    message: str = ""
    hint: str | None = None
    tests: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()  # the paths of the files that seem to hold one
    platform: str | None = None
    sandbox: str | None = None
    salt: str | None = None
    id: str | None = None
    filed: bool = False

    @property
    def is_member(self) -> bool:
        """Whether the result belongs in the collection, and not in the ledger."""
        return self.verdict in ("VERIFIED", "QUALIFIED", "PARTIAL")


class Checkpoints:
    """The folder with a batch's results, logs, plan and report. Opening it empties its scratch folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder / "scratch"
        self.report = folder / "report.json"
        self._plan = folder / "plan.json"
        shutil.rmtree(self.scratch, ignore_errors=True)
        for part in (self.scratch, folder / "results", folder / "logs"):
            part.mkdir(parents=True, exist_ok=True)

    def load(self, fix: Fix) -> Result | None:
        """Return the result that was saved under the fix's name, or None if there is none that can be read."""
        try:
            result = msgspec.json.decode((self.folder / "results" / f"{fix.name}.json").read_bytes(), type=Result)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None
        return result

    def save(self, result: Result) -> Result:
        with replacing(self.folder / "results" / f"{result.name}.json") as file:
            file.write(msgspec.json.encode(result))
        return result

    def log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    def plan(self) -> dict[str, str]:
        """Return the digest of each fix that the batch was begun with, by name."""
        try:
            return msgspec.json.decode(self._plan.read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return {}

    def save_plan(self, fixes: Sequence[Fix]) -> None:
        with replacing(self._plan) as file:
            file.write(msgspec.json.encode({fix.name: fix.digest for fix in fixes}))


@contextmanager
def open_checkpoints(folder: Path, *, probe: bool) -> Iterator[Checkpoints]:
    """Lock a collection against other batches, and yield its checkpoints.

    A probe has checkpoints of its own, so that the real batch can follow it into the same folder.
    """
    check_growing_folder(folder)
    private = folder.absolute() / PRIVATE_FOLDER
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    with naming_full_disk(folder, private), (private / "lock").open("ab") as lock:
        try:
            locks.lock(lock, wait=False)
        except BlockingIOError:
            hint = "wait for it to end, or name another folder with -o"
            raise CannotRun("batch-running", f"another batch is working in {folder}", hint) from None
        (private / ".gitignore").write_text("*\n")
        yield Checkpoints(private / "probe" if probe else private)


def refuse_changes(plan: Mapping[str, str], fixes: Sequence[Fix], folder: Path) -> None:
    """Raise UsageError if the batch was begun with other fixes than these."""
    current = {fix.name: fix for fix in fixes}
    changes = {
        "changed": [name for name in current.keys() & plan.keys() if not current[name].has_digest(plan[name])],
        "new": list(current.keys() - plan.keys()),
        "gone": list(plan.keys() - current.keys()),
    }
    if not plan or not any(changes.values()):
        return
    listed = "; ".join(f"{kind}: {some_of(names)}" for kind, names in changes.items() if names)
    message = f"the batch in {folder} was begun with another manifest or other options ({listed})"
    hint = "add --update to keep the results that still apply and pack the rest, or name another folder with -o"
    raise UsageError("batch-changed", message, hint)
