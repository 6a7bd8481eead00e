"""What the pages name has to exist, and what exists has to be in the reference."""

import ast
import re
from urllib.parse import unquote, urlsplit

import pytest
from typer.main import get_command

from docs import generate_commands
from tests.docs.pages import INDEX, MANUAL, name_of, tokens_of
from tests.helpers.cli import ROOT
from verifier.cli.main import build_app
from verifier.support.errors import EXIT_CODES

PAGES = sorted(page for folder in (".", "docs", "spec", "conformance") for page in (ROOT / folder).glob("*.md"))
SOURCES = [path for package in ("exhibit_format", "verifier") for path in (ROOT / package).rglob("*.py")]
REFERENCE = ROOT / "docs" / "reference.md"
ERRORS = {"UsageError", "CannotRun", "Rejected", "Untrusted", "NotProven", "Bug"}


def inline(page, *types):
    return [child for token in tokens_of(page) for child in token.children or () if child.type in types]


def anchors(page):
    tokens = tokens_of(page)
    titles = [tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return target.exists() and (not link.fragment or target.suffix != ".md" or link.fragment in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
@pytest.mark.slow
def test_relative_links_lead_somewhere(page):
    links = [urlsplit(each.attrGet("href") or each.attrGet("src")) for each in inline(page, "link_open", "image")]
    assert [link.geturl() for link in links if not link.scheme and not leads_somewhere(page, link)] == []


def test_the_index_links_to_every_page():
    linked = {urlsplit(each.attrGet("href")).path for each in inline(INDEX, "link_open")}
    assert {page.name for page in INDEX.parent.glob("*.md") if page != INDEX} - linked == set()


@pytest.fixture(scope="module")
def options():
    """By command, such as `trust add`. Under `exf` are those of all commands."""
    commands = generate_commands.every_command("exf", get_command(build_app()))
    found = {name[4:]: {word for each in its.params for word in each.opts} | {"--help"} for name, its in commands}
    return found | {"exf": {"--version"}.union(*found.values())}


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_the_options_that_are_named_exist(page, options):
    """Code that starts with a command is held to that command's options. Another program's come after its name."""
    unknown = []
    for code in (each.content for each in inline(page, "code_inline")):
        named = [name for name in options if f"{code.removeprefix('exf ')} ".startswith(f"{name} ")]
        if named or code.startswith(("-", "exf ")):
            known = options[max(named, key=len, default="exf")]
            unknown += [(code, word) for word in re.findall(r"(?<!\S)--[a-z][a-z-]*", code) if word not in known]
    assert unknown == []


def test_the_page_of_commands_is_up_to_date():
    page = generate_commands.PAGE.read_text(encoding="utf-8")
    assert page == generate_commands.render(), "run `python -m docs.generate_commands`"


def test_the_reference_has_every_exit_code():
    table = re.findall(r"^\| (\d+) \| `([a-z-]+)` \|", REFERENCE.read_text(encoding="utf-8"), re.MULTILINE)
    assert {status: int(code) for code, status in table} == EXIT_CODES


@pytest.mark.slow
def test_every_reason_that_is_raised_by_name_is_documented():
    calls = [node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
    firsts = [call.args[0] for call in calls if getattr(call.func, "id", None) in ERRORS and call.args]
    raised = {each.value for each in firsts if isinstance(each, ast.Constant)}
    documented = {each.content for page in PAGES for each in inline(page, "code_inline")}
    assert "bad-option" in raised
    assert raised - documented == set(), "add them to docs/reference.md"
