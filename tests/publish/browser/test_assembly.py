import json
import re
import subprocess

import pytest

from tests.publish.browser.node import FOLDER, NODE, install_packages, needs_node
from verifier.publish.browser import PAGE
from verifier.publish.browser.packages import read_pins


@needs_node
@pytest.mark.slow
def test_the_page_is_what_its_sources_give(tmp_path):
    install_packages()
    subprocess.run([NODE, FOLDER / "build.mjs", tmp_path / "built.html"], check=True)
    assert PAGE.read_bytes() == (tmp_path / "built.html").read_bytes(), f"run: node {FOLDER}/build.mjs"


def test_the_page_refers_to_no_other_file_and_parses_no_markup():
    outward = r"\b(?:src|href)=|url\(|@import|^import |innerHTML|outerHTML|insertAdjacentHTML|document\.write"
    assert re.findall(outward, PAGE.read_text(encoding="utf-8"), re.MULTILINE) == []


def test_node_and_the_page_use_the_same_versions_of_the_libraries():
    under_node = json.loads((FOLDER / "package.json").read_text())["dependencies"]
    assert under_node == {library.name: library.version for library in read_pins().libraries}
