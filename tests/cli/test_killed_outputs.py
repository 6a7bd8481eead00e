"""A command is killed at each of the steps that put its output in place, and is then run again."""

import itertools
import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.helpers.cli import call
from tests.helpers.killing import forks, killed_at
from verifier.support.folder_moves import files_below

pytestmark = forks


def is_step(event, arguments):
    return event in ("os.rename", "os.link", "shutil.rmtree")


def kills(argv, prepare):
    """Yield after each kill. Every run starts from what `prepare` leaves, and the last one gets through."""
    for point in itertools.count():
        prepare()
        if not killed_at(point, partial(call, *argv), is_step):
            assert point > 1
            return
        yield


def names_in(folder):
    return sorted(files_below(Path(folder)))


def test_a_folder_that_is_being_replaced_is_not_lost(desk):
    """Between two renames the old folder lies in a scratch folder, which the next run sweeps away."""
    argv = ["mirror", "pull", "./mirror", "-o", "out", "--force"]
    assert call(*argv).code == 0
    Path("out/NOTES.txt").write_text("mine")
    assert call(*argv).code == 0  # which adds the collection's lock
    whole = names_in("out")
    absences = 0
    for _ in kills(argv, prepare=lambda: None):
        if os.path.exists("out"):
            assert names_in("out") == whole
        else:
            absences += 1
        assert call(*argv).code == 0
        assert names_in("out") == whole
        assert not list(desk.glob(".exf-*"))
    assert absences == 1


@pytest.mark.parametrize("made_since", [[], ["other.txt"]])
def test_a_replaced_folder_is_not_lost_if_its_name_is_taken_after_the_kill(desk, made_since):
    argv = ["mirror", "pull", "./mirror", "-o", "out", "--force"]
    assert call(*argv).code == 0
    Path("out/NOTES.txt").write_text("mine")
    next(None for _ in kills(argv, prepare=lambda: None) if not os.path.exists("out"))
    os.mkdir("out")
    for name in made_since:
        Path("out", name).write_text("mine too")
    call(*argv)
    assert list(desk.rglob("NOTES.txt"))
    assert Path("out", *made_since or ["NOTES.txt"]).exists()


def test_a_half_filled_folder_says_so_and_is_finished_by_the_next_run(desk):
    argv = ["export", "bag", "set", "-o", "out", "--json"]
    assert call(*argv).code == 0
    whole = names_in("out")
    top = set(os.listdir("out"))

    def make_empty():
        shutil.rmtree("out")
        os.mkdir("out")

    halves = 0
    for _ in kills(argv, make_empty):
        visible = {name for name in os.listdir("out") if not name.startswith(".exf-")}
        if visible not in (set(), top):
            assert "UNFINISHED-run-exf-again" in visible
            halves += 1
        assert call(*argv).data["reason"] in (None, "output-exists")
        assert names_in("out") == whole
    assert halves == len(top)
