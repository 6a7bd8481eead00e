"""What a job can and cannot reach, under bubblewrap and under Docker."""

import json
import os
import shutil
import socket
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from exhibit_format.errors import Rejected
from tests.helpers.boxes import new_token, output_of, processes_with, run_python
from verifier.sandbox import mounts
from verifier.sandbox.base import Places, System
from verifier.sandbox.host import resolve_within

toolchain_or_not = pytest.mark.parametrize("toolchain", [False, True], ids=["run", "build"])


@pytest.fixture
def open_home(monkeypatch):
    """Anyone may read and write it, so that only the sandbox can keep a job out."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        Path(folder, "marker").write_text("private")
        monkeypatch.setenv("HOME", folder)
        yield Path(folder)


@toolchain_or_not
def test_only_its_own_places_are_within_reach(isolating, system, open_home, toolchain):
    code = """
        import os, sys
        print(os.path.exists(sys.argv[1] + "/marker"))
        for place in sys.argv[1:]:
            try:
                open(place + "/new", "x").close()
                print(place)
            except OSError:
                pass
    """
    outside = [open_home, "/", "/wheels", "/opt/python", "/usr", "/etc", "/dev", "/home"]
    found = output_of(isolating, replace(system, toolchain=toolchain), code, *outside, *mounts.writable(None))
    assert found.split() == ["False", *mounts.writable(None)]
    assert os.listdir(open_home) == ["marker"]


@toolchain_or_not
def test_it_has_a_loopback_and_a_name_of_its_own(isolating, system, toolchain):
    """A server that binds the machine's own name is common in tests, and failed in Gentoo's network sandbox."""
    code = """
        import socket, sys
        print(socket.socket().connect_ex(("127.0.0.1", int(sys.argv[1]))) != 0)
        for name in (socket.gethostname(), "localhost"):
            server = socket.create_server((name, 0))
            socket.create_connection((name, server.getsockname()[1])).sendall(name.encode())
            print(server.accept()[0].recv(99).decode())
    """
    with socket.create_server(("127.0.0.1", 0)) as ours:
        found = output_of(isolating, replace(system, toolchain=toolchain), code, ours.getsockname()[1])
    assert found.split() == ["True", "sandbox", "localhost"]


def test_it_is_an_ordinary_user_with_nothing_of_ours(isolating, system, monkeypatch):
    monkeypatch.setenv("A_SECRET", "private")
    code = """
        import getpass, json, os, subprocess
        status = dict(line.split(":\\t", 1) for line in open("/proc/self/status").read().splitlines())
        ours, theirs = os.openpty()
        os.write(theirs, b"pty")
        with open("/work/script", "w") as file:
            file.write("#!/bin/sh\\nexit 5")
        os.chmod("/work/script", 0o755)
        print(json.dumps({
            "who": [os.getpid(), os.getsid(0), getpass.getuser(), os.path.expanduser("~")],
            "rights": [int(status["CapEff"], 16), int(status["CapPrm"], 16), int(status["NoNewPrivs"])],
            "variables": sorted(set(os.environ) - {"PWD", "LC_CTYPE", "HOME", "HOSTNAME"}),
            "works": [os.read(ours, 9).decode(), subprocess.call("/work/script")],
        }))
    """
    assert json.loads(output_of(isolating, system, code)) == {
        "who": [1, 1, "user", "/home/user"],
        "rights": [0, 0, 1],
        "variables": ["LANG", "PATH"],
        "works": ["pty", 5],
    }


def test_a_bubblewrap_job_is_never_the_hosts_root(sandbox, system):
    token, owners = new_token(), set()

    def look(_):
        owners.update(os.stat(f"/proc/{pid}").st_uid for pid in processes_with(token))
        raise InterruptedError

    with pytest.raises(InterruptedError):
        run_python(sandbox, system, "import time; print(); time.sleep(600)", token, stdout=look)
    assert owners == {os.geteuid() or 65534}


@pytest.mark.skipif(not shutil.which("cc", path=os.defpath), reason="no C compiler is installed")
def test_a_build_has_the_hosts_compiler_and_the_runtimes_headers(sandbox, system):
    code = """
        import ctypes, subprocess, sys, sysconfig
        command = ["cc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "-xc", "-", "-o", "/work/made.so"]
        subprocess.run(command, input=b"#include <Python.h>\\nint version() { return PY_VERSION_HEX; }", check=True)
        print(ctypes.CDLL("/work/made.so").version() == sys.hexversion, sys.prefix)
    """
    assert output_of(sandbox, replace(system, toolchain=True), code) == "True /opt/python"


def test_a_build_cannot_see_a_home_among_the_hosts_programs(sandbox, system, monkeypatch):
    monkeypatch.setenv("HOME", "/usr/share")
    assert os.listdir("/usr/share")
    assert output_of(sandbox, replace(system, toolchain=True), "import os; print(os.listdir('/usr/share'))") == "[]"


@pytest.mark.parametrize("linked", ["work", "home", "proc"])
def test_a_mount_point_may_not_be_a_link(isolating, tmp_path, linked):
    root = tmp_path / "root"
    for place in (*Places().writable, "/wheels", "/proc", "/dev"):
        (root / place[1:]).mkdir(parents=True)
    (root / linked).symlink_to((root / linked).rename(tmp_path / "outside"))
    with pytest.raises(Rejected, match="unsafe-path"):
        run_python(isolating, System(new_token(), root, "python", None), "")


@pytest.mark.parametrize("target", ["/etc", "../../../../../../etc", "etc/../etc"])
def test_links_in_a_runtime_lead_nowhere_outside_it(tmp_path, target):
    (tmp_path / "link").symlink_to(target)
    assert resolve_within(tmp_path, "/link/passwd") == tmp_path / "etc/passwd"


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "link").symlink_to("/link")
    with pytest.raises(Rejected, match="loop"):
        resolve_within(tmp_path, "link")
