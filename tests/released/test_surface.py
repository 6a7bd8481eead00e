"""Commands, options, exit codes, JSON fields, MCP tools and the library are only ever added to."""

import shlex

import pytest

from tests.released import tour
from tests.released.programs import TODAY
from tests.released.surface import (
    ADDED,
    RELEASED,
    broken,
    declared_facts,
    describe,
    pin,
    printed_facts,
    read_facts,
    write_facts,
)


@pytest.fixture(scope="module")
def today(toured_today, tmp_path_factory):
    return printed_facts(toured_today.printed) | declared_facts(TODAY, tmp_path_factory.mktemp("declared"))


@pytest.mark.parametrize("pinned", [RELEASED, ADDED], ids=lambda path: path.name)
def test_nothing_pinned_has_gone_or_changed(today, pinned):
    if gone := broken(read_facts(pinned), today):
        pytest.fail(f"Programs may rely on these, so restore them:\n{describe(gone)}")


def test_everything_public_is_pinned(today):
    if new := today - read_facts(RELEASED) - read_facts(ADDED):
        pytest.fail(f"If these are meant to be public, pin them: python -m tests.released.surface\n{describe(new)}")


def test_the_tour_has_every_command_that_prints_json(today):
    commands = {topic.removeprefix("options of exf ") for topic, name, _ in today if name == "--json"}
    toured = {" ".join(shlex.split(line)[:length]) for line in tour.EVERY_LINE for length in (1, 2)}
    assert commands and commands - toured == set(), "add a line to tests/released/tour.py"


def test_pinning_only_adds_and_leaves_the_release_alone(tmp_path):
    released, added = tmp_path / "released.json", tmp_path / "added.json"
    old = {("pack", "--thin", ""), ("pack", "--thin", "switch")}
    earlier = {("pack", "--gone", "")}
    changed = {("pack", "--thin", ""), ("pack", "--thin", "value")}
    write_facts(released, old)
    write_facts(added, earlier)
    assert pin(changed, released, added) == {("pack", "--thin", "value")}
    assert (read_facts(released), read_facts(added)) == (old, earlier | changed)


@pytest.mark.parametrize(
    ("arguments", "options", "holds"),
    [(1, ["--agent"], True), (0, ["--agent", "--claim"], True), (2, [], False), (1, ["--key"], False)],
)
def test_a_command_may_require_less_but_never_more(arguments, options, holds):
    pinned = {("investigate", "(call)", "requires 1 arguments and the options ['--agent', '--claim']")}
    now = {("investigate", "(call)", f"requires {arguments} arguments and the options {options}")}
    assert broken(pinned, now) == (set() if holds else pinned)
