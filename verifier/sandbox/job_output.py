"""What comes back from a job. All of it is a stranger's, so every part has a cap."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import IO

import msgspec

from exhibit_format import limits
from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES, ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, Files, Tree, folders_of
from verifier.sandbox.base import Exit
from verifier.sandbox.ceilings import MAX_EVENT_BYTES, MAX_OUTPUT_BYTES, Ceilings
from verifier.sandbox.guest import frames

_KILLED = -9
SNAPSHOTS = ("work", "outputs", "home", "tmp")


@dataclass(frozen=True)
class Outcome:
    status: int  # negative for a signal
    stopped: str | None  # the ceiling that ended the job, such as "time" or "memory"
    log: bytes
    events: bytes
    changed: tuple[str, ...]  # given files that now differ or are gone
    touched: tuple[str, ...]  # those, and the ones that were changed and put back
    added: Tree
    outputs: Tree
    supervised: bool = True  # False if the whole box was ended, so that its files were never looked over
    snapshots: Mapping[str, Tree] = field(default_factory=dict)  # for a command: each of `SNAPSHOTS`, whole


class Overflow(Exception):
    """The job sent more than is allowed."""


class _Ending(msgspec.Struct):
    status: int
    timed_out: bool


class Receiver:
    """Turns the supervisor's frames into an `Outcome`."""

    def __init__(
        self,
        given: Files,
        ceilings: Ceilings,
        on_exit: Callable[[], None],
        on_log: Callable[[bytes], None] | None,
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> None:
        """Only a command has `on_stdout`."""
        self._given, self._on_exit, self._on_stdout = given, on_exit, on_stdout
        self._decoder = frames.Decoder()
        self._log = Log()
        self._on_log = on_log or self._log.add
        self._events = bytearray()
        self._touched: dict[str, str] = {}
        self._files = _Files(ceilings.disk_mb * limits.MIB, links=on_stdout is not None)
        self._ending: _Ending | None = None
        self._started = False

    def feed(self, data: bytes) -> None:
        try:
            for kind, payload in self._decoder.feed(data):
                self._take(kind, payload)
        except (ValueError, msgspec.DecodeError, RecursionError, Rejected) as error:
            if self._on_stdout and isinstance(error, Rejected):  # a path that no tree can hold; it may spell a secret
                raise Overflow from None
            raise CannotRun("sandbox-failed", f"the sandbox sent something unreadable: {error}") from None

    def outcome(self, exit: Exit | None) -> Outcome:
        stopped = exit.stopped if exit else "output"
        if exit and not (self._ending or stopped or self._started):
            said = exit.stderr.decode(errors="replace").strip().splitlines()[-1:] or [f"exit status {exit.status}"]
            raise CannotRun("sandbox-failed", f"the run could not start: {said[0]}", "run `exf doctor`")
        below = self._files.below
        return Outcome(
            status=self._ending.status if self._ending else _KILLED,
            stopped=stopped or ("time" if self._ending and self._ending.timed_out else None),
            log=self._log.kept(),
            events=bytes(self._events),
            changed=tuple(path for path, now in self._touched.items() if now != self._given[path].oid),
            touched=tuple(self._touched),
            added=below("added"),
            outputs=below("outputs"),
            supervised=self._ending is not None,
            snapshots={label: below(label) for label in SNAPSHOTS} if self._on_stdout else {},
        )

    def _take(self, kind: bytes, payload: bytes) -> None:
        self._started = True
        if kind == frames.LOG:
            self._on_log(payload)
        elif kind == frames.STDOUT:
            (self._on_stdout or self._on_log)(payload)
        elif kind == frames.EVENTS:
            self._events += payload
            if len(self._events) > MAX_EVENT_BYTES:
                raise Overflow
        elif kind == frames.TOUCHED:
            now, _, raw = payload.partition(b" ")
            if (path := paths.to_text(raw)) in self._given:
                self._touched[path] = now[:64].decode()
        elif kind == frames.FILE:
            self._files.begin(payload[:1], paths.to_text(payload[1:]))
        elif kind == frames.DATA:
            self._files.write(payload)
        else:
            self._ending = msgspec.json.decode(payload, type=_Ending)
            self._on_exit()


class Log:
    """Keeps the start and the end."""

    def __init__(self) -> None:
        self._head, self._tail, self._size = bytearray(), bytearray(), 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = limits.LOG_END_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -limits.LOG_END_BYTES]
        if self._size > MAX_OUTPUT_BYTES:
            raise Overflow

    def kept(self) -> bytes:
        missing = self._size - len(self._head) - len(self._tail)
        return bytes(self._head + (b"\n[exf left out %d bytes]\n" % missing if missing else b"") + self._tail)


class _Files:
    def __init__(self, allowed_bytes: int, *, links: bool) -> None:
        self._modes = {frames.EXECUTABLE: EXECUTABLE} | ({frames.LINK: SYMLINK} if links else {})
        self._left = allowed_bytes
        self._objects = ObjectStore()
        self._entries: dict[str, Entry] = {}
        self._open: tuple[str, int, IO[bytes]] | None = None

    def begin(self, kind: bytes, path: str) -> None:
        self._finish()
        paths.check(path)
        self._spend(limits.MAX_PATH_BYTES)
        file = tempfile.SpooledTemporaryFile(CHUNK_BYTES)  # noqa: SIM115
        self._open = (path, self._modes.get(kind, FILE), file)

    def write(self, data: bytes) -> None:
        if not self._open:
            raise ValueError("bytes came for no file")
        self._spend(len(data))
        self._open[2].write(data)

    def below(self, label: str) -> Tree:
        self._finish()
        if not folders_of(self._entries).isdisjoint(self._entries):
            raise CannotRun("sandbox-failed", "the sandbox sent one path as a file and as a folder")
        inside = (path for path in self._entries if path.startswith(f"{label}/"))
        return Tree(self._objects, {paths.relative(path, label): self._entries[path] for path in inside})

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise Overflow

    def _finish(self) -> None:
        if self._open:
            (path, mode, file), self._open = self._open, None
            with file:
                size = file.tell()
                file.seek(0)
                oid = self._objects.add_blob(size, iter(lambda: file.read(CHUNK_BYTES), b""))
            self._entries[path] = Entry(mode, oid)
