"""Every view leaves out what is too large, and says so. benchmarks/refusals.py measures what that saves."""

import json

import pytest

from tests.helpers.exhibits import FIXED_FILES
from tests.publish.reports.specimens import with_logs


@pytest.mark.parametrize("form", [(), ("--full",), ("--html",), ("--html", "--full")])
def test_a_file_with_too_many_lines_is_named_and_the_fix_still_shown(show, make, form):
    text = show(make(fixed=FIXED_FILES | {"a.py": b"\n" * 400_000}), *form).stdout
    assert "no room to compare 1 changed file (a.py); `exf unpack`" in text
    assert "@@ -1," in text and len(text) < 50_000


def test_json_counts_the_files_that_it_leaves_out(show, make):
    files = {f"data/{number}.txt": b"x\n" for number in range(2100)}
    fields = json.loads(show(make(fixed=FIXED_FILES | files), "--json").stdout)
    assert fields["uncompared_files"] == 101
    assert fields["diff"].count("+++ b/") == 2000 and "+++ b/calc.py" in fields["diff"]


def test_a_small_change_to_a_long_file_is_shown(show, make):
    lines = b"".join(b"%d\n" % number for number in range(100_000))
    path = make(buggy={"calc.py": b"", "long.txt": lines}, fixed=FIXED_FILES | {"long.txt": lines + b"new\n"})
    fields = json.loads(show(path, "--json").stdout)
    assert fields["uncompared_files"] == 0 and " 99999\n+new\n" in fields["diff"]


@pytest.mark.parametrize(("piece", "count"), [("\n", 60_000), ("x", 9_000_000)])
def test_a_long_log_keeps_both_ends(show, author, tmp_path, piece, count):
    path = with_logs(tmp_path / "a.exf", author.key, f"first line\n{piece * count}\nlast line\n")
    text = show(path, "--full").stdout
    assert text.index("first line") < text.index("bytes left out; `exf unpack`") < text.index("last line")
    assert len(text) < 300_000
