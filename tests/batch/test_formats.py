"""Parquet, SWE-bench's task folders, and the rows of SWE-smith, SWE-rebench and Multi-SWE-bench."""

import csv
import json
import sys
from datetime import UTC, datetime

import pytest
import yaml

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.trees import read_tree
from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.repos import commit_all, git, make_repo, write_files
from verifier.batch import tables
from verifier.batch.attempt import BatchOptions, _context_for, _read_fix
from verifier.batch.checkpoints import refuse_changes
from verifier.batch.manifest import read_manifest
from verifier.pack.request import PackRequest

TEST = "tests/test_shop.py::test_it"
ROW = {
    "instance_id": "acme__shop-7",
    "repo": "acme/shop",
    "base_commit": "1234e56",
    "patch": "one\r\ntwo\n",
    "test_patch": "three\n",
    "problem_statement": "Crash\n\nAt the café.",
    "FAIL_TO_PASS": [TEST],
    "PASS_TO_PASS": ["t.py::kept", "t.py::new"],
}
RESULT = {"run": "NONE", "test": "FAIL", "fix": "PASS"}
MULTI = {
    "org": "acme",
    "repo": "shop",
    "number": 7,
    "id": 991,
    "html_url": "https://example.org/7",
    "title": "Use get",
    "body": None,
    "base": {"label": "acme:main", "ref": "main", "sha": "1234e56"},
    "resolved_issues": [{"number": 6, "title": "Crash", "body": "At the café."}],
    "fix_patch": ROW["patch"],
    "test_patch": ROW["test_patch"],
    "f2p_tests": {TEST: RESULT},
    "p2p_tests": {"t.py::kept": RESULT},
    "n2p_tests": {"t.py::new": RESULT},
    "run_result": {"passed_count": 1},
}
REBENCH = {
    "requirements": "attrs==25.1.0\n-e git+https://example.org/shop.git#egg=shop\n",
    "environment": "name: shop",
    "meta": {"llm_metadata": [{"code": "A"}]},
    "image_name": "swerebench/shop",
    "install_config": {
        "python": "3.3",
        "install": "touch installed",
        "pip_packages": ["pytest", "'attrs>=20'", "a @ https://example.org/a.zip", "b.whl", "./c", "$(id)"],
    },
}


def read(path):
    return read_manifest(path, PackRequest())


def saved(folder, *rows):
    (folder / "rows").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "rows"


def as_parquet(folder, *rows):
    parquet = pytest.importorskip("pyarrow.parquet")
    parquet.write_table(sys.modules["pyarrow"].Table.from_pylist(list(rows)), folder / "table", row_group_size=1)
    return folder / "table"


def as_task(folder, row, **metadata):
    metadata |= {key: row[key] for key in ("instance_id", "repo", "base_commit")}
    files = {
        "task.yaml": yaml.safe_dump(metadata | {"image": "sweb.eval", "created_at": None}),
        "tests.json": json.dumps({key: row[key] for key in ("FAIL_TO_PASS", "PASS_TO_PASS")}),
        "problem_statement.md": row["problem_statement"].encode(),
        "gold.patch": row["patch"].encode(),
        "test.patch": row["test_patch"].encode(),
    }
    return write_files(folder, files)


def as_csv(folder, row):
    with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([row, row.values()])  # objects come out as pandas writes them
    return folder / "rows.csv"


def states_of(path, clones):
    """Return the request, the intake and the two trees that the only fix of a manifest gives."""
    [fix] = read(path).fixes
    options = BatchOptions(clones=clones)
    request, intake = _read_fix(fix, options, _context_for(fix.request, options))
    return request, intake, [read_tree(intake.objects, intake.states[side].tree) for side in ("buggy", "fixed")]


@pytest.fixture
def row(shop):
    """A row for the shop's fix."""
    patch, tests = (git(shop.repo, "diff", shop.buggy, shop.fixed, "--", path) for path in ("shop.py", "tests"))
    return ROW | {"base_commit": shop.buggy, "patch": patch, "test_patch": tests, "PASS_TO_PASS": []}


@pytest.mark.parametrize(
    ("save", "source"),
    [(as_parquet, ROW), (as_task, ROW), (saved, MULTI | {"number": 7.0}), (as_parquet, MULTI), (as_csv, MULTI)],
)
def test_every_format_gives_the_fix_of_the_plain_row(tmp_path, save, source):
    expected = read(saved(tmp_path, ROW)).fixes
    manifest = read(save(tmp_path, source))
    assert (manifest.fixes, manifest.notes) == (expected, [])


def test_a_table_of_several_formats_reads_each_row_as_if_it_were_alone(tmp_path):
    """A plain row was refused for having no `org`, and lost its `requirements` beside a row of SWE-rebench."""
    rows = [MULTI, ROW | REBENCH | {"instance_id": "b"}, {"repo": "shop", "fixed": "main", "requirements": "dev.txt"}]
    expected = [read(saved(tmp_path, row)).fixes[0] for row in rows]
    empty_cells = {header: None for row in rows for header in row}
    assert read(saved(tmp_path, *(empty_cells | row for row in rows))).fixes == expected


def test_parquet_has_typed_cells_and_the_keys_of_other_rows(tmp_path):
    created = datetime(2024, 1, 2, 3, 4, 5)
    other = MULTI | {"number": 8, "f2p_tests": {"t.py::other": RESULT}, "reruns": float("nan")}
    first, second = read(as_parquet(tmp_path, MULTI | {"created_at": created, "reruns": 2.0}, other)).fixes
    assert (first.request.tests, second.request.tests) == ((TEST,), ("t.py::other",))
    assert (first.patches.created, first.request.reruns) == (created.replace(tzinfo=UTC), 2)
    assert second.request.reruns == PackRequest().reruns


def test_parquet_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    path = as_parquet(tmp_path, ROW)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UsageError, match="cannot be read as Parquet"):
        read(path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(CannotRun, match="needs pyarrow"):
        read(path)
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    with pytest.raises(UsageError, match="pointer of Git LFS"):
        read(path)


def test_a_long_file_is_read_line_by_line_with_the_same_result(tmp_path, monkeypatch):
    rows = [MULTI, MULTI | {"number": 8}]
    expected = read(saved(tmp_path, *rows)).fixes
    monkeypatch.setattr(tables, "_MAX_READ_AT_ONCE", 0)
    assert read(saved(tmp_path, *rows)).fixes == expected
    assert read(saved(tmp_path, {"fixes": rows})).fixes == expected
    path = saved(tmp_path, *rows)
    path.write_text(path.read_text() + '{"org": \n')
    found = iter(tables.read_table(path, bool).rows)
    assert [next(found).place, next(found).place] == ["line 1", "line 2"]
    with pytest.raises(UsageError, match="line 3, column 8: this is not valid JSON"):
        next(found)


def test_a_repository_of_tasks_gives_those_that_it_publishes(tmp_path, monkeypatch):
    write_files(tmp_path, {"sweb.yaml": "datasets: [acme/set]\n", "tasks/draft/notes.md": ""})
    for name, split, dataset in [("a", "test", "acme/set"), ("b", "deprecated", "acme/set"), ("c", "test", "other")]:
        as_task(tmp_path / "tasks" / name, ROW | {"instance_id": name}, split=split, datasets=[dataset])
    monkeypatch.chdir(tmp_path)
    manifest = read(tmp_path.relative_to(tmp_path))
    assert [fix.name for fix in manifest.fixes] == ["a"]
    assert [note.rpartition(": ")[2] for note in manifest.notes] == ["draft", "b, c"]
    assert [fix.name for fix in read(tmp_path / "tasks").fixes] == ["a", "b", "c"]
    write_files(tmp_path, {"sweb.yaml": "datasets: [unknown]\n"})
    with pytest.raises(UsageError, match="lists no fixes") as refused:
        read(tmp_path)
    assert "sweb.yaml does not publish" in refused.value.hint


@pytest.mark.parametrize(
    ("name", "contents", "problem"),
    [
        ("gold.patch", None, "gold.patch is missing"),
        ("task.yaml", None, "is a folder with no task.yaml"),
        ("task.yaml", "repo: [", "task.yaml is not valid YAML in line 1"),
        ("task.yaml", "repo: a/b\n", "nothing to apply it to"),
        ("tests.json", "{", "tests.json is not valid JSON"),
        ("tests.json", "[]", "tests.json has no FAIL_TO_PASS"),
    ],
)
def test_a_damaged_task_names_its_file(tmp_path, name, contents, problem):
    (as_task(tmp_path, ROW) / name).unlink()
    if contents:
        (tmp_path / name).write_text(contents)
    with pytest.raises(UsageError, match=problem):
        read(tmp_path)


def test_a_task_brings_the_binary_files_that_its_patch_only_names(tmp_path):
    pictures = {"tests/changed.png": b"\0new", "tests/added.png": b"\0added"}
    repo = tmp_path / "shop"
    base, fix = make_repo(repo, BUGGY | {"tests/changed.png": b"\0old", "tests/gone.png": b"\0"}, FIXED | pictures)
    patch, tests = (git(repo, "diff", "--no-renames", base, fix, "--", path) for path in ("shop.py", "tests"))
    task = as_task(tmp_path / "task", ROW | {"base_commit": base, "patch": patch, "test_patch": tests})
    with pytest.raises(UsageError, match="bad-patch"):
        states_of(task, tmp_path)
    write_files(task / "test_assets", pictures)
    assert states_of(task, tmp_path)[1].states["fixed"].tree == git(repo, "rev-parse", f"{fix}^{{tree}}")
    (task / "test_assets" / "link").symlink_to(repo / "shop.py")
    with pytest.raises(UsageError, match="link is a symbolic link"):
        read(task)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"base": {"ref": "main"}}, "column 'base': it has no sha"),
        ({"f2p_tests": 3}, "column 'f2p_tests': it takes an object"),
        ({"org": None}, "it has no org"),
    ],
)
def test_a_damaged_row_of_multi_swe_bench_names_its_own_column(tmp_path, change, problem):
    with pytest.raises(UsageError, match=problem):
        read(saved(tmp_path, MULTI | change))


def test_a_row_with_no_failing_test_says_where_its_tests_come_from(shop, row, tmp_path):
    raw = MULTI | {"base": {"sha": shop.buggy}, "fix_patch": row["patch"], "test_patch": row["test_patch"]}
    request, intake, _ = states_of(saved(tmp_path, raw | {"f2p_tests": {}}), shop.repo.parent)
    assert request.tests == ()
    assert "the row names no failing test, so exf looked for them in what test_patch changes" in intake.warnings


def test_a_recipe_gives_only_plain_values_where_the_user_chose_none(shop, row, tmp_path):
    assert read(saved(tmp_path, row | REBENCH)).notes == []
    request, intake, _ = states_of(saved(tmp_path, row | REBENCH), shop.repo.parent)
    chosen = request.environment
    assert (chosen.with_, chosen.python, chosen.requirement_files) == (("pytest", "attrs>=20"), None, ())
    assert "Python 3.3, which is not installed" in intake.warnings[-1]

    installed = "{}.{}".format(*sys.version_info)
    config = {"python": installed, "pip_packages": ["--index-url elsewhere"]}
    chosen = states_of(saved(tmp_path, row | {"install_config": config}), shop.repo.parent)[0].environment
    assert (chosen.with_, chosen.python) == ((), installed)
    own = {"python": "3.99", "with": "six"}
    chosen = states_of(saved(tmp_path, row | REBENCH | own), shop.repo.parent)[0].environment
    assert (chosen.with_, chosen.python) == (("six",), "3.99")


def test_a_checkpoint_of_the_release_resumes_although_more_columns_are_read_now(tmp_path):
    of_the_release = "551a57772fe8749b25971c9e3c525bc43744b88fa7534a3a29b0c8e208678bb4"
    row = ROW | {"install_config": {"python": "3.9"}}
    [fix] = read(saved(tmp_path, row)).fixes
    refuse_changes({fix.name: of_the_release}, [fix], tmp_path)
    [bare] = read(saved(tmp_path, ROW | {"PASS_TO_PASS": []})).fixes
    for earlier, change in [
        (of_the_release, {"patch": "other"}),
        (fix.digest, {"install_config": {}}),
        (bare.digest, {}),
    ]:
        with pytest.raises(UsageError, match="batch-changed"):
            refuse_changes({fix.name: earlier}, read(saved(tmp_path, row | change)).fixes, tmp_path)


@pytest.mark.slow
def test_swe_smiths_patch_adds_the_bug_whichever_branch_is_checked_out(exf, shop, tmp_path):
    repo = tmp_path / "clones" / "acme__shop.1234abcd"
    make_repo(repo, FIXED)
    git(repo, "commit", "--quiet", "--amend", "-m", "Initial commit")
    working = git(repo, "rev-parse", "HEAD")
    git(repo, "checkout", "--quiet", "-b", "acme__shop.1234abcd.bug")
    bug = commit_all(write_files(repo, BUGGY))
    git(repo, "rm", "--quiet", "tests/test_shop.py")
    commit_all(repo)
    row = {
        "instance_id": "acme__shop.1234abcd.bug",
        "repo": "swesmith/acme__shop.1234abcd",
        "patch": git(repo, "diff", working, bug),
        "FAIL_TO_PASS": [TEST],
        "image_name": "someone/swesmith.x86_64.acme_1776_shop.1234abcd",
    }
    assert read(saved(tmp_path, row)).fixes == read(saved(tmp_path, row | {"base_commit": bug})).fixes
    done = exf("batch", as_parquet(tmp_path, row), *shop.argv[2:], "--repos", repo.parent)
    assert [result["verdict"] for result in done.data["results"]] == ["VERIFIED"]
    [member] = shop.folder.rglob("*.exf")
    states = exf("show", member, "--json").data["states"]
    assert states["buggy"] == {"commit": None, "tree": git(repo, "rev-parse", f"{bug}^{{tree}}")}
    assert states["fixed"]["commit"] == working
