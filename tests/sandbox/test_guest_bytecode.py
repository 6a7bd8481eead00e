"""Guest modules come with bytecode where the runtime can use it."""

import platform
import subprocess
import sys

import pytest

from verifier.sandbox.guest_bytecode import bytecode_files

SOURCE = "def where():\n    return where.__code__.co_filename\n"


@pytest.fixture
def module(tmp_path):
    (tmp_path / "installed").mkdir()
    (tmp_path / "installed/helper.py").write_text(SOURCE)
    return tmp_path / "installed/helper.py"


def import_in_a_job(module, source, folder):
    """Lay out `source` with the module's bytecode, and return the result of importing it verbosely."""
    (folder / "__pycache__").mkdir(parents=True)
    (folder / "helper.py").write_text(source)
    for name, bytecode in bytecode_files([module], platform.python_version()).items():
        (folder / name).write_bytes(bytecode)
    command = [sys.executable, "-S", "-B", "-v", "-c", "import helper; print(helper.where())"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, check=True)


def test_the_bytecode_is_used_and_tracebacks_name_the_source_beside_it(module, tmp_path):
    done = import_in_a_job(module, SOURCE, tmp_path / "job")
    assert f"code object from '{tmp_path}/job/__pycache__/helper." in done.stderr
    assert done.stdout == f"{tmp_path}/job/helper.py\n"


def test_bytecode_of_another_source_is_ignored(module, tmp_path):
    done = import_in_a_job(module, "def where():\n    return 'changed'\n", tmp_path / "job")
    assert done.stdout == "changed\n"


def test_the_bytecode_does_not_say_where_exf_is_installed(module):
    [bytecode] = bytecode_files([module], platform.python_version()).values()
    assert b"installed" not in bytecode


def test_another_version_gets_none(module):
    assert bytecode_files([module], "3.1.4") == {}
