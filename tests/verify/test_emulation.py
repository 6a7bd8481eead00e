"""Exhibits from another processor: a real one for 64-bit ARM, and what exf concludes from emulated runs."""

import os
import shutil
import sys
from dataclasses import replace as changed
from types import SimpleNamespace
from unittest import mock

import msgspec
import pytest
from docker import APIClient
from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.records import Phase
from tests.helpers import arm64
from tests.helpers.arm64 import ARM64
from tests.helpers.boxes import left_behind, new_token, output_of, run_python
from tests.helpers.cli import BUGGY, FIXED, User, call
from tests.helpers.docker import needs_docker
from tests.helpers.exhibits import (
    BUGGY_FILES,
    FIXED_FILES,
    PASSED,
    TEST,
    key,
    members_of,
    passing,
    resign,
    run_of,
    write_members,
)
from tests.helpers.repos import make_repo
from tests.helpers.trials import ending_of
from verifier.ecosystems.python.install.layers import prepare_root
from verifier.sandbox.base import Places, System
from verifier.sandbox.choose import choose_sandbox
from verifier.sandbox.emulation import PROCESSORS
from verifier.sandbox.images import list_images, remove_images
from verifier.support.progress import SILENT

UNITTEST = """\
import unittest
from shop import stock


class Stock(unittest.TestCase):
    def test_it(self):
        self.assertEqual(stock({}, "x"), 0)
"""

# Prints what a job may do.
SURVEY = """
    import os, socket, sys
    status = dict(line.split(":\\t", 1) for line in open("/proc/self/status").read().splitlines())
    places = ["/", "/opt/python", "/usr", "/dev", "/sys", "/work", "/tmp"]
    print([
        os.getpid(), os.getuid(), sorted(os.environ), sorted(os.listdir("/sys")), socket.if_nameindex(),
        [status[name] for name in ("CapEff", "CapPrm", "CapBnd", "NoNewPrivs")],
        [place for place in places if os.access(place, os.W_OK)],
        os.listdir("/proc/sys/fs/binfmt_misc"), open("/proc/sys/user/max_user_namespaces").read(),
        [line for line in open("/proc/self/limits") if line.startswith(("Max processes", "Max file size"))],
    ])
"""


@pytest.fixture(scope="module")
def arm(tmp_path_factory, sandbox, cache):
    arm64.skip_unless_emulated(sandbox)
    runtime, blob = arm64.arm64_runtime(tmp_path_factory.mktemp("arm64"))
    return SimpleNamespace(runtime=runtime, blob=blob, system=prepare_root(runtime, blob, sandbox, cache, SILENT))


@pytest.fixture
def labelled_as_arm(lab, sandbox, cache, private_home, tmp_path):
    """Makes exhibits that exf takes for emulated. Their programs are this machine's, so they run at full speed."""
    arm64.skip_unless_emulated(sandbox)
    User(private_home, cache)
    foreign = replace(lab.environment, runtime=replace(lab.environment.runtime, platform=ARM64))
    return lambda **changes: lab.exhibit(tmp_path / "a.exf", environment=foreign, thin=True, **changes)


def test_a_real_arm64_exhibit_is_verified_and_isolated_as_any_other(
    arm, exf, sandbox, runtime, cache, tmp_path, monkeypatch
):
    """One test, since each process that needs the runtime has to fetch it."""
    make_repo(tmp_path / "shop", BUGGY, FIXED | {"tests/test_shop.py": UNITTEST})
    assert exf.pack(tmp_path / "shop", "--runner", "unittest", "--claim", "No stock").code == 0
    exhibit = tmp_path / "shop.exf"
    _swap_runtime(exhibit, arm)
    done = exf("verify", exhibit, "--any-signer", "--sandbox", "bwrap", "--json")
    assert done.result == (0, "ok", None), done
    assert (done.data["verdict"], done.data["emulated"]) == ("VERIFIED", ARM64)

    for name, most in {"MEMORY_MB": 96, "DISK_MB": 16, "PROCESSES": 24}.items():
        monkeypatch.setenv(f"EXF_MAX_{name}", str(most))
    small = choose_sandbox("bwrap")
    native = prepare_root(runtime.runtime, runtime.blob, sandbox, cache, SILENT)
    assert output_of(small, arm.system, SURVEY) == output_of(small, native, SURVEY)
    # The supervisor closes its descriptors to the job in this way. A build gets no programs of this machine's.
    code = """
        import ctypes, os
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
        if os.fork() == 0:
            print(os.uname().machine, os.access("/proc/1/fd", os.R_OK), os.path.exists("/usr/bin/env"))
        else:
            os.wait()
    """
    assert output_of(small, changed(arm.system, toolchain=True), code) == "aarch64 False False"
    token = new_token()
    assert (
        run_python(small, arm.system, "import time; a = b'x' * (200 << 20); time.sleep(600)", token)[0].stopped
        == "memory"
    )
    assert not left_behind("bwrap", token)


def _swap_runtime(exhibit, arm):
    """Put the runtime for ARM in the place of the packed one, and sign the exhibit again."""
    envelope, blobs, _ = members_of(exhibit)

    def edit(statement):
        predicate = statement["predicate"]
        old = predicate["environment"]["runtime"]["pack"]
        del blobs[old]
        listed = [blob for blob in predicate["blobs"] if blob["sha256"] != old] + [msgspec.to_builtins(arm.blob.blob)]
        predicate["blobs"] = sorted(listed, key=lambda blob: blob["sha256"])
        predicate["environment"]["runtime"] = msgspec.to_builtins(arm.runtime)
        predicate["author"] = key("author").public_key.openssh

    resign(exhibit, key("author"), edit)
    envelope, _, _ = members_of(exhibit)
    write_members(exhibit, envelope, blobs | {arm.runtime.pack: arm.blob.path.read_bytes()}, {})


def test_every_view_of_a_witness_says_that_it_emulated(labelled_as_arm, sandbox, tmp_path):
    exhibit = labelled_as_arm()
    witnessed = call("witness", exhibit, "--any-signer")
    assert witnessed.code == 0, witnessed
    assert witnessed.stdout.startswith("VERIFIED by emulation")
    assert f"under bwrap, emulating {ARM64}" in witnessed.stdout

    [witness] = call("verify", exhibit, "--any-signer", "--no-replay", "--json").data["witnesses"]
    assert (witness["outcome"], witness["emulated"], witness["platform"]) == ("reproduced", ARM64, sandbox.platform)
    assert ", by emulation" in call("verify", exhibit, "--any-signer", "--no-replay").stdout
    assert call("show", exhibit, "--html", "-o", tmp_path / "case.html").code == 0
    assert "reproduced it by sealed replay, by emulation" in (tmp_path / "case.html").read_text()


def test_a_difference_under_emulation_is_no_dissent(labelled_as_arm):
    exhibit = labelled_as_arm(fixed=FIXED_FILES | {"calc.py": b"def add(a, b):\n    return 0\n"})
    done = call("witness", exhibit, "--any-signer", "--dissent", "--json")
    assert done.result == (5, "cannot-run", "emulation-inconclusive")
    assert (done.data["verdict"], done.data["attestation"]) == (None, None)
    assert TEST in done.data["message"]
    assert members_of(exhibit)[2] == {}


@pytest.mark.parametrize(
    ("expect", "ending"), [("timeout", {"ending": "timeout", "exit_status": -6}), ("crash", {"exit_status": -11})]
)
def test_an_emulator_proves_no_hang_and_no_crash(labelled_as_arm, lab, expect, ending):
    unfinished = passing(setup=PASSED, call=Phase(outcome="unfinished"), teardown=None)
    exhibit = labelled_as_arm(expect=expect, runs={"buggy": [run_of(unfinished, reported_status=None, **ending)]})
    report = lab.verify(exhibit)
    assert report.opened.contents.case.judgement.verdict == "VERIFIED"
    assert ending_of(report) == ("cannot-run", "emulation-inconclusive")
    assert report.error.message.startswith("the claim is that a test")


def test_an_emulated_test_gets_more_time(labelled_as_arm, lab):
    slow = FIXED_FILES | {"calc.py": b"import time\n\n\ndef add(a, b):\n    time.sleep(1.5)\n    return a + b\n"}
    exhibit = labelled_as_arm(fixed=slow, run=PytestRun(timeout_seconds=1))
    assert ending_of(lab.verify(exhibit)) == ("ok", None)


def test_a_patch_that_crashes_under_emulation_is_not_graded(labelled_as_arm, tmp_path):
    make_repo(tmp_path / "code", BUGGY_FILES | {"calc.py": "import os\n\n\ndef add(a, b):\n    os.abort()\n"})
    done = call("retest", labelled_as_arm(), "--any-signer", "--repo", tmp_path / "code", "--json")
    assert done.result == (5, "cannot-run", "emulation-inconclusive")
    assert (done.data["outcome"], done.data["emulated"]) == ("inconclusive", ARM64)


def test_what_keeps_a_sandbox_from_emulating_is_named(sandbox, tmp_path, monkeypatch):
    def refusal(name):
        with pytest.raises(CannotRun) as caught:
            choose_sandbox(name).require_platform(ARM64)
        assert caught.value.reason == "no-emulator"
        return f"{caught.value.message}: {caught.value.hint}"

    arm64.skip_unless_emulated(sandbox)
    assert "leave out --sandbox none" in refusal("none")
    with monkeypatch.context() as patch:
        # Before 6.7, the kernel refuses the mount.
        patch.setattr("verifier.sandbox.qemu._PREPARE", "echo mount: permission denied >&2; exit 32")
        assert "permission denied: use --sandbox docker" in refusal("bwrap")
        old_kernel = os.uname_result((*os.uname()[:2], "6.1.0", *os.uname()[3:]))
        patch.setattr(os, "uname", lambda: old_kernel)
        assert "Linux 6.7 or later for that, and this is 6.1.0" in refusal("bwrap")
    (tmp_path / "bwrap").symlink_to(shutil.which("bwrap"))
    (tmp_path / "qemu-aarch64").symlink_to(sys.executable)  # which is linked dynamically
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install qemu-user-static" in refusal("bwrap")
    checks = {check["name"]: check for check in call("doctor", "--json").data["checks"]}
    assert checks["emulation"]["state"] == "optional"
    assert "qemu-user-static" in checks["emulation"]["remedy"]


@needs_docker
def test_docker_is_asked_for_the_platform_and_may_lack_an_emulator(tmp_path):
    """The program is only a header that names no processor, so no engine can start it, whatever is registered there."""
    root = tmp_path / "root"
    for place in (*Places().writable, "/wheels", "/proc", "/dev"):
        (root / place[1:]).mkdir(parents=True)
    (root / "python").write_bytes(b"\x7fELF".ljust(64, b"\0"))
    (root / "python").chmod(0o755)
    docker = choose_sandbox("docker")
    [other] = PROCESSORS.keys() - {docker.platform}
    system = System(new_token(), root, "python", None, platform=other)
    with (
        mock.patch.object(APIClient, "post", autospec=True, side_effect=APIClient.post) as post,
        docker.open(system) as box,
    ):
        [importing] = post.call_args_list  # looked at here, since Docker 20.10 does not keep the platform
    try:
        with pytest.raises(CannotRun, match=r"no-emulator.*the Docker engine has no emulator"):
            run_python(docker, system, "")
    finally:
        remove_images([image for image in list_images() if image.id == box.image])
    assert importing.kwargs["params"]["platform"] == f"linux/{PROCESSORS[other].docker_name}"
