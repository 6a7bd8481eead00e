"""A driver follows a process to its end, and no further."""

import os
import subprocess

from verifier.ecosystems.layered.guest.relaying import relay


def test_a_child_that_is_left_writing_does_not_hold_the_driver(capfd):
    probe, probe_end = os.pipe()
    script = f"echo one >/dev/fd/{probe_end}; echo two >/dev/fd/{probe_end}; echo start; yes &"
    lines = []
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, pass_fds=[probe_end]) as process:
        os.close(probe_end)
        output = relay(process, probe, lines.append, kept_bytes=10)
    os.close(probe)
    assert lines == [b"one", b"two"]
    assert 0 < len(output) <= 10
    assert capfd.readouterr().out.startswith("start\n")
