import re

from verifier.publish.browser import PAGE
from verifier.publish.browser.assemble import assemble


def test_the_page_is_what_its_sources_give():
    assert PAGE.read_text(encoding="utf-8") == assemble(), "run: python -m verifier.publish.browser.assemble"


def test_the_page_refers_to_no_other_file_and_parses_no_markup():
    outward = r"\b(?:src|href)=|url\(|@import|^import |innerHTML|outerHTML|insertAdjacentHTML|document\.write"
    assert re.findall(outward, PAGE.read_text(encoding="utf-8"), re.MULTILINE) == []
