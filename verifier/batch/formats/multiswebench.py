"""The rows of Multi-SWE-bench: a pull request as GitHub describes it, two patches, and perhaps the tests' results."""

from collections.abc import Mapping
from pathlib import Path

from verifier.batch import cells
from verifier.batch.rows import Row

# Tests that were skipped or not reached before the fix, as after a compile error, show no bug. They have to pass.
_NEIGHBOURS = ("p2p_tests", "s2p_tests", "n2p_tests")
_NUMBER = cells.whole_number(999_999_999)
_OWN_COLUMNS = frozenset(
    {"org", "repo", "number", "instance_id", "base", "fix_patch", "title", "body", "resolved_issues", "hints"}
    | {"f2p_tests", *_NEIGHBOURS, "fixed_tests", "run_result", "test_patch_result", "fix_patch_result"}
    | {"state", "tag", "lang", "language", "number_interval"}
    | {"id", "node_id", "url", "updated_at", "closed_at", "merged_at", "merge_commit_sha", "labels", "draft", "commits"}
)


def is_multiswebench(row: Row) -> bool:
    """Return whether a row is of Multi-SWE-bench. In a table that mixes formats, every row has its headers."""
    return "fix_patch" in dict(row.cells) and bool(row.filled().keys() & {"fix_patch", "org"})


def from_multiswebench(row: Row, path: Path) -> Row:
    """Return the row with SWE-bench's columns in place of its own."""
    filled = row.filled()
    owner = row.read("org", cells.word, path)
    name = row.read("repo", cells.word, path)
    tests = {}
    for column in ("f2p_tests", *_NEIGHBOURS):
        tests[column] = list(row.read(column, cells.mapping, path)) if column in filled else []
    issues = row.read("resolved_issues", cells.mappings, path) if "resolved_issues" in filled else []
    columns = {
        "instance_id": filled.get("instance_id") or f"{owner}__{name}-{row.read('number', _NUMBER, path)}",
        "repo": f"{owner}/{name}",
        "base_commit": row.read("base", _commit, path),
        "patch": row.read("fix_patch", cells.verbatim, path),
        "FAIL_TO_PASS": tests["f2p_tests"],
        "PASS_TO_PASS": [test for column in _NEIGHBOURS for test in tests[column]],
        # The pull request's own text tells how the bug was fixed, so it is only the last resort.
        "problem_statement": "\n\n".join(map(_title_and_body, issues or [filled])),
    }
    kept = [cell for cell in row.cells if cell[0] not in _OWN_COLUMNS and not cell[0].endswith("_url")]
    missing = [(column, value) for column, value in columns.items() if column in _OWN_COLUMNS or column not in filled]
    return Row(row.place, [*missing, *kept], row.implied)


def _commit(base: object) -> str:
    commit = cells.mapping(base).get("sha")
    if cells.is_blank(commit):
        raise ValueError("it has no sha")
    return cells.revision(commit)


def _title_and_body(issue: Mapping[str, object]) -> str:
    return "\n\n".join(str(issue[part]) for part in ("title", "body") if issue.get(part))
