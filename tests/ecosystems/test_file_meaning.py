"""Which differences between two versions of a file that is not Python have a meaning."""

import pytest

from verifier.ecosystems.file_meaning import differs_in_meaning


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.sh", b"echo a\n", b"# it's new\n\n  echo \\\n a  # why"),
        ("tool", b"#!/bin/sh\necho a\n", b"#!/bin/sh\n# why\necho a\n"),
        ("a.c", b"int f(){return 1;}", b"/* it's f */\nint f() {\n  return 1; // one\n}\n"),
        ("a.pyx", b"def f():\n    return 1\n", b"# f\ndef f():\n    # one\n\n    return 1  # one\n"),
        ("a.cc", b"int n = 1'000; // it's\n", b"int n = 1'000; // so it's\n"),
        ("a.rs", b"fn f<'a>() {} // it's\n", b"/// Doc.\nfn f<'a>() {} // so it's\n"),
        ("a.rs", b'f(\'"\', r"\\");', b'f(\'"\', r"\\"); /* a /* nested */ comment */'),
        ("a.f90", b"x = 1\n", b"! one\nx = 1 ! it's\n"),
        ("meson.build", b"f('a')\n", b"# why\nf('a')\n"),
        ("CMakeLists.txt", b"f(a)\n", b"# why\nf(a)\n"),
        ("Cargo.lock", b'name = "own"\nversion = "1.0.0"\n', b'name = "own"\nversion = "1.0.1"\n'),
        ("a.sql", b"SELECT 1;", b"-- one\nSELECT\n 1;"),
        ("a.yaml", b"a:\n  b: 1\n", b"# a\na:\n\n  # b\n  b: 1  \n"),
        ("pyproject.toml", b'version = "1.0"\na = [1]\n', b'version = "1.1"\na = [ # why\n 1]\n'),
        ("VERSION", b"1.0\n", b"1.1\n"),
    ],
)
def test_comments_layout_and_versions_are_set_aside(path, before, after):
    assert not differs_in_meaning(path, before, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.sh", b"echo ${a#x}", b"echo ${a#y}"),
        ("a.sh", b"echo ' # a'", b"echo ' # b'"),
        ("a.sh", b"cat <<END\n# a\nEND\n", b"cat <<END\n# b\nEND\n"),
        ("a.sh", b"echo a\r\n", b"echo a\n"),
        ("a.sh", b"a b", b"a\nb"),
        ("a.sh", b"#!/bin/sh\n", b"#!/bin/bash\n"),
        ("a.c", b'f("//a");', b'f("//b");'),
        ("a.rs", b'r#"" // a"#', b'r#"" // b"#'),
        ("a.rs", b"f(' ')", b"f('\t')"),
        ("Cargo.lock", b'checksum = "a"\n', b'checksum = "b"\n'),
        ("a.pyx", b"if a:\n  b\n  c\n", b"if a:\n  b\nc\n"),
        ("a.yaml", b"a:\n  b: 1\n", b"a:\nb: 1\n"),
        ("a.json", b'"a b"', b'"a  b"'),
        ("row.txt", b"a", b"a\n"),
    ],
)
def test_all_else_counts(path, before, after):
    assert differs_in_meaning(path, before, after)
