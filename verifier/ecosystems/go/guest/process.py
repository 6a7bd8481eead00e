"""Start a test binary, pass its output on, and read the messages of the probe in it."""

import os
import selectors
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

_KEPT_OUTPUT_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 16
_POLL_SECONDS = 0.05


def run_test_binary(
    argv: Sequence[str], folder: Path, instructions: Sequence[str], on_message: Callable[[str, list[str]], None]
) -> tuple[int, str]:
    """Run the binary with these lines for the probe, and return its exit status and the end of its output."""
    messages, probe_end = os.pipe()
    instruction_file = Path.home() / ".probe"
    instruction_file.write_text("\n".join([f"channel {probe_end}", *instructions]), errors="surrogateescape")
    variables = {**os.environ, "EXF_GO_PROBE": str(instruction_file), "PWD": str(folder)}
    process = subprocess.Popen(
        argv, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, pass_fds=[probe_end]
    )
    os.close(probe_end)
    assert process.stdout
    output = bytearray()
    unread = b""
    with process, selectors.DefaultSelector() as selector:
        selector.register(messages, selectors.EVENT_READ)
        selector.register(process.stdout, selectors.EVENT_READ)
        while selector.get_map():
            # A process that the tests leave behind can keep the pipes open.
            has_ended = process.poll() is not None
            ready = selector.select(0 if has_ended else _POLL_SECONDS)
            if has_ended and not ready:
                break
            for key, _ in ready:
                data = os.read(key.fd, _CHUNK_BYTES)
                if not data:
                    selector.unregister(key.fileobj)
                elif key.fd == messages:
                    *lines, unread = (unread + data).split(b"\n")
                    for line in lines:
                        on_message(*_decoded(line))
                else:
                    sys.stdout.buffer.write(data)
                    sys.stdout.buffer.flush()
                    output += data
                    del output[:-_KEPT_OUTPUT_BYTES]
    os.close(messages)
    return process.returncode, output.decode(errors="replace")


def _decoded(line: bytes) -> tuple[str, list[str]]:
    kind, *fields = line.decode().split(" ")
    return kind, [bytes.fromhex(field).decode(errors="surrogateescape") for field in fields]
