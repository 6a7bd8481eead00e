"""`exf show FOLDER`."""

import csv
import io
import re

import pytest

from tests.publish.reports.specimens import OUTCOMES, mixed_collection
from verifier.publish.reports import site


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "fixes"


@pytest.fixture
def members(folder, author):
    return mixed_collection(folder, author.key)


def test_each_form_lists_the_members_and_says_whom_it_trusts(show, folder, members, author):
    text = show(folder).stdout
    assert re.search(r"flaky +UNCERTAIN +add subtracts \(flaky\)", text)
    assert all(words in text for words in ("5 members", "3 UNCERTAIN", "NOT trusted", "Nothing was run"))
    assert "not trusted" not in show(folder, *author.trusted).stdout.lower()

    rows = list(csv.DictReader(io.StringIO(show(folder, "--csv", *author.trusted).stdout)))
    assert [(row["name"], row["id"]) for row in rows] == [(name, member.id) for name, member in members.items()]
    assert [row["reason"] for row in rows] == ["", "flaky", "", "not-run", "fails-on-fixed"]
    assert {row["signer_trusted"] for row in rows} == {"true"}

    data = show(folder, "--json").data
    assert (data["trust"], data["recorded_verdicts"]) == ("untrusted", {"UNCERTAIN": 3, "VERIFIED": 1, "PARTIAL": 1})
    assert "- Recorded as UNCERTAIN: 3\n" in show(folder, "--markdown").stdout
    for form in ("--csv", "--json"):
        assert "SECRET" in show(folder, form).stdout
        assert "SECRET" not in show(folder, form, "--public").stdout


def test_long_lists_are_paged_and_every_link_leads_somewhere(show, folder, members, tmp_path, monkeypatch):
    monkeypatch.setattr(site, "_LINES_PER_PAGE", 2)
    out = tmp_path / "site"
    assert show(folder, "--html", "--public", "-o", out).code == 0
    pages = {page: page.read_text(encoding="utf-8") for page in out.rglob("*.html")}
    links = {(page.parent / to).resolve() for page in pages for to in re.findall('href="([^"#]+)', pages[page])}
    assert links == set(pages)
    assert {out / "index-3.html", out / "reason-flaky.html", out / f"cases/{members['open'].id}.html"} <= links
    assert not any("SECRET" in text for text in pages.values())


def test_a_swapped_or_missing_member_is_listed_and_fails_the_command(show, folder, members, tmp_path):
    members["fixed"].path.replace(members["flaky"].path)
    done = show(folder, "--json")
    assert done.result == (3, "rejected", "missing-member")
    first, second, *others = done.data["members"]
    assert (first["recorded_verdict"], second["recorded_verdict"], second["reason"]) == (None, None, "member-mismatch")
    assert all(member["recorded_verdict"] for member in others)
    assert show(folder, "--html", "-o", tmp_path / "site").code == 3
    assert "2 members could not be opened" in (tmp_path / "site/index.html").read_text(encoding="utf-8")
    assert len(list((tmp_path / "site/cases").iterdir())) == len(OUTCOMES) - 2


def test_force_replaces_an_earlier_report_and_nothing_else(show, folder, members, tmp_path):
    out = tmp_path / "site"
    assert "bad-option" in show(folder, "--html").stderr
    assert "cannot-write" in show(folder, "--html", "-o", folder / "site").stderr
    assert show(folder, "--html", "-o", out).code == 0
    assert "output-exists" in show(folder, "--html", "-o", out).stderr
    assert show(folder, "--html", "-o", out, "--force").code == 0
    (out / "mine.html").write_text("mine")
    assert "output-exists" in show(folder, "--html", "-o", out, "--force").stderr
    assert (out / "mine.html").read_text() == "mine"
    assert "not-a-collection" in show(out).stderr


def test_an_interrupted_report_leaves_nothing(show, folder, members, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(site, "_write_list", interrupt)
    assert show(folder, "--html", "-o", tmp_path / "site").code == 130
    assert list(tmp_path.iterdir()) == [folder]
