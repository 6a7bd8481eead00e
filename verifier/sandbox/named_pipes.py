"""A connection to Docker Desktop on Windows, which listens on a named pipe, made to behave as a socket does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pywintypes
import winerror


class PipeSocket:
    """Wraps the SDK's pipe, which raises errors that are no OSError, and raises one at the end of the stream too."""

    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe

    def settimeout(self, seconds: float | None) -> None:
        self._pipe.settimeout(seconds)

    def sendall(self, data: bytes) -> None:
        with _as_os_errors():
            self._pipe.sendall(data)

    def recv(self, size: int) -> bytes:
        """Return up to `size` bytes, or none at the end of the stream."""
        buffer = bytearray(size)
        try:
            with _as_os_errors():
                count = self._pipe.recv_into(buffer)  # unlike `recv`, it waits as an overlapped handle requires
        except BrokenPipeError:
            return b""
        return bytes(buffer[:count])

    def shutdown(self, how: int) -> None:
        with _as_os_errors():
            self._pipe.close()


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        if error.winerror in (winerror.ERROR_BROKEN_PIPE, winerror.ERROR_PIPE_NOT_CONNECTED):
            raise BrokenPipeError(error.strerror) from None
        raise OSError(error.strerror) from None
    except RuntimeError as error:  # the SDK's answer once the pipe is closed
        raise BrokenPipeError(str(error)) from None
