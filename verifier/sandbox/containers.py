"""One container, from its creation to its removal, spoken to only through the engine's API."""

import hashlib
import os
import socket
import struct
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from exhibit_format.errors import CannotRun
from verifier.sandbox.engine import LABEL, engine_errors
from verifier.support.systems import is_running

if TYPE_CHECKING:
    from docker import APIClient

_MACHINE, _PID, _EXPIRES = f"{LABEL}.machine", f"{LABEL}.pid", f"{LABEL}.expires"
_GRACE_SECONDS = 600  # for clocks that differ between the users of one engine
_REMOVAL_SECONDS = 60
_FRAME_HEADER = struct.Struct(">BxxxL")  # the stream, and the length of what follows


def owner_labels(seconds: float) -> dict[str, str]:
    """Return the labels by which `sweep` can tell that nobody waits for a container any more."""
    expires = int(time.time() + seconds + _GRACE_SECONDS)
    return {LABEL: "1", _MACHINE: _machine(), _PID: str(os.getpid()), _EXPIRES: str(expires)}


def sweep(api: "APIClient") -> None:
    """Remove what a killed exf left: a container not yet started, or one that ignored the end of its input."""
    for container in api.containers(all=True, filters={"label": _EXPIRES}):
        labels = container["Labels"]
        with suppress(KeyError, ValueError):
            orphaned = labels[_MACHINE] == _machine() and not is_running(int(labels[_PID]))
            if orphaned or int(labels[_EXPIRES]) < time.time():
                _remove(api, container["Id"])


def _machine() -> str:
    """Return a name that is equal for processes that agree on what a process id means."""
    namespace = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    boot = ""
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as file:
        boot = file.read()
    return hashlib.sha256(f"{socket.gethostname()} {boot} {namespace}".encode()).hexdigest()[:16]


def _remove(api: "APIClient", container: str) -> None:
    from docker.errors import APIError

    try:
        api.remove_container(container, v=True, force=True)
    except APIError as error:
        if error.status_code not in (404, 409):  # gone already, or going
            raise


def create(api: "APIClient", config: Mapping[str, object]) -> str:
    """Create a container and return its id. Unlike the SDK's other ways, this pulls no image and adds no proxy."""
    return str(api.create_container_from_config(config)["Id"])  # type: ignore[no-untyped-call, unused-ignore]


@contextmanager
def started(api: "APIClient", config: Mapping[str, object]) -> Iterator["Container"]:
    """Give a running container, and remove it when the block ends."""
    with ExitStack() as cleanup:
        with engine_errors("start a container"):
            container = Container(api, create(api, config))
            cleanup.callback(container.end)
            container.start()
        yield container


class Container:
    """A `Process` that is a container's first process."""

    def __init__(self, api: "APIClient", container_id: str) -> None:
        self._api = api
        self._id = container_id
        self._status: int | None = None
        self._happened: set[str] = set()
        self._killed_by_us = False
        self._gone = threading.Event()
        self._listener: threading.Thread | None = None
        self._input: _Attachment | None = None
        self._output: _Attachment | None = None

    def start(self) -> None:
        # The engine removes the container as soon as it exits, so only its events can tell how it ended.
        wanted = {"container": self._id, "event": ["oom", "kill", "die", "destroy"]}
        events = self._api.events(since=1, filters=wanted, decode=True)
        self._listener = threading.Thread(target=self._listen, args=(events,), daemon=True)
        self._listener.start()
        # One connection for each direction: a TLS connection cannot serve two threads.
        self._output = _Attachment(self._api.attach_socket(self._id, {"stream": 1, "stdout": 1, "stderr": 1}))
        self._input = _Attachment(self._api.attach_socket(self._id, {"stream": 1, "stdin": 1}))
        self._api.start(self._id)

    def feed(self, chunks: Iterable[bytes]) -> None:
        attachment, self._input = self._input, None  # from here on, only this thread may close it
        if attachment:
            with suppress(OSError), closing(attachment):
                for chunk in chunks:
                    attachment.send(chunk)

    def output(self) -> Iterator[tuple[int, bytes]]:
        assert self._output
        with engine_errors("relay a container's output"):
            while True:
                header = self._output.receive(_FRAME_HEADER.size)
                if len(header) < _FRAME_HEADER.size:
                    return
                stream, size = _FRAME_HEADER.unpack(header)
                yield stream, self._output.receive(size)

    def wait(self) -> int:
        self._gone.wait()
        if self._status is None:
            raise CannotRun("sandbox-failed", "the Docker engine went away during a run", "check it with `docker info`")
        if "kill" in self._happened and not self._killed_by_us:  # which is not to be mistaken for a crash of the job
            raise CannotRun("sandbox-failed", "the container was stopped from outside exf", "run the command again")
        return self._status

    def kill(self) -> None:
        from docker.errors import APIError

        self._killed_by_us = True
        with engine_errors("stop a container"), suppress(APIError):  # it is not running
            self._api.kill(self._id)

    def exceeded(self) -> str | None:
        return "memory" if "oom" in self._happened else None

    def end(self) -> None:
        # The engine will not remove a container whose output still waits to be read.
        attachment, self._input = self._input, None
        for each in filter(None, (attachment, self._output)):
            each.drop()
        if self._status is None or not self._gone.is_set():
            with engine_errors("remove a container"):
                _remove(self._api, self._id)
            if self._listener:
                self._listener.join(_REMOVAL_SECONDS)

    def _listen(self, events: Any) -> None:
        """Note the engine's events about this container until it is gone."""
        with suppress(Exception), closing(events):  # `wait` reports a lost engine
            try:
                for event in events:
                    if event["Action"] == "destroy":
                        break
                    self._happened.add(event["Action"])
                    if event["Action"] == "die":
                        self._status = int(event["Actor"]["Attributes"]["exitCode"])
            finally:
                self._gone.set()


class _Attachment:
    """A connection to a container's standard streams.

    The SDK gives a file over a socket (unix, tcp), a TLS socket, a paramiko channel, a wrapper around `ssh`, or on
    Windows a named pipe.
    """

    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self._ssh = getattr(raw, "proc", None)
        self._socket = getattr(raw, "_sock", raw)
        if type(raw).__name__ == "NpipeSocket":
            from verifier.sandbox.named_pipes import PipeSocket

            self._socket = PipeSocket(raw)
        self._socket.settimeout(None)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self, size: int) -> bytes:
        """Return `size` bytes, or fewer at the end of the stream."""
        data = b""
        while len(data) < size:
            more = self._socket.recv(size - len(data))
            if not more:
                break
            data += more
        return data

    def drop(self) -> None:
        """Close the connection at once."""
        if self._ssh:
            self._ssh.kill()  # or it would wait for the container to end
        self.close()

    def close(self) -> None:
        """Close the connection so that what was sent still arrives."""
        with suppress(OSError):
            if self._ssh:
                self._ssh.stdin.close()
                self._ssh.stdout.close()
                self._ssh.wait()
            else:
                self._socket.shutdown(socket.SHUT_RDWR)
        response = getattr(self._raw, "_response", None)
        if response:
            with suppress(OSError, ValueError):
                response.close()
