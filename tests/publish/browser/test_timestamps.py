"""The page checks no time-stamp token, and says so."""

from tests.helpers.chromium import chromium, open_page  # noqa: F401
from tests.publish.browser.vectors import vector_file
from verifier.publish.browser import PAGE


def test_a_token_is_shown_as_unchecked_and_not_as_junk(open_page, tmp_path):  # noqa: F811
    path, _ = vector_file("timestamps/no-roots", tmp_path)
    tab = open_page(PAGE)
    tab.set_files("#file", path)
    signers = tab.text("#signers")
    assert "1 time-stamp token, which this page does not check" in signers
    assert "ignored" not in signers
    assert "2025" not in signers
