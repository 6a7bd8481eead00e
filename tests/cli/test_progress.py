"""Progress when standard error is no terminal."""

import re
import threading

from verifier.cli import progress as module


def test_a_long_step_has_a_heartbeat_that_ends_with_the_work(monkeypatch, capsys):
    monkeypatch.setattr(module, "HEARTBEAT_SECONDS", 0.01)
    print_note = module.terminal.note
    counted = threading.Event()

    def note(text):
        print_note(text)
        if "1 of 2" in text:
            counted.set()

    monkeypatch.setattr(module.terminal, "note", note)
    threads_before = set(threading.enumerate())
    with module.showing_progress() as progress:
        progress.step("Trying", total=2)
        progress.advance()
        assert counted.wait(60)
    assert set(threading.enumerate()) <= threads_before
    out, err = capsys.readouterr()
    assert out == ""
    assert err.splitlines()[0] == "exf: Trying"
    assert re.fullmatch(r"exf: Trying: \d+ s so far, 1 of 2 done", err.splitlines()[-1])
