"""An object is reused only where the compiler would make the same one."""

import shutil
import subprocess
import sys

import pytest

from verifier.ecosystems.python.guest import compiler_cache


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
def test_a_changed_header_or_option_compiles_again_and_a_comment_does_not(tmp_path):
    (tmp_path / "objects").mkdir()
    (tmp_path / "a.c").write_text('#include "a.h"\nint f(void) { return N; }\n')
    compiler = tmp_path / "counting-cc"
    compiler.write_text('#!/bin/sh\n[ "$1" = -E ] || echo >> compiled\nexec cc "$@"\n')
    compiler.chmod(0o755)

    def compile_with(header, *options):
        (tmp_path / "a.h").write_text(header)
        (tmp_path / "a.o").unlink(missing_ok=True)
        argv = [sys.executable, "-I", compiler_cache.__file__, "objects", compiler, *options, "-c", "a.c", "-o", "a.o"]
        subprocess.run(argv, cwd=tmp_path, check=True)
        return (tmp_path / "compiled").read_text().count("\n"), (tmp_path / "a.o").read_bytes()

    first = compile_with("#define N 1\n")
    assert compile_with("#define N 1 /* one */\n", "-I/elsewhere") == first
    assert compile_with("#define N 2\n")[0] == 2
    assert compile_with("#define N 1\n", "-O2")[0] == 3


@pytest.mark.parametrize(
    "arguments",
    ["a.c -o a", "-c a.c", "-c a.c b.c -o a.o", "-c a.S -o a.o"]
    + [f"-c a.c -o a.o {option}" for option in ("@more", "-fprofile-use=x", "--coverage", "-Wa,-Ix", "-MD", "-I")],
)
def test_a_command_that_reads_or_writes_other_files_is_never_reused(arguments):
    assert compiler_cache.options_that_matter(arguments.split()) is None
