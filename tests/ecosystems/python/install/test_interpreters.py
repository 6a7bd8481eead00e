"""Choosing among installations that are only folders: finding them must not need to start them."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.install import interpreters
from verifier.ecosystems.python.install.interpreters import choose_interpreter, list_interpreters

REAL = Path(sys._base_executable).resolve()


def install(prefix, version):
    name = "python" + ".".join(version.split(".")[:2])
    header = f'#define PY_VERSION "{version}"\n'
    for path, text in {f"bin/{name}": "", f"lib/{name}/os.py": "", f"include/{name}/patchlevel.h": header}.items():
        (prefix / path).parent.mkdir(parents=True)
        (prefix / path).write_text(text)
    (prefix / "bin" / name).chmod(0o755)
    return prefix / "bin" / name


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Only these are installed, and exf runs on the 3.11."""
    versions = ("3.5.10", "3.9.18", "3.10.4", "3.10.13", "3.11.7", "3.13.0", "3.14.0rc1")
    programs = {version: install(tmp_path / version, version) for version in versions}
    monkeypatch.setattr(interpreters, "_program_folders", lambda: [("pyenv", p.parent) for p in programs.values()])
    monkeypatch.setattr(interpreters, "_own_program", lambda: programs["3.11.7"])


def day(year, month):
    return datetime(year, month, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("request_", "hints", "expected"),
    [
        (None, {}, "3.11.7"),
        ("3.10", {"pinned": "3.13", "requires": ">=3.13"}, "3.10.13"),
        ("3.10.4", {}, "3.10.4"),
        ("python3.14", {}, "3.14.0rc1"),
        (None, {"pinned": "3.10.4\n"}, "3.10.4"),
        (None, {"pinned": "# not 3.9\r\n3.12\r\ncpython@3.13\r\n"}, "3.13.0"),
        (None, {"pinned": "3.10.1"}, "3.10.13"),
        (None, {"pinned": "pypy3.9\nsystem"}, "3.11.7"),
        (None, {"pinned": "3.12", "requires": "<3.11"}, "3.10.13"),
        (None, {"pinned": "3.9", "requires": ">=3.10"}, "3.11.7"),
        (None, {"requires": ">=3.12"}, "3.13.0"),
        (None, {"requires": ">=3.14"}, "3.14.0rc1"),
        (None, {"requires": "anything"}, "3.11.7"),
        (None, {"date": day(2026, 1)}, "3.11.7"),
        (None, {"date": day(2022, 9)}, "3.10.13"),
        (None, {"date": day(2022, 12)}, "3.10.13"),
        (None, {"date": day(2015, 1)}, "3.9.18"),
        (None, {"date": day(2015, 1), "requires": ">=3.10"}, "3.10.13"),
    ],
)
def test_the_choice(machine, request_, hints, expected):
    assert choose_interpreter(request_, **hints).version == expected


@pytest.mark.parametrize(("request_", "requires"), [("3.1", None), ("3.5", None), ("no/such", None), (None, "<3.9")])
def test_a_miss_lists_what_is_there(machine, request_, requires):
    with pytest.raises(CannotRun) as caught:
        choose_interpreter(request_, requires=requires)
    assert caught.value.reason == "no-python"
    assert "3.13.0, 3.11.7, 3.10.13" in caught.value.message
    assert ("the oldest is" in caught.value.message) == (request_ in ("3.1", "3.5"))


@pytest.mark.parametrize(
    ("tools", "request_", "hints", "command"),
    [
        (["uv", "pyenv"], "3.12", {}, "`uv python install 3.12`"),
        (["pyenv", "conda"], None, {"requires": "==3.12.*"}, "`pyenv install 3.12`"),
        (["micromamba"], None, {"requires": "<3.9", "date": day(2021, 1)}, "-c conda-forge python=3.8`"),
        ([], "3.12", {}, " -m uv python install 3.12`"),
    ],
)
def test_a_miss_names_the_command_for_the_users_tool(machine, tmp_path, monkeypatch, tools, request_, hints, command):
    for tool in tools:
        (tmp_path / tool).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotRun) as caught:
        choose_interpreter(request_, **hints)
    assert command in caught.value.hint


def test_each_manager_is_found_and_shims_are_not(tmp_path, monkeypatch):
    expected = {
        install(tmp_path / ".pyenv/versions/3.9.1", "3.9.1"): "pyenv",
        install(tmp_path / ".local/share/uv/python/cpython-3.12.2-linux-x86_64-gnu", "3.12.2"): "uv",
        install(tmp_path / "miniforge3/envs/science", "3.10.3"): "conda",
        install(tmp_path / "toolcache/Python/3.13.5/x64", "3.13.5"): "runner",
        install(tmp_path / "elsewhere", "3.8.4"): "system",
    }
    shim = tmp_path / ".pyenv/shims/python3.9"
    shim.parent.mkdir()
    shim.touch(0o755)
    for name in ("PYENV_ROOT", "XDG_DATA_HOME", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RUNNER_TOOL_CACHE", str(tmp_path / "toolcache"))
    monkeypatch.setenv("PATH", f"{shim.parent}:{tmp_path}/elsewhere/bin:{tmp_path}/.pyenv/versions/3.9.1/bin")
    found = [(each.path, each.origin) for each in list_interpreters() if each.path.is_relative_to(tmp_path)]
    assert sorted(found) == sorted(expected.items())


def test_an_interpreter_behind_two_links_is_recorded_as_itself(tmp_path):
    (tmp_path / "second").symlink_to(REAL)
    (tmp_path / "first").symlink_to("second")
    assert choose_interpreter(str(tmp_path / "first")).path == REAL


@pytest.mark.parametrize("how", ["--symlinks", "--copies"])
def test_a_virtual_environment_stands_for_its_base(tmp_path, how):
    subprocess.run([REAL, "-m", "venv", "--without-pip", how, tmp_path], check=True)
    for request in (tmp_path, tmp_path / "bin/python"):
        assert os.path.samefile(choose_interpreter(str(request)).path, REAL)


def test_another_program_is_no_python():
    with pytest.raises(CannotRun, match="does not run as a Python"):
        choose_interpreter("/bin/true")
