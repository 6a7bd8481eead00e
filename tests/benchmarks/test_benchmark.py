"""The benchmark's own code runs. No time is asserted, and no peer is installed."""

import sys
import tarfile

import pytest

from benchmarks import floors, inputs
from benchmarks.measuring import Command, Cost
from benchmarks.results import Floor, Growth, Race, Size, tables
from benchmarks.run import main
from benchmarks.workplace import Workplace
from tests.helpers.cli import ROOT
from tests.helpers.exhibits import key, small_exhibit


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_row_is_measured_and_replaces_only_the_figures(tmp_path):
    program, page = tmp_path / "exf", tmp_path / "page.md"
    program.write_text(f'#!/bin/sh\ncd "{ROOT}" && exec "{sys.executable}" -m verifier "$@"\n')
    program.chmod(0o755)
    page.write_text(before := (ROOT / "docs" / "benchmarks.md").read_text())
    main(["collection", "--scale", "0.001", "--exf", str(program), "--write", str(page)])
    start, figures = page.read_text().split("<!-- figures -->")
    figures, end = figures.split("<!-- end of figures -->")
    assert before.startswith(start) and before.endswith(end)
    assert figures.count("\n| `") == 1
    assert "a collection of 1 |" in figures


@pytest.mark.parametrize("floor", [floors.small_floor, floors.trees_floor, floors.bulk_floor])
def test_each_floor_of_a_check_is_measured(tmp_path, floor):
    small_exhibit(tmp_path / "a.exf", key("author"))
    place = Workplace(tmp_path, scale=0.001, installed_exf=tmp_path / "unused")
    found = floor(place, tmp_path / "a.exf", Command([sys.executable, "-c", "pass"]))
    assert "Python and the libraries" in found.parts
    assert any("SHA-256" in part for part in found.parts)


def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(SystemExit, match="status 1:\nno good"):
        Command([sys.executable, "-c", "raise SystemExit('no good')"]).run()


def test_each_miss_is_marked():
    peers = {"slow": Cost(9, 9, 1), "fast": Cost(2, 8, 1)}
    results = [
        Race("by wall", Cost(3, 1, 151), peers, "wall", 1.0),
        Race("by CPU", Cost(3, 1, 150), peers, "cpu", 0.15),
        Size("size", 900, "peer", 1000, 0.8),
        Growth("growth", Cost(1, 1, 10), Cost(11, 10, 20)),
    ]
    missed = tables(results).split("**")[1::2]
    assert missed == ["1.50x wall, missed", "151 MB, missed", "0.90x, missed", "11.00x, missed"]


def test_a_floor_is_the_sum_of_its_parts():
    floor = Floor("a replay", {"check": 0.5, "runs": 1.0}, "peer", 2.0, "s", 0.7)
    assert tables([floor]).endswith("| a replay | check: 0.50 s<br>runs: 1.00 s | peer: 2.00 s | 0.75x | 0.7x |\n")


def test_generated_inputs_have_their_stated_size(tmp_path):
    inputs.generated_trees(tmp_path / "trees", 20)
    inputs.bulky_trees(tmp_path / "bulk", 50_000)
    assert len(files_in(tmp_path / "trees")) == 20 + 4  # and the fix with its test
    assert sum(map(len, files_in(tmp_path / "bulk" / "buggy" / "data").values())) == 50_000


def test_a_named_tree_is_a_folder_or_an_sdist(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "library.py").write_text("")
    with tarfile.open(tmp_path / "new.tar.gz", "w:gz") as sdist:
        sdist.add(tmp_path / "old", "library-2.0")
    inputs.named_trees(tmp_path / "trees", (tmp_path / "old", tmp_path / "new.tar.gz"))
    names = ("library.py", "shop.py", inputs.TEST)
    assert set(files_in(tmp_path / "trees")) == {f"{side}/{name}" for side in inputs.SIDES for name in names}
