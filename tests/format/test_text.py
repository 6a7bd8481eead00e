"""Turning the bytes of a saved file into text."""

import codecs
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exhibit_format.text import decode_text

TEXT = "id,claim\r\nzoë,„Fuß“ costs €5\r\n"
MARKS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
}


@pytest.mark.parametrize("encoding", MARKS)
@pytest.mark.parametrize("marks", [0, 1, 2])
@pytest.mark.parametrize("text", [TEXT, "3.12", "id\n上修复🐛\n", ""])
def test_unicode_is_read_with_or_without_a_mark(text, marks, encoding):
    assert decode_text(MARKS[encoding] * marks + text.encode(encoding)) == text


@pytest.mark.parametrize("text", [TEXT, "é", "a\x1b[0mé\x1a", '<?xml version="1.0" encoding="koi8-r"?>é'])
def test_other_bytes_are_windows_1252(text):
    assert decode_text(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_joined_by_cat(encoding):
    assert decode_text(TEXT.encode(encoding) * 2) == TEXT * 2


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
@pytest.mark.slow
def test_utf_8_is_never_misread(text):
    assert decode_text(text.encode()) == text


@given(st.binary())
def test_bytes_in_a_comment_do_not_change_the_other_lines(stray):
    assert decode_text(b"six==1.15.0\n# " + stray + b"\nattrs\n").startswith("six==1.15.0\n")


def test_an_empty_file_prints_no_warning():
    program = r"from exhibit_format.text import decode_text; decode_text(b'\xef\xbb\xbf')"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stderr == b""
