"""Markdown, CSV, the public form, and where output goes."""

import csv
import io
import os

import pytest
from markdown_it import MarkdownIt

from tests.helpers.exhibits import FIXED_FILES, TEST, cosign, failing, key, run_of
from tests.publish.reports.specimens import OUTCOMES, investigated, marked_up, with_logs

FORMS = [(), ("--full",), ("--html",), ("--markdown",), ("--csv",), ("--json",)]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_bug_report_has_what_a_maintainer_needs(show, make, author):
    path = make()
    data, text = show(path, "--json").data, show(path, "--markdown").stdout
    commits = [state["commit"] for state in data["states"].values()]
    for expected in ("add subtracts", *commits, TEST, "assert -1 == 3", data["id"], "nothing was replayed"):
        assert expected in text
    assert f"exf verify fix.exf --signer {data['signer']}\n" in text
    assert "not trusted" in text
    assert "not trusted" in show(path, "--markdown", "--any-signer").stdout
    assert "not trusted" not in show(path, "--markdown", *author.trusted).stdout


def test_a_bug_report_marks_scores_and_provenance_for_what_they_are(show, tmp_path, author):
    text = show(investigated(tmp_path / "fix.exf"), "--markdown").stdout
    assert "an agent in 2 attempts, on the author's word: `scout, with the network`" in text
    assert "model-labelled and no part of the verdict: unintended" in text
    assert f"never a gate: `{author.key.public_key.fingerprint}`, the author, says 3 of 5 judged" in text
    assert f"`{key('stranger').public_key.fingerprint}`, not trusted, says" in text


def test_the_command_fits_a_thin_exhibit_with_no_fix(show, make):
    text = show(make("-a b.exf", thin=True, **OUTCOMES["open"]), "--markdown").stdout
    assert "exf verify './-a b.exf'" in text
    assert "--accept partial\n" in text  # only the runtime is left out, and a verifier has its own


def test_in_markdown_a_strangers_words_stand_only_in_code(show, tmp_path):
    text = show(marked_up(tmp_path), "--markdown", "--any-signer", "--witness", key("witness").public_key.fingerprint)
    blocks = MarkdownIt("commonmark").parse(text.stdout)
    tokens = [token for block in blocks for token in block.children or [block]]
    outside = [token for token in tokens if token.type not in ("fence", "code_inline")]
    assert {token.type.rsplit("_", 1)[0] for token in outside} == {
        "paragraph",
        "text",
        "strong",
        "bullet_list",
        "list_item",
    }
    assert not any(mark in token.content for token in outside for mark in "@<`#[")
    assert sum(token.type == "fence" for token in tokens) == 2
    assert "\\u202e\\x1b" in text.stdout
    assert text.stdout.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("claim", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("\t @SUM(1)", "'@SUM(1)"),
        ("\uff1d1", "'\uff1d1"),
        ('a;"=1', "a;'\"=1"),
        ("\x00=1\r\u202e", "\\x00=1\\r\\u202e"),
        ('a - b, "é"', 'a - b, "é"'),
    ],
)
def test_no_cell_is_a_formula(show, make, claim, cell):
    [row] = rows(show(make(text=claim), "--csv").stdout)
    assert row["claim"] == cell


@pytest.mark.parametrize("outcome", ["fixed", "skipped", "unfixed"])
def test_no_public_form_quotes_source_logs_or_messages(show, tmp_path, author, outcome):
    changes = {"runs": {"buggy": [run_of(failing(message="SECRET"))]}} | OUTCOMES[outcome]
    fixed = {name: text + b"    # SECRET\n" for name, text in FIXED_FILES.items()}
    path = with_logs(tmp_path / "fix.exf", author.key, "SECRET", fixed=fixed, **changes)
    cosign(path, key("witness"), outcome="diverged", detail="SECRET")
    trust = (*author.trusted, "--witness", key("witness").public_key.fingerprint)
    for form in FORMS:
        private, public = show(path, *form, *trust).stdout, show(path, *form, *trust, "--public").stdout
        assert "SECRET" in private or form == ("--csv",)
        assert "add subtracts" in public
        assert "AssertionError" in public
        assert not any(quoted in public for quoted in ("SECRET", "a + b", "assert -1")), form


def test_output_is_replaced_only_when_forced(show, make, tmp_path):
    path, page = make(), tmp_path / "page.html"
    assert show(path, "--html", "-o", page).stdout == ""
    assert page.read_text(encoding="utf-8") == show(path, "--html").stdout
    assert "output-exists" in show(path, "--markdown", "-o", page).stderr
    assert page.read_text(encoding="utf-8").startswith("<!doctype")
    assert show(path, "--markdown", "-o", page, "--force").code == 0
    assert page.read_text().startswith("**Recorded")


def test_wrong_calls_and_damaged_files_write_nothing(show, make, tmp_path):
    path, pipe, damaged = make(), tmp_path / "pipe", tmp_path / "damaged.exf"
    os.mkfifo(pipe)
    damaged.write_bytes((intact := path.read_bytes())[:-1])
    for reason, *args in [
        ("bad-option", "--html", "--csv"),
        ("bad-option", "-o", tmp_path / "out"),
        ("cannot-write", "--html", "-o", path, "--force"),
        ("cannot-write", "--html", "-o", pipe, "--force"),
        ("cannot-write", "--html", "-o", tmp_path / "absent/out"),
    ]:
        done = show(path, *args)
        assert (done.code, f"({reason})" in done.stderr) == (2, True)
    assert show(damaged, "--html", "-o", tmp_path / "out").code == 3
    assert (set(tmp_path.iterdir()), path.read_bytes()) == ({path, pipe, damaged}, intact)
