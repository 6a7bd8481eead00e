"""A sandbox whose first process is a child of ours, on three pipes."""

import os
import selectors
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypedDict

from verifier.sandbox.process_driver import STDERR, STDOUT


class _Pipes(TypedDict):
    stdin: int
    stdout: int
    stderr: int
    start_new_session: bool


# In its own session a child has no way to our terminal, and Ctrl-C reaches only us.
PIPES = _Pipes(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)


class PipedProcess:
    """A `Process` that is a child of ours."""

    def __init__(
        self, child: subprocess.Popen[Any], kill: Callable[[], None], exceeded: Callable[[], str | None]
    ) -> None:
        self._child = child
        self._stdin = child.stdin
        self.kill = kill
        self.exceeded = exceeded

    def feed(self, chunks: Iterable[bytes]) -> None:
        stdin, self._stdin = self._stdin, None  # from here on, only this thread may close it
        if stdin:
            with suppress(BrokenPipeError), stdin:
                for chunk in chunks:
                    stdin.write(chunk)
                    stdin.flush()

    def output(self) -> Iterator[tuple[int, bytes]]:
        assert self._child.stdout and self._child.stderr
        with selectors.DefaultSelector() as selector:
            selector.register(self._child.stdout, selectors.EVENT_READ, STDOUT)
            selector.register(self._child.stderr, selectors.EVENT_READ, STDERR)
            while selector.get_map():
                for key, _ in selector.select():
                    chunk = os.read(key.fd, 1 << 16)
                    if chunk:
                        yield key.data, chunk
                    else:
                        selector.unregister(key.fd)

    def wait(self) -> int:
        status = self._child.wait()
        return status if status >= 0 else 128 - status

    @contextmanager
    def ended_afterwards(self) -> Iterator["PipedProcess"]:
        """Give this process, and when the block ends, kill it and close its pipes."""
        try:
            yield self
        finally:
            self.kill()
            self._child.wait()
            stdin, self._stdin = self._stdin, None
            for pipe in (stdin, self._child.stdout, self._child.stderr):
                if pipe:
                    pipe.close()
