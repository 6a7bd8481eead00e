"""What comes back from a job. A stranger's code may have written all of it, so every part has a limit."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import msgspec

from exhibit_format import limits
from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES, ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, Files, Tree, folders_of
from verifier.sandbox.base import Exit
from verifier.sandbox.ceilings import MAX_EVENT_BYTES, MAX_OUTPUT_BYTES, Ceilings
from verifier.sandbox.guest import frames
from verifier.sandbox.services import ServiceFailure

SNAPSHOTS = ("work", "outputs", "home", "tmp")

_KILLED = -9
_MAX_OBJECT_ID_LENGTH = 64


@dataclass(frozen=True)
class JobOutput:
    """How a job ended, what it printed and reported, and what it did to its files."""

    status: int  # negative for a signal
    stopped: str | None  # the ceiling that ended the job, such as "time" or "memory"
    log: bytes
    events: bytes
    changed: tuple[str, ...]  # given files that now differ or are gone
    touched: tuple[str, ...]  # those, and the ones that were changed and put back
    added: Tree  # new files in the work folder, if they were collected
    outputs: Tree
    supervised: bool = True  # False if the whole sandbox was ended, so that its files were never examined
    snapshots: Mapping[str, Tree] = field(default_factory=dict)  # each of `SNAPSHOTS`, if they were collected

    @property
    def ending(self) -> str:
        """How the job ended, in words that can follow "the build"."""
        if self.stopped:
            return f"reached the ceiling on {self.stopped}"
        return f"exited with {self.status}"


class Overflow(Exception):
    """The job sent more than is allowed."""


class _Ending(msgspec.Struct):
    """The supervisor's last frame."""

    status: int
    timed_out: bool
    over_budget: bool = False
    service_failure: ServiceFailure | None = None


class Receiver:
    """Turns the supervisor's frames into a `JobOutput`."""

    def __init__(
        self,
        given: Files,
        ceilings: Ceilings,
        on_exit: Callable[[], None],
        on_log: Callable[[bytes], None] | None,
        on_stdout: Callable[[bytes], None] | None = None,
        *,
        snapshots: bool = False,
    ) -> None:
        """Output that has no callback is kept for `JobOutput.log`. Only `snapshots` may hold symbolic links."""
        self._given = given
        self._on_exit = on_exit
        self._log = Log()
        self._on_log = on_log or self._log.add
        self._on_stdout = on_stdout or self._on_log
        self._wants_snapshots = snapshots
        self._decoder = frames.Decoder()
        self._events = bytearray()
        self._touched: dict[str, str] = {}  # the object id that each path has now
        self._files = _ReceivedFiles(ceilings.disk_mb * limits.MIB, links=snapshots)
        self._ending: _Ending | None = None
        self._started = False

    def feed(self, data: bytes) -> None:
        """Take the next bytes of the supervisor's output. Raises `Overflow` once a limit is passed."""
        try:
            for kind, payload in self._decoder.feed(data):
                self._take(kind, payload)
        except (ValueError, msgspec.DecodeError, RecursionError, Rejected) as error:
            if self._wants_snapshots and isinstance(error, Rejected):
                # No tree can hold this path. It may spell an agent's secret, so it must not be quoted.
                raise Overflow from None
            raise CannotRun("sandbox-failed", f"the sandbox sent something unreadable: {error}") from None

    def output(self, ended: Exit | None) -> JobOutput:
        """Return all that was received. `ended` is None if the job was stopped because of an `Overflow`.

        Raises CannotRun if a service failed, since nothing that such a job reports can be relied on.
        """
        stopped = ended.stopped if ended else "output"
        if ended and not stopped and not self._started:
            raise _could_not_start(ended)
        if not stopped and self._ending and self._ending.service_failure:
            raise self._ending.service_failure.error()
        if not stopped and self._ending and self._ending.timed_out:
            stopped = "budget" if self._ending.over_budget else "time"
        snapshot_labels = SNAPSHOTS if self._wants_snapshots else ()
        return JobOutput(
            status=self._ending.status if self._ending else _KILLED,
            stopped=stopped,
            log=self._log.kept(),
            events=bytes(self._events),
            changed=tuple(path for path, oid in self._touched.items() if oid != self._given[path].oid),
            touched=tuple(self._touched),
            added=self._files.below("added"),
            outputs=self._files.below("outputs"),
            supervised=self._ending is not None,
            snapshots={label: self._files.below(label) for label in snapshot_labels},
        )

    def _take(self, kind: bytes, payload: bytes) -> None:
        self._started = True
        if kind == frames.LOG:
            self._on_log(payload)
        elif kind == frames.STDOUT:
            self._on_stdout(payload)
        elif kind == frames.EVENTS:
            self._events += payload
            if len(self._events) > MAX_EVENT_BYTES:
                raise Overflow
        elif kind == frames.TOUCHED:
            oid, _, raw_path = payload.partition(b" ")
            path = paths.to_text(raw_path)
            if path in self._given:
                self._touched[path] = oid[:_MAX_OBJECT_ID_LENGTH].decode()
        elif kind == frames.FILE:
            self._files.begin(payload[:1], paths.to_text(payload[1:]))
        elif kind == frames.DATA:
            self._files.write(payload)
        else:
            self._ending = msgspec.json.decode(payload, type=_Ending)
            self._on_exit()


def _could_not_start(ended: Exit) -> CannotRun:
    lines = ended.stderr.decode(errors="replace").strip().splitlines()
    cause = lines[-1] if lines else f"exit status {ended.status}"
    return CannotRun("sandbox-failed", f"the run could not start: {cause}", "run `exf doctor`")


class Log:
    """A job's printed output, of which only the start and the end are kept."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = limits.LOG_END_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -limits.LOG_END_BYTES]
        if self._size > MAX_OUTPUT_BYTES:
            raise Overflow

    def kept(self) -> bytes:
        """Return the start and the end, with a line between them if anything was left out."""
        missing = self._size - len(self._head) - len(self._tail)
        gap = b"\n[exf left out %d bytes]\n" % missing if missing else b""
        return bytes(self._head + gap + self._tail)


class _OpenFile(NamedTuple):
    path: str
    mode: int
    content: IO[bytes]


class _ReceivedFiles:
    """The files that the supervisor sends back. Each path starts with the label of the folder that it was in."""

    def __init__(self, max_bytes: int, *, links: bool) -> None:
        self._modes = {frames.EXECUTABLE: EXECUTABLE}
        if links:
            self._modes[frames.LINK] = SYMLINK
        self._bytes_left = max_bytes
        self._objects = ObjectStore()
        self._entries: dict[str, Entry] = {}
        self._open: _OpenFile | None = None

    def begin(self, kind: bytes, path: str) -> None:
        self._finish()
        paths.check(path)
        self._count(limits.MAX_PATH_BYTES)  # so that empty files are limited too
        content = tempfile.SpooledTemporaryFile(CHUNK_BYTES)  # noqa: SIM115
        self._open = _OpenFile(path, self._modes.get(kind, FILE), content)

    def write(self, data: bytes) -> None:
        if not self._open:
            raise ValueError("bytes came for no file")
        self._count(len(data))
        self._open.content.write(data)

    def below(self, label: str) -> Tree:
        """Return the files of the folder with this label."""
        self._finish()
        if not folders_of(self._entries).isdisjoint(self._entries):
            raise CannotRun("sandbox-failed", "the sandbox sent one path as a file and as a folder")
        inside = [path for path in self._entries if path.startswith(f"{label}/")]
        return Tree(self._objects, {paths.relative(path, label): self._entries[path] for path in inside})

    def _count(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise Overflow

    def _finish(self) -> None:
        """Store the file that is being received, if there is one."""
        if not self._open:
            return
        path, mode, content = self._open
        self._open = None
        with content:
            size = content.tell()
            content.seek(0)
            oid = self._objects.add_blob(size, iter(lambda: content.read(CHUNK_BYTES), b""))
        self._entries[path] = Entry(mode, oid)
