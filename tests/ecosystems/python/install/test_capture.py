import os
import shutil
import sys
import sysconfig
from pathlib import Path

import msgspec
import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import read_tree
from verifier.ecosystems.python.install.capture import capture_runtime, write_capture
from verifier.ecosystems.python.install.facts import inspect
from verifier.ecosystems.python.install.interpreters import choose_interpreter
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.ecosystems.python.install.relocation import PythonRelocation
from verifier.rootfs.elf import read_binary
from verifier.rootfs.filesystem import HostFiles
from verifier.sandbox.base import HOSTNAME, USER
from verifier.support.cache import Cache
from verifier.support.progress import SILENT, Progress

NEEDS = {
    "ssl": ("import ssl; print(ssl.create_default_context().check_hostname)", "True"),
    "sqlite": ("import sqlite3; print(sqlite3.connect(':memory:').execute('select 6*7').fetchone())", "(42,)"),
    "ctypes": ("import ctypes.util as u, ctypes; print(ctypes.CDLL(u.find_library('c')).abs(-3))", "3"),
    "c++": ("import ctypes; print(bool(ctypes.CDLL('libstdc++.so.6').__cxa_demangle))", "True"),
    "processes": ("import multiprocessing as m; print(m.get_context('spawn').Pool(1).map(abs, [-1]))", "[1]"),
    "zones": ("import zoneinfo; print(zoneinfo.ZoneInfo('Etc/GMT-9').utcoffset(None))", "9:00:00"),
    "user": ("import getpass, os; print(getpass.getuser(), os.path.expanduser('~'))", f"{USER} /home/user"),
    "locale": ("import locale as l; l.setlocale(l.LC_ALL, 'C.UTF-8'); print(l.nl_langinfo(l.CODESET))", "UTF-8"),
    "shell": ("import subprocess as s; print(s.getoutput('/usr/bin/env echo ab | sed s/a/c/ | grep c | cat'))", "cb"),
    "services": ("import socket as s; print(s.getservbyname('https'), s.getprotobyname('tcp'))", "443 6"),
    "os-release": ("print('ID=linux' in open('/etc/os-release').read().split())", "True"),
    "own host name": (
        "import socket as s; server = s.create_server((s.gethostname(), 0))\n"
        "s.create_connection(('localhost', server.getsockname()[1])); print(s.gethostname())",
        HOSTNAME,
    ),
    "virtual environment with no variables": (
        "import subprocess as s, venv; venv.create('/tmp/v', symlinks=True)\n"
        "s.run(['/tmp/v/bin/python', '-c', 'import ssl, sys; print(sys.prefix, sys.base_prefix)'], env={})",
        "/tmp/v /opt/python",
    ),
    "version": ("import sys; print(sys.version)", sys.version),
}  # fmt: skip


class Steps(Progress):
    count = 0

    def step(self, text, total=None):
        self.count += 1


@pytest.fixture(scope="module")
def facts():
    return inspect(Path(sys.executable))


@pytest.mark.parametrize("need", NEEDS)
def test_what_ordinary_tests_need_works(runtime, run_python, need):
    code, expected = NEEDS[need]
    assert run_python(code, captured=runtime) == expected


@pytest.mark.parametrize("table", ["/etc/mime.types", "/etc/services", "/etc/protocols"])
def test_the_systems_public_tables_come_along(runtime_tree, table):
    if not Path(table).exists():
        pytest.skip(f"this system has no {table}")
    assert runtime_tree.read(table.lstrip("/")) == Path(table).read_bytes()


def test_nothing_installed_or_compiled_comes_along(runtime, runtime_tree):
    names = {name for path in runtime_tree.files for name in path.split("/")}
    assert runtime_tree.is_file(runtime.runtime.python)
    assert not names & {
        "site-packages",
        "__pycache__",
        "idlelib",
        "sitecustomize.py",
        "EXTERNALLY-MANAGED",
        "localtime",
    }
    assert not [name for name in names if name.endswith((".pyc", ".a"))]
    assert ("Python.h" in names) == Path(sysconfig.get_path("include"), "Python.h").exists()


def test_a_copy_elsewhere_names_no_host_path_and_is_captured_again_only_when_it_changes(
    runtime, sandbox, cache, run_python, tmp_path
):
    root = prepare_system(runtime.runtime, [], {runtime.runtime.pack: runtime.blob}, sandbox, cache, SILENT).root
    prefix = tmp_path / "alice's café" / "python"
    shutil.copytree(root / "opt/python", prefix, symlinks=True)
    stdlib = next(prefix.glob("lib*/python3*/os.py")).parent
    (stdlib / "_sysconfigdata_extra.py").write_text(f"PATHS = ['-I{prefix}/include', '/home/alice/src']\n")
    (stdlib / "lib-dynload/cut-short.so").write_bytes(b"\x7fELF\2\1\1")
    launcher = tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH="{prefix}/lib" exec "{prefix}/bin/python3" "$@"\n')
    launcher.chmod(0o755)
    interpreter = choose_interpreter(str(launcher))
    assert interpreter.path.is_relative_to(prefix)
    interpreter = type(interpreter)(launcher, interpreter.version, interpreter.origin)
    own_cache, steps = Cache(tmp_path / "cache"), Steps()

    first = capture_runtime(interpreter, own_cache, steps)
    tree = read_tree(read_pack(first.blob), first.runtime.tree)
    assert not [path for path in tree.files if b"alice" in tree.read(path) and "sysconfig" in path]
    assert not [path for path in tree.files if os.fsencode(tmp_path) in tree.read(path)]
    assert run_python("import ssl, sys; print(sys.prefix)", captured=first) == "/opt/python"

    (stdlib / "lib-dynload/__pycache__").mkdir()
    assert (capture_runtime(interpreter, own_cache, steps), steps.count) == (first, 1)
    with (stdlib / "this.py").open("a") as file:
        file.write("\n")
    second = capture_runtime(interpreter, own_cache, steps)
    assert second.runtime.tree != first.runtime.tree
    assert (capture_runtime(interpreter, own_cache, steps), steps.count) == (second, 2)


def test_capturing_again_gives_the_same_bytes(runtime, tmp_path):
    assert capture_runtime(choose_interpreter(sys.executable), Cache(tmp_path), SILENT).runtime == runtime.runtime


def test_a_binary_keeps_its_length_and_the_strings_that_share_the_prefix_end(facts):
    prefix = "/home/alice/.pyenv/versions/3.11.7"
    relocation = PythonRelocation(msgspec.structs.replace(facts, prefix=prefix, built_prefix=prefix))
    before = f"\0{prefix}\0{prefix}/lib\0-I/home/alice/src\0/proc/1/root/etc\0".encode()
    after = relocation.binary(before)
    _, whole, library, _, other, _ = after.split(b"\0")
    assert len(after) == len(before) and b"alice" not in after
    assert (whole[-6:], os.path.normpath(library), other) == (b"3.11.7", b"/opt/python/lib", b"/proc/1/root/etc")


def test_only_pythons_own_part_of_a_shared_prefix_moves(facts):
    relocation = PythonRelocation(msgspec.structs.replace(facts, prefix="/usr", built_prefix="/usr"))
    settings = b"'prefix': '/usr', 'I': '/usr/include/python3.11', 'X': '/usr/bin/install', 'TZPATH': '/a:'\n '/b',"
    assert relocation.settings(settings) == (
        b"'prefix': '/opt/python', 'I': '/opt/python/include/python3.11', 'X': '/usr/bin/install', "
        b"'TZPATH': \"/usr/share/zoneinfo\","
    )


def test_binaries_lose_their_symbols_and_keep_their_needs(runtime_tree, runtime):
    original = read_binary(Path(sys.executable).read_bytes())
    stripped = read_binary(runtime_tree.read(runtime.runtime.python))
    assert stripped.needed == original.needed
    assert stripped.stripped == runtime_tree.read(runtime.runtime.python)
    assert len(stripped.stripped) <= Path(sys.executable).stat().st_size


def test_a_python_for_another_system_points_to_images(facts, tmp_path):
    with pytest.raises(CannotRun) as caught:
        write_capture(HostFiles(), msgspec.structs.replace(facts, platform="darwin-arm64"), tmp_path)
    assert (caught.value.reason, "--image" in caught.value.hint) == ("wrong-platform", True)
