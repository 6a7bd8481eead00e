"""Work that is started ahead gives the results, and the errors, that it would give in its turn."""

import threading

import pytest

from verifier.sandbox import parallel
from verifier.sandbox.parallel import spare_cores


class Sandbox:
    """Has what `spare_cores` asks of a sandbox."""

    def __init__(self, name="bwrap"):
        self.name = name
        self.stopped = threading.Event()

    def stop(self):
        self.stopped.set()


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "available_cores", lambda: 2)


def test_a_task_runs_beside_the_caller_which_takes_over_one_that_has_to_wait():
    begun, released = threading.Event(), threading.Event()

    def occupy():
        begun.set()
        released.wait()
        return threading.get_ident()

    with spare_cores(Sandbox()) as spare:
        first, second = spare.start(occupy), spare.start(threading.get_ident)
        begun.wait()
        second_thread = second()
        released.set()
        assert first() != threading.get_ident() == second_thread


@pytest.mark.parametrize("name", ["none", "container"])
def test_runs_that_would_share_ports_and_files_start_only_when_asked_for(name):
    done = []
    with spare_cores(Sandbox(name)) as spare:
        spare.start(lambda: done.append("never asked for"))
        assert spare.start(threading.get_ident)() == threading.get_ident()
    assert done == []


def test_an_error_is_raised_only_to_one_who_asks_for_the_result():
    begun = threading.Semaphore(0)

    def fail():
        begun.release()
        raise LookupError

    with spare_cores(Sandbox()) as spare:
        spare.start(fail)
        asked_for = spare.start(fail)
        begun.acquire()
        begun.acquire()
        with pytest.raises(LookupError):
            asked_for()


def test_an_interruption_stops_the_sandbox_before_it_waits_for_a_task():
    sandbox, begun, ended = Sandbox(), threading.Event(), []

    def run_until_stopped():
        begun.set()
        ended.append(sandbox.stopped.wait())

    with pytest.raises(KeyboardInterrupt), spare_cores(sandbox) as spare:
        spare.start(run_until_stopped)
        begun.wait()
        raise KeyboardInterrupt
    assert ended == [True]
