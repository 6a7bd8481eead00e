"""Start a test binary, pass its output on, and read the messages of the probe in it."""

import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.relaying import relay
else:
    from .relaying import relay

_KEPT_OUTPUT_BYTES = 1 << 20


def run_test_binary(
    argv: Sequence[str], folder: Path, instructions: Sequence[str], on_line: Callable[[bytes], None]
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
    with process:
        output = relay(process, messages, on_line, _KEPT_OUTPUT_BYTES)
    os.close(messages)
    return process.returncode, output


def message_on(line: bytes) -> tuple[str, list[str]]:
    """Return the kind and the fields of the probe's message on a line. Raise ValueError if it holds none."""
    kind, *fields = line.decode().split(" ")
    return kind, [bytes.fromhex(field).decode(errors="surrogateescape") for field in fields]
