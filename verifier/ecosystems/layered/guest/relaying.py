"""Follow a process that has a probe in it: pass its output on, and read the probe's lines."""

import os
import selectors
import subprocess
import sys
from collections.abc import Callable

_CHUNK_BYTES = 1 << 16
_POLL_SECONDS = 0.02
_READS_AFTER_THE_END = 64  # more than a pipe holds


def relay(process: "subprocess.Popen[bytes]", probe: int, on_line: Callable[[bytes], None], kept_bytes: int) -> str:
    """Relay until the process ends, and return the last `kept_bytes` of its output.

    `probe` is the descriptor from which the probe's lines are read. A process that the tests leave behind can keep
    both pipes open, and can go on writing.
    """
    assert process.stdout
    output = bytearray()
    partial_line = b""
    reads_left = _READS_AFTER_THE_END
    with selectors.DefaultSelector() as selector:
        selector.register(probe, selectors.EVENT_READ)
        selector.register(process.stdout, selectors.EVENT_READ)
        while reads_left and selector.get_map():
            has_ended = process.poll() is not None
            ready = selector.select(0 if has_ended else _POLL_SECONDS)
            if has_ended:
                reads_left = reads_left - 1 if ready else 0
            for source, _ in ready:
                data = os.read(source.fd, _CHUNK_BYTES)
                if not data:
                    selector.unregister(source.fileobj)
                elif source.fd == probe:
                    *lines, partial_line = (partial_line + data).split(b"\n")
                    for line in lines:
                        on_line(line)
                else:
                    sys.stdout.buffer.write(data)
                    sys.stdout.buffer.flush()
                    output += data
                    del output[:-kept_bytes]
    return output.decode(errors="replace")
