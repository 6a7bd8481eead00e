"""A job is refused the same system calls under bubblewrap as under Docker."""

import errno
import json
import platform
import shutil
import subprocess
import zlib

import pytest
import system_calls

from tests.helpers.boxes import output_of
from verifier.sandbox.seccomp import REFUSED, filter_for

NUMBERS = system_calls.syscalls().load_arch_table({"aarch64": "arm64"}.get(platform.machine(), platform.machine()))
CLONE_NEWUSER, CLONE_SIGHAND = 0x10000000, 0x800
CALL = """
    import ctypes, errno, json, sys
    libc = ctypes.CDLL(None, use_errno=True)
    answers = {}
    for name, arguments in json.loads(sys.argv[1]).items():
        result = libc.syscall(*map(ctypes.c_long, [*arguments, 0, 0, 0, 0, 0, 0][:7]))
        answers[name] = errno.errorcode[ctypes.get_errno()] if result == -1 else "allowed"
    print(json.dumps(answers))
"""


def answers(sandbox, system, calls):
    return json.loads(output_of(sandbox, system, CALL, json.dumps(calls)))


def test_the_calls_that_docker_refuses_are_refused(isolating, system):
    # Older engines allow io_uring, and answer ENOSYS for calls that are newer than their profile.
    by_every_engine = ["add_key", "bpf", "kcmp", "keyctl", "mount", "perf_event_open", "setns", "unshare", "ustat"]
    names = REFUSED if isolating.name == "bwrap" else by_every_engine
    # The kernel lets `uprobe` past every filter, and kills a process that makes this call itself.
    calls = {name: [NUMBERS[name]] for name in names if name in NUMBERS and name != "uprobe"}
    assert answers(isolating, system, calls) == dict.fromkeys(calls, "EPERM")


def test_some_calls_are_decided_by_their_first_argument(sandbox, system):
    expected = {
        # The kernel finds CLONE_SIGHAND without CLONE_VM invalid, so no process is made.
        ("clone", CLONE_SIGHAND): "EINVAL",
        ("clone", CLONE_SIGHAND | CLONE_NEWUSER): "EPERM",
        ("socket", 2, 1): "allowed",
        ("socket", 38, 5): "EPERM",
        ("socket", 40, 1): "EPERM",
        ("socket", 40 | 1 << 32, 1): "EPERM",  # the kernel reads only 32 bits
        ("personality", 0xFFFFFFFF): "allowed",
        ("personality", 0x40000): "EPERM",  # would switch off the randomizing of addresses
    }
    calls = {str(call): [NUMBERS[call[0]], *call[1:]] for call in expected}
    assert answers(sandbox, system, calls) == {str(call): answer for call, answer in expected.items()}


def test_newer_calls_do_not_exist(sandbox, system):
    calls = {name: [NUMBERS[name]] for name in ("clone3", "open_tree_attr", "file_getattr")}
    assert answers(sandbox, system, calls) == dict.fromkeys(calls, "ENOSYS")


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("cc"), reason="needs cc on x86-64")
def test_a_32_bit_program_runs_and_is_filtered_too(sandbox, system, tmp_path):
    # It calls unshare(0), and exits with the error's number.
    source = ".globl _start\n_start: mov $310,%eax; xor %ebx,%ebx; int $128; sub %eax,%ebx; mov $1,%eax; int $128\n"
    program = tmp_path / "program"
    subprocess.run(["cc", "-m32", "-nostdlib", "-static", "-xassembler", "-", "-o", program], input=source, text=True)
    try:
        assert subprocess.call([program]) == 0
    except OSError:
        pytest.skip("this machine runs no 32-bit programs")
    code = """
        import os, subprocess, sys, zlib
        with open(os.open("/work/program", os.O_CREAT | os.O_WRONLY, 0o755), "wb") as file:
            file.write(zlib.decompress(bytes.fromhex(sys.argv[1])))
        print(subprocess.call("/work/program"))
    """
    assert output_of(sandbox, system, code, zlib.compress(program.read_bytes()).hex()) == str(errno.EPERM)


def test_only_known_processors_have_a_filter():
    assert filter_for("linux-aarch64") not in (None, filter_for("linux-x86_64"))
    assert filter_for("linux-riscv64") is None
