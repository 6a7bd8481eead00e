"""Files that a checkout converts are named, since an exhibit holds git's own bytes."""

import pytest

from tests.helpers.repos import commit_all, git, make_repo
from tests.helpers.source import contents

FILES = {"lines.csv": b"a\n", "done.csv": b"a\r\n", "one.csv": b"a", "zero.csv": b"\0\n", "sub/id.csv": b"$Id$\n"}


def commit_with_rules(repo, rules_path, rules):
    """The rules come in a commit of their own, so that git stores the files as they are."""
    make_repo(repo, {"a.py": "1"})
    for path, data in FILES.items():
        (repo / path).parent.mkdir(exist_ok=True)
        (repo / path).write_bytes(data)
    commit_all(repo)
    (repo / rules_path).write_text(rules)
    git(repo, "add", rules_path)
    git(repo, "commit", "-qm", "Rules", "--", rules_path)


@pytest.mark.parametrize(
    ("rules_path", "rules"),
    [
        (".gitattributes", "*.csv text eol=crlf\n"),
        (".gitattributes", "* text=auto\n*.csv eol=crlf\n"),
        (".gitattributes", "*.csv eol=crlf\nlines.csv binary\n"),
        (".gitattributes", "[attr]dos text eol=crlf\nlines.csv dos\n"),
        ("sub/.gitattributes", "*.csv eol=crlf\n"),
        (".gitattributes", "*.csv ident\n"),
        (".gitattributes", "one.csv working-tree-encoding=UTF-16LE\nlines.csv working-tree-encoding=UTF-8\n"),
        (".gitattributes", "*.csv text eol=lf\n*.bat eol=crlf\n"),
    ],
)
@pytest.mark.slow
def test_exactly_the_files_that_a_clone_changes_are_named(repo, take, tmp_path, rules_path, rules):
    commit_with_rules(repo, rules_path, rules)
    git(tmp_path, "clone", "-q", str(repo), "clone")
    intake = take(repo)
    changed = {path for path in FILES if (tmp_path / "clone" / path).read_bytes() != contents(intake)[path]}
    said = " ".join(warning for warning in intake.warnings if ".gitattributes has" in warning)
    assert {path for path in FILES if path in said} == changed
    assert intake.checkout_differs == bool(changed)


def test_a_filter_is_named_but_not_in_a_folder_which_has_the_converted_bytes(repo, take):
    commit_with_rules(repo, ".gitattributes", "one.csv filter=crypt\nlines.csv filter=lfs\n")
    (warning,) = take(repo).warnings
    assert "filter=crypt to one.csv," in warning
    assert take(None, repo, repo).warnings == ()
