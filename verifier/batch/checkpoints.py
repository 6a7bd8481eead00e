"""What a batch remembers, in a private folder inside its collection. It holds paths and logs, and is never exported."""

import fcntl
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from exhibit_format.atomic import replacing
from exhibit_format.errors import CannotRun, UsageError
from verifier.batch.manifest import Fix
from verifier.support.outputs import check_growing_folder, naming_full_disk
from verifier.support.wording import some_of

PRIVATE_FOLDER = ".batch"


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """`verdict` is None if the fix never reached the judge. Until `filed`, the collection or ledger may lack it."""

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
        return self.verdict in ("VERIFIED", "PARTIAL")


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder / "scratch"
        self.report = folder / "report.json"
        self._plan = folder / "plan.json"
        shutil.rmtree(self.scratch, ignore_errors=True)
        for part in (self.scratch, folder / "results", folder / "logs"):
            part.mkdir(parents=True, exist_ok=True)

    def load(self, fix: Fix) -> Result | None:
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
        """The digest of each fix that the batch was begun with."""
        try:
            return msgspec.json.decode(self._plan.read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return {}

    def save_plan(self, fixes: Sequence[Fix]) -> None:
        with replacing(self._plan) as file:
            file.write(msgspec.json.encode({fix.name: fix.digest for fix in fixes}))


@contextmanager
def holding(folder: Path, *, probe: bool) -> Iterator[Checkpoints]:
    """A probe has checkpoints of its own, so that the real batch can follow it into the same folder."""
    check_growing_folder(folder)
    private = folder.absolute() / PRIVATE_FOLDER
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    with naming_full_disk(folder, private), (private / "lock").open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            hint = "wait for it to end, or name another folder with -o"
            raise CannotRun("batch-running", f"another batch is working in {folder}", hint) from None
        (private / ".gitignore").write_text("*\n")
        yield Checkpoints(private / "probe" if probe else private)


def refuse_changes(plan: Mapping[str, str], fixes: Sequence[Fix], folder: Path) -> None:
    now = {fix.name: fix.digest for fix in fixes}
    if not plan or plan == now:
        return
    changes = {
        "changed": [name for name in now.keys() & plan.keys() if now[name] != plan[name]],
        "new": list(now.keys() - plan.keys()),
        "gone": list(plan.keys() - now.keys()),
    }
    listed = "; ".join(f"{kind}: {some_of(names)}" for kind, names in changes.items() if names)
    message = f"the batch in {folder} was begun with another manifest or other options ({listed})"
    hint = "add --update to keep what still holds and pack the rest, or name another folder with -o"
    raise UsageError("batch-changed", message, hint)
