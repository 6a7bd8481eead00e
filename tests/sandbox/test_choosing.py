"""A sandbox that cannot work is named with its cause and remedy, and never silently replaced by none."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from exhibit_format.errors import CannotRun, UsageError
from tests.helpers.boxes import run_python
from tests.helpers.docker import needs_docker
from verifier.sandbox.choose import choose_sandbox, survey_sandboxes


@pytest.fixture
def public_folder():
    """pytest's own folders are closed to the account that root's boxes run as."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def stub_bwrap(public_folder, monkeypatch):
    """The real bwrap, except when its arguments match one of these shell patterns."""
    real = shutil.which("bwrap")
    monkeypatch.setenv("PATH", f"{public_folder}:{os.environ['PATH']}")

    def install(cases):
        branches = "".join(f"{pattern}) {action} ;;\n" for pattern, action in cases.items())
        (public_folder / "bwrap").write_text(f'#!/bin/sh\ncase "$*" in\n{branches}*) exec {real} "$@" ;;\nesac\n')
        (public_folder / "bwrap").chmod(0o755)

    return install


@pytest.fixture
def no_docker(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")


def failing(message):
    return f"echo {shlex.quote('bwrap: ' + message)} >&2; exit 1"


@pytest.mark.parametrize(
    ("pattern", "cause", "remedy"),
    [
        ("*--unshare*", "setting up uid map: Permission denied", "/etc/apparmor.d/bwrap-userns-restrict"),
        ("*--unshare*", "loopback: Failed RTM_NEWADDR: Operation not permitted", "bwrap-userns-restrict"),
        ("*--proc*", "Can't mount proc on /newroot/proc: Operation not permitted", "systempaths=unconfined"),
        ("*--unshare*", "No permissions to create new namespace", "max_user_namespaces"),
    ],
    ids=["apparmor-uid-map", "apparmor-loopback", "container-proc", "no-namespaces"],
)
def test_a_refused_bubblewrap_is_explained(stub_bwrap, no_docker, pattern, cause, remedy):
    stub_bwrap({pattern: failing(cause)})
    with pytest.raises(CannotRun, match="no-sandbox") as caught:
        choose_sandbox("auto")
    assert cause in caught.value.message and "no Docker engine answers" in caught.value.message
    assert all(words in caught.value.hint for words in (remedy, "administrator", "start Docker", "--sandbox none"))


@needs_docker
def test_auto_falls_back_to_docker_but_a_named_sandbox_does_not(stub_bwrap):
    assert choose_sandbox("auto").name == "bwrap"
    stub_bwrap({"*--proc*": failing("Can't mount proc on /newroot/proc: Operation not permitted")})
    assert choose_sandbox("auto").name == "docker"
    with pytest.raises(CannotRun, match="mount proc"):
        choose_sandbox("bwrap")


def test_the_survey_says_what_to_install(no_docker, tmp_path, monkeypatch):
    assert [(status.name, status.usable) for status in survey_sandboxes()] == [("bwrap", True), ("docker", False)]
    monkeypatch.setenv("PATH", str(tmp_path))
    status = survey_sandboxes()[0]
    assert (status.usable, status.detail) == (False, "bubblewrap is not installed")
    assert "apt install bubblewrap" in status.remedy


def test_an_old_bubblewrap_still_has_a_disk_ceiling(stub_bwrap, system, small_ceilings):
    stub_bwrap({"--version": "echo bubblewrap 0.6.1", "*--size*|*--disable-userns*": failing("Unknown option")})
    code = """
        import time
        for number in range(64):
            open(f"/tmp/{number}", "wb").write(b"x" * (1 << 20))
        time.sleep(600)
    """
    assert run_python(choose_sandbox("bwrap"), system, code)[0].stopped == "disk"


@pytest.mark.parametrize("name", ["bwrap", "none"])
def test_an_image_needs_docker(name):
    with pytest.raises(UsageError, match="needs Docker"):
        choose_sandbox(name, image="anything")


@pytest.mark.skipif(os.geteuid() != 0, reason="all the other tests have just run as an ordinary user")
def test_bubblewrap_works_for_an_ordinary_user(system, public_folder, small_ceilings):
    exf = """if True:
        import ctypes, os, pathlib, sys
        from verifier.sandbox import base, bubblewrap, choose
        os.setgroups([]), os.setgid(4321), os.setuid(4321)
        ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)  # dumpable again, like any user's process
        sandbox = choose.choose_sandbox("bwrap")
        system = base.System("", pathlib.Path(sys.argv[1]), sys.argv[2], None)
        for job in sys.argv[3:]:
            with sandbox.open(system) as box:
                python = box.program_argv(system.supervisor_python)
                print(box.run([*python, "-c", "import time;" + job], (), print, 120).stopped)
    """
    root = shutil.copytree(system.root, public_folder / "root", symlinks=True)
    jobs = [
        "import os, resource; os.write(1, b'%d' % resource.getrlimit(resource.RLIMIT_NPROC)[1])",
        "kept = b'x' * (200 << 20); time.sleep(600)",
        "[open(place + '/big', 'wb').write(b'x' * (9 << 20)) for place in ('/tmp', '/work')]; time.sleep(600)",
    ]
    done = subprocess.run(
        [sys.executable, "-c", exf, root, system.supervisor_python, *jobs], capture_output=True, text=True
    )
    assert done.stdout.split() == ["b'25'", "None", "memory", "disk"], done.stderr
