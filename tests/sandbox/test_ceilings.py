"""Each job here would stop by itself at a few times its ceiling, so a broken ceiling fails a test and no more."""

import pytest

from tests.helpers.boxes import left_behind, new_token, output_of, run_python
from verifier.sandbox.choose import choose_sandbox

ALLOCATE = """
import mmap, os, sys, time
for _ in range(int(sys.argv[1]) - 1):
    if os.fork() == 0:
        break
kept = mmap.mmap(-1, int(sys.argv[2]) << 20, flags=getattr(mmap, sys.argv[3]))
while kept.tell() < len(kept):
    kept.write(b"x" * (1 << 20))
time.sleep(600)
"""

FILL = """
import sys, time
try:
    for place in sys.argv[2:]:
        for number in range(int(sys.argv[1])):
            with open(f"{place}/{number}", "wb") as file:
                file.write(b"x" * (1 << 20))
except OSError as error:
    print(number, error.strerror)
else:
    time.sleep(600)
"""


@pytest.mark.parametrize("shape", [(1, 400, "MAP_PRIVATE"), (1, 400, "MAP_SHARED"), (6, 60, "MAP_PRIVATE")], ids=str)
def test_memory_is_capped_however_it_is_taken(any_sandbox, system, shape):
    ended, _ = run_python(any_sandbox, system, ALLOCATE, *shape, token := new_token())
    assert ended.stopped == "memory"
    assert not left_behind(any_sandbox.name, token)


def test_pages_that_forks_share_count_once(isolating, system):
    code = """
        import os, time
        kept = b"x" * (40 << 20)
        for _ in range(5):
            if os.fork() == 0:
                time.sleep(600)
        time.sleep(0.3)
        print("fits")
    """
    assert output_of(isolating, system, code) == "fits"


@pytest.mark.parametrize("place", ["/work", "/tmp", "/dev/shm"])
def test_a_place_fills_up(isolating, system, place):
    ended, output = run_python(isolating, system, FILL, 64, place)
    assert ended.stopped == "disk" or output == "16 No space left on device\n"


def test_bubblewrap_counts_all_places_together(small_ceilings, system):
    ended, _ = run_python(choose_sandbox("bwrap"), system, FILL, 6, "/work", "/exf", "/home/user")
    assert ended.stopped == "disk"


def test_processes_are_capped(isolating, system):
    code = """
        import os, time
        for number in range(100):
            try:
                if os.fork() == 0:
                    time.sleep(600)
            except BlockingIOError:
                break
        print(number)
    """
    ended, output = run_python(isolating, system, code, token := new_token())
    assert 20 <= int(output) <= 24 if output.strip() else ended.stopped == "processes"
    assert not left_behind(isolating.name, token)


def test_too_many_threads_are_named_as_the_cause(small_ceilings, system):
    code = """
        import _thread, time
        try:
            for _ in range(100):
                _thread.start_new_thread(time.sleep, (600,))
        finally:
            time.sleep(600)
    """
    assert run_python(choose_sandbox("bwrap"), system, code)[0].stopped == "processes"
