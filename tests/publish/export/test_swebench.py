import json

import pytest
import yaml

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State
from exhibit_format.git.trees import read_tree
from exhibit_format.writer import add_files
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, TEST, passing, run_of
from tests.helpers.exports import collect, export_row, rows_of, trusting
from tests.helpers.missions import opened
from tests.helpers.repos import git
from verifier.ecosystems.python.swebench.builds import builds_differ
from verifier.ecosystems.python.swebench.export import passing_outcomes
from verifier.ecosystems.python.swebench.in_image import statuses
from verifier.publish.export.image import _write_testbed
from verifier.publish.export.licenses import license_of

MIT = b"""Permission is hereby granted, free of charge, to any person obtaining a copy ...
The above copyright notice and this permission notice shall be
included in all copies."""
BSD = b"""Redistribution and use in source and binary forms, with or without modification, are permitted provided
that: Redistributions in binary form must reproduce the above copyright notice."""


def tree_of(files):
    objects = ObjectStore()
    return read_tree(objects, add_files(objects, files))


def export(folder, output, *options):
    return trusting("export", "swebench", folder, "-o", output, *options)


def without_commits():
    objects = ObjectStore("sha1")
    states = {"buggy": BUGGY_FILES, "fixed": FIXED_FILES}
    return {"objects": objects, "states": {name: State(tree=add_files(objects, each)) for name, each in states.items()}}


def test_a_row_is_all_strings(tmp_path):
    row, _ = export_row(tmp_path, repository="https://example.org/acme/calc.git", fixed=FIXED_FILES | {"LICENSE": MIT})
    assert all(isinstance(value, str) for value in row.values())
    assert (row["repo"], row["instance_id"], row["license"]) == ("acme/calc", "only", "MIT")
    assert (row["created_at"], row["date_source"]) == ("2025-01-01T00:00:00Z", "commit")
    assert (json.loads(row["FAIL_TO_PASS"]), json.loads(row["PASS_TO_PASS"])) == ([TEST], [])
    assert (tmp_path / "one/members" / f"{row['exhibit_id']}.exf").exists()
    assert "calc.py" in row["patch"] and "tests/" not in row["patch"] and "tests/test_calc.py" in row["test_patch"]


def test_the_harness_can_decode_the_diff_of_a_fix_to_latin_1_text(tmp_path):
    names = ["plain.txt", "two words [1].txt"]
    buggy = BUGGY_FILES | dict.fromkeys(names, b"caf\xe9\nold\n")
    fixed = FIXED_FILES | dict.fromkeys(names, b"caf\xe9\nnew\n")
    row, result = export_row(tmp_path, buggy=buggy, fixed=fixed)
    _write_testbed(opened(tmp_path / "one/members" / f"{row['exhibit_id']}.exf"), tmp_path / "testbed")
    (tmp_path / "patch.diff").write_text(row["patch"])
    git(tmp_path / "testbed", "apply", tmp_path / "patch.diff")
    diff = git(tmp_path / "testbed", "diff")
    assert diff.isascii() and diff.count("Binary files") == 2 and "+++ b/calc.py" in diff
    assert not result["warnings"]


def test_a_fix_that_makes_text_latin_1_is_warned_of(tmp_path):
    buggy = BUGGY_FILES | {"menu.txt": b"tea\n", "logo": b""}
    fixed = FIXED_FILES | {"menu.txt": b"caf\xe9\n", "logo": b"\0\xff", "new.txt": b"\xe9"}
    [warning] = export_row(tmp_path, buggy=buggy, fixed=fixed)[1]["warnings"]
    assert "makes 'menu.txt' invalid" in warning


def test_what_is_not_a_verified_fix_is_skipped_and_counted(tmp_path):
    failing_only, doubtful = {"fixed": None, "expect": "AssertionError"}, {"runs": {"buggy": [run_of(passing())]}}
    folder = collect(tmp_path / "set", good={}, open=failing_only, doubtful=doubtful)
    done = export(folder, tmp_path / "set.jsonl")
    assert (done.data["count"], done.data["skipped"]) == (1, {"not-verified": ["open", "doubtful"]})


def test_a_cut_off_admits_only_later_commit_dates(tmp_path):
    folder, output = collect(tmp_path / "set", dated={}, undated=without_commits()), tmp_path / "set.jsonl"
    done = export(folder, output, "--after", "2025-01-01")
    assert done.result == (2, "usage", "nothing-to-export") and not output.exists()
    assert done.data["details"]["skipped"] == {"too-early": ["dated"], "no-date": ["undated"]}
    assert export(folder, output, "--after", "2024-12-31").data["count"] == 1
    assert export(folder, output).result == (2, "usage", "output-exists")
    assert export(folder, output, "--force").code == 0
    undated = rows_of(output)[1]
    assert (undated["date_source"], len(undated["base_commit"])) == ("packed", 40)


def test_parquet_has_the_same_rows_and_a_card(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    folder = collect(tmp_path / "set", one={}, two={})
    assert export(folder, tmp_path / "set.jsonl").code == export(folder, tmp_path / "set.parquet").code == 0
    assert parquet.read_table(tmp_path / "set.parquet").to_pylist() == rows_of(tmp_path / "set.jsonl")
    _, front, text = (tmp_path / "set.md").read_text().split("---\n", 2)
    assert yaml.safe_load(front)["configs"][0]["data_files"] == [{"split": "test", "path": "set.parquet"}]
    assert "| NOASSERTION | 2 |" in text
    assert export(folder, tmp_path / "set.csv").result == (2, "usage", "bad-option")


@pytest.mark.parametrize(
    ("files", "tag"),
    [
        ({"pyproject.toml": b'[project]\nlicense = "mit or apache-2.0"', "LICENSE": BSD}, "MIT OR Apache-2.0"),
        ({"pyproject.toml": b'[project]\nlicense = {text = "BSD"}', "LICENSE.txt": BSD}, "BSD-2-Clause"),
        ({"setup.cfg": b"[metadata]\nlicense = ISC"}, "ISC"),
        ({"PKG-INFO": b"Name: x\nLicense-Expression: Zlib\n"}, "Zlib"),
        ({"pyproject.toml": b"= broken", "COPYING": BSD + b" may be used to endorse or promote"}, "BSD-3-Clause"),
        ({"LICENSE": MIT + BSD}, "NOASSERTION"),
        ({"LICENSE-A": MIT, "LICENSE-B": BSD}, "NOASSERTION"),
        ({"LICENSE": b"Commons Clause\n" + MIT}, "NOASSERTION"),
        ({"COPYING": b"GNU GENERAL PUBLIC LICENSE Version 2"}, "NOASSERTION"),
        ({"vendored/LICENSE": MIT}, "NOASSERTION"),
    ],
)
def test_licence_tags(files, tag):
    assert license_of(tree_of(files)) == tag


@pytest.mark.parametrize(
    ("before", "after", "changed", "needed"),
    [
        ("x/_c.so", "x/_c.so", "x/_c.c", True),
        ("x/_c.so", "x/_c.so", "setup.py", True),
        ("x/_c.so", "x/_c.so", "x/core.py", False),
        ("x/parser.py", "x/parser.py", "generate.py", True),
        ("x/conversions.so", "x/conversions.so", "x/conversions.c", True),
        ("x/_version.py", "x/_version.py", "pyproject.toml", False),
        ("x-1.0.dist-info/METADATA", "x-1.1.dist-info/METADATA", "pyproject.toml", False),
        ("x-1.0.dist-info/entry_points.txt", "x-1.1.dist-info/entry_points.txt", "pyproject.toml", True),
    ],
)
def test_which_fixes_need_a_build(before, after, changed, needed):
    assert builds_differ(tree_of({before: b"old"}).files, tree_of({after: b"new"}).files, [changed]) == needed


def test_only_a_whole_pass_is_reported_as_one():
    def phases(test, *outcomes):
        named = zip(("setup", "call", "teardown"), outcomes, strict=False)
        return [{"event": "phase", "id": test, "phase": phase, "outcome": outcome} for phase, outcome in named]

    events = [
        *phases("passed", "passed", "passed", "passed"),
        *phases("xfailed", "passed", "xfailed", "passed"),
        *phases("skipped", "passed", "skipped", "passed"),
        *phases("crashed", "passed", "unfinished"),
        *phases("subtest", "passed", "passed", "passed"),
        {"event": "subtest", "id": "subtest", "raised": {"exception": "builtins.AssertionError"}},
    ]
    found = statuses(["passed", "xfailed", "skipped", "crashed", "subtest", "absent"], events, passing_outcomes())
    assert list(found.values()) == ["PASSED", "FAILED", "SKIPPED", "FAILED", "FAILED", "ERROR"]


@pytest.mark.parametrize(
    ("event", "subject", "expected"),
    [
        ("uncaught", "a.py::t", "FAILED PASSED"),
        ("returned_false", "a.py::t", "FAILED PASSED"),
        ("never_awaited", "b.py::t", "PASSED FAILED"),
        ("missing_import", "b.py", "PASSED FAILED"),
        ("missing_import", "conftest.py", "FAILED FAILED"),
    ],
)
def test_in_an_image_a_pass_is_a_pass(event, subject, expected):
    tests = ["a.py::t", "b.py::t"]
    phases = ("setup", "call", "teardown")
    events = [{"event": "phase", "id": test, "phase": phase, "outcome": "passed"} for test in tests for phase in phases]
    found = statuses(tests, [*events, {"event": event, "id": subject}], passing_outcomes())
    assert list(found.values()) == expected.split()
