"""A failure that a ceiling causes is named as one, and a failure that a test stages is not."""

import pytest

from tests.helpers.docker import needs_docker
from tests.helpers.trials import MODULE, Lab, states
from verifier.sandbox.choose import choose_sandbox

HEADER = """\
import errno, mmap, multiprocessing, os, pathlib, resource, socket, subprocess, sys, tempfile, threading
from unittest import mock

def fill(megabytes):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(megabytes):
            pathlib.Path(folder, str(number)).write_bytes(bytes(2**20))

def test():
"""
RESERVE = "import os, tempfile; f = tempfile.TemporaryFile(); os.posix_fallocate(f.fileno(), 0, 3 << 30)"

CAUSED = {
    "freed": ("disk", "fill(60)"),
    "swallowed": ("disk", "try: fill(60)\nexcept OSError: pass\nassert False"),
    "reserved and wrapped": ("disk", f"try: {RESERVE}\nexcept OSError as error: kept = error\nraise ValueError(kept)"),
    "in a child": ("disk", f"subprocess.run([sys.executable, '-c', {RESERVE!r}], check=True)"),
    "in a child whose output is held": (
        "disk",
        f"done = subprocess.run([sys.executable, '-c', {RESERVE!r}], capture_output=True)\nraise ValueError",
    ),
    "a crash": (
        "disk",
        "file = open('big', 'w+b'); file.truncate(30 << 20)\n"
        "pathlib.Path('other').write_bytes(bytes(10 << 20))\n"
        "mmap.mmap(file.fileno(), 0).write(bytes(30 << 20))",
    ),
    "a pool": ("processes", "with multiprocessing.Pool(60) as pool: pool.map(abs, [1])"),
    "threads that are let go": (
        "processes",
        "go, threads = threading.Event(), []\n"
        "try:\n"
        "    for _ in range(60): (thread := threading.Thread(target=go.wait)).start(); threads.append(thread)\n"
        "finally: go.set(); [thread.join() for thread in threads]",
    ),
    "descriptors": (
        "open files",
        "held = []\ntry:\n    while True: held.append(os.dup(0))\nfinally: list(map(os.close, held))",
    ),
}
STAGED = {
    "raised": "raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))",
    "thrown": "(_ for _ in ()).throw(OSError(28, 'No space left on device'))",
    "mocked": "with mock.patch('os.write', side_effect=OSError(errno.EMFILE, 'Too many open files')): os.write(1, b'')",
    "raised in a child": (
        "subprocess.run([sys.executable, '-c', 'import os; raise OSError(28, os.strerror(28))'], check=True)"
    ),
    "the full device": "os.write(os.open('/dev/full', os.O_WRONLY), b'x')",
    "a limit of its own": (
        "before = resource.getrlimit(resource.RLIMIT_FSIZE)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10, before[1]))\n"
        "try: fill(1)\nfinally: resource.setrlimit(resource.RLIMIT_FSIZE, before)"
    ),
    "a socket that would block": "one, other = socket.socketpair(); one.setblocking(False); one.recv(1)",
}


@pytest.fixture(scope="module", params=["bwrap", pytest.param("docker", marks=needs_docker)])
def small_lab(request, cache, runtime):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXF_MAX_DISK_MB", "32")
        patch.setenv("EXF_MAX_PROCESSES", "32")
        sandbox = choose_sandbox(request.param)
    return Lab(sandbox, cache, runtime)


def run_of(lab, body):
    module = HEADER + "".join(f"    {line}\n" for line in body.splitlines())
    return lab.harness(states(module)).run("fixed", [MODULE], exact=False)


@pytest.mark.parametrize("case", CAUSED)
def test_a_failure_that_a_ceiling_causes_names_it(small_lab, case):
    ceiling, body = CAUSED[case]
    run = run_of(small_lab, body)
    assert (run.ceiling, run.record.ending) == (ceiling, "stopped"), run.log.decode()[-2000:]


@pytest.mark.parametrize("case", STAGED)
def test_a_failure_that_a_test_stages_is_an_ordinary_one(lab, case):
    run = run_of(lab, STAGED[case])
    assert (run.ceiling, run.record.ending, run.record.exit_status) == (None, "exited", 1), run.log.decode()[-2000:]
    assert run.record.tests[0].call.raised.exception.endswith(("OSError", "BlockingIOError", "CalledProcessError"))
