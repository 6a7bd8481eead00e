"""A sandbox made of Linux namespaces, by bubblewrap.

The kernel caps each writable place and the number of processes. The totals, and memory, are watched from outside.
A seccomp filter limits the system calls.
"""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from exhibit_format.errors import CannotRun
from verifier.sandbox import account, mounts, seccomp
from verifier.sandbox.base import HOSTNAME, LOCALE, PATH, USER_ID, Exit, HostView, Places, RootedInstance, System
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.emulation import emulated_platform, no_emulator
from verifier.sandbox.host import host_platform
from verifier.sandbox.piped import PIPES, PipedProcess
from verifier.sandbox.process_driver import ProcessDriver
from verifier.sandbox.qemu import Qemu, find_qemu
from verifier.sandbox.usage import exceeded_ceiling

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", str(USER_ID), "--gid", str(USER_ID), "--hostname", HOSTNAME),
    *("--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1", "--chdir", "/"),
)
_PROBE_SECONDS = 30
_INODE_BYTES = 1024  # what an empty file costs the kernel
_KERNEL_FOR_EMULATION = (6, 7)
_EMULATOR = "emulator"  # its key among the paths that the sandbox's account has to reach

_INSTALL = "install bubblewrap, for example with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`"
_REMEDIES = {
    r"uid map|RTM_NEWADDR|RTM_NEWLINK": (
        "AppArmor probably restricts user namespaces, as on Ubuntu 24.04: an administrator can install "
        "apparmor-profiles, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to /etc/apparmor.d/, "
        "and run `apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
    ),
    r"mount.*proc": (
        "this is probably a container that masks parts of /proc: an administrator can start it with "
        "`--security-opt systempaths=unconfined`, or run exf outside it"
    ),
    r"root cannot": "root has too few rights here to drop them safely: run exf as an ordinary user",
    r"namespace": (
        "namespaces are switched off: an administrator can raise the sysctl user.max_user_namespaces (on Debian, also "
        "set kernel.unprivileged_userns_clone=1), or, if this is a container, start it with `--privileged`"
    ),
}


class Bubblewrap:
    """The sandbox that starts each job with the `bwrap` program."""

    name = "bwrap"

    def __init__(self, ceilings: Ceilings) -> None:
        """Raises CannotRun("no-sandbox") unless `bwrap`, with a real job's flags, starts on this machine."""
        self.ceilings = ceilings
        self.platform = host_platform()
        self._driver = ProcessDriver()
        self._program = _find_program()
        self._version = _version_of(self._program)
        self._emulators: dict[str, Qemu] = {}
        failure = self._probe()
        if failure:
            raise _cannot_start(failure)

    @property
    def description(self) -> str:
        return f"bubblewrap {'.'.join(map(str, self._version))}"

    def require_platform(self, platform: str) -> None:
        if platform != self.platform:
            self._emulator_for(platform)

    @contextmanager
    def open(self, system: System) -> Iterator["BubblewrapInstance"]:
        self._driver.refuse_if_stopped()
        emulated = emulated_platform(self, system)
        qemu = self._emulator_for(emulated) if emulated else None
        on_host_programs = system.toolchain and not emulated  # our compiler and libraries suit no other processor
        shown = mounts.shown_folders(system, on_other_root=on_host_programs)
        variables = {"PATH": PATH, "LANG": LOCALE}
        if on_host_programs:
            variables |= mounts.library_variables(system)
        if system.view:
            shown |= system.view.shown
        yield BubblewrapInstance(self, shown, mounts.with_layer_variables(variables, system), system.view, qemu)

    def stop(self) -> None:
        self._driver.stop()

    def run(
        self,
        instance: "BubblewrapInstance",
        argv: Sequence[str],
        stdin: Iterable[bytes],
        stdout: Callable[[bytes], None],
        seconds: float,
    ) -> Exit:
        return self._driver.run(self._started(instance, argv), stdin, stdout, seconds)

    def _emulator_for(self, platform: str) -> Qemu:
        """Return the emulator for a platform, or raise CannotRun unless a sandbox starts with it."""
        if platform in self._emulators:
            return self._emulators[platform]
        qemu = find_qemu(platform)
        failure = self._probe(qemu)
        if not failure:
            self._emulators[platform] = qemu
            return qemu
        kernel = os.uname().release
        if _version_numbers(kernel) < _KERNEL_FOR_EMULATION:
            cause = f"bubblewrap needs Linux 6.7 or later for that, and this is {kernel}"
        else:
            cause = f"no user namespace with a binfmt_misc of its own can be made: {failure}"
        raise no_emulator(platform, cause, "use --sandbox docker")

    def _probe(self, qemu: Qemu | None = None) -> str | None:
        """Start an empty sandbox, and return what went wrong, if anything did."""
        instance = BubblewrapInstance(self, {}, {"PATH": PATH, "LANG": LOCALE}, qemu=qemu)
        ended = instance.run([os.path.realpath("/bin/sh"), "-c", ""], (), lambda _: None, _PROBE_SECONDS)
        if ended.status == 0:
            return None
        lines = ended.stderr.decode(errors="replace").strip().splitlines()
        return lines[0].removeprefix("bwrap: ") if lines else f"exit status {ended.status}"

    def _options(self, shown: Mapping[str, Path], instance: "BubblewrapInstance") -> Iterator[str]:
        setuid = os.stat(self._program).st_mode & stat.S_ISUID  # such a bwrap refuses both of the newer options
        yield from _ISOLATION
        if instance.view and instance.view.network:
            yield "--share-net"
        if self._version >= (0, 8) and not setuid:
            yield "--disable-userns"
        for name, value in instance.variables.items():
            yield from ("--setenv", name, value)
        sized = self._version >= (0, 7) and not setuid
        yield from mounts.mount_options(shown, self.ceilings.disk_mb << 20 if sized else None, instance.view)

    @contextmanager
    def _started(self, instance: "BubblewrapInstance", argv: Sequence[str]) -> Iterator[PipedProcess]:
        """Start bwrap, and let its first process run once that has its limits.

        bwrap names that process on the `info` pipe, and holds it back until we close the `gate` pipe.
        """
        with ExitStack() as cleanup:
            info, their_info = cleanup.enter_context(_pipe())
            their_gate, gate = cleanup.enter_context(_pipe())
            descriptors = {"--info-fd": their_info.fileno(), "--block-fd": their_gate.fileno()}
            if call_filter := seccomp.filter_for(self.platform):
                descriptors["--seccomp"] = cleanup.enter_context(_memory_file(call_filter)).fileno()
            theirs = tuple(descriptors.values())
            needed = dict(instance.shown)
            if instance.qemu:
                needed[_EMULATOR] = instance.qemu.path

            def start(reachable: Mapping[str, Path]) -> subprocess.Popen[bytes]:
                shown = {place: reachable[place] for place in instance.shown}
                launcher = instance.qemu.launcher(reachable[_EMULATOR]) if instance.qemu else []
                command = [*launcher, self._program, *self._options(shown, instance)]
                for option, descriptor in descriptors.items():
                    command += [option, str(descriptor)]
                command += ["--", *argv]
                return subprocess.Popen(command, pass_fds=theirs, cwd="/", env={}, **PIPES, **account.identity())

            try:
                child = cleanup.enter_context(account.start_with_access(needed, start))
            except OSError as error:
                raise _cannot_start(error.strerror or str(error)) from None
            their_info.close()
            first = cleanup.enter_context(_FirstProcess(child, self.ceilings, mounts.writable(instance.view)).closing())
            process = cleanup.enter_context(PipedProcess(child, first.kill, first.exceeded).ended_afterwards())
            first.confine(info.read())
            gate.close()
            yield process


@dataclass(frozen=True)
class BubblewrapInstance(RootedInstance):
    """The mounts and variables with which `bwrap` is to start one job."""

    sandbox: Bubblewrap
    shown: Mapping[str, Path]
    variables: dict[str, str]
    view: HostView | None = None
    qemu: Qemu | None = None

    @property
    def places(self) -> Places:
        return self.view.places if self.view else Places()

    def run(self, argv: Sequence[str], stdin: Iterable[bytes], stdout: Callable[[bytes], None], seconds: float) -> Exit:
        return self.sandbox.run(self, argv, stdin, stdout, seconds)


class _FirstProcess:
    """Process 1 of a sandbox, seen from outside. When it dies the kernel ends all the others, and then bwrap exits."""

    def __init__(self, bwrap: subprocess.Popen[bytes], ceilings: Ceilings, writable: Sequence[str]) -> None:
        self._bwrap = bwrap
        self._writable = writable
        self._ceilings = ceilings
        self._pid: int | None = None
        self._places: dict[str, int] = {}

    @contextmanager
    def closing(self) -> Iterator["_FirstProcess"]:
        try:
            yield self
        finally:
            for handle in self._places.values():
                os.close(handle)

    def confine(self, info: bytes) -> None:
        """Set the resource limits of the process that bwrap's `info` names."""
        if not info:
            return  # bwrap failed, and says why on its standard error
        self._pid = pid = int(json.loads(info)["child-pid"])
        limits = {"core": 0, "fsize": self._ceilings.disk_mb << 20}
        # Before Linux 5.14, this limit also counted the same user's processes outside the sandbox.
        if _version_numbers(os.uname().release) >= (5, 14):
            limits["nproc"] = self._ceilings.processes + 1  # one more, so that the watcher can name the cause
        with suppress(ProcessLookupError):
            account.set_limits(pid, limits)
        with suppress(OSError):  # should the whole machine run short, the sandbox goes first
            Path(f"/proc/{pid}/oom_score_adj").write_text("1000")

    def kill(self) -> None:
        if self._pid is None:
            self._bwrap.kill()
        elif self._bwrap.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)

    def exceeded(self) -> str | None:
        if self._pid is not None and self._bwrap.poll() is None:
            self._find_places()
            ceiling = exceeded_ceiling(self._pid, self._ceilings)
            if ceiling:
                return ceiling
        used = sum(_bytes_used(os.fstatvfs(handle)) for handle in self._places.values())
        return "disk" if used >= self._ceilings.disk_mb << 20 else None

    def _find_places(self) -> None:
        """Open the writable places. Held open, they can be measured even after the sandbox has ended."""
        if len(self._places) == len(self._writable):
            return
        with suppress(OSError):
            if os.path.samefile(f"/proc/{self._pid}/root", "/"):
                return  # bwrap is still setting up
            for place in set(self._writable) - self._places.keys():
                self._places[place] = os.open(f"/proc/{self._pid}/root{place}", os.O_PATH | os.O_NOFOLLOW)


@contextmanager
def _pipe() -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Give the reading and the writing end of a new pipe."""
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as reading, open(writer, "wb", buffering=0) as writing:
        yield reading, writing


@contextmanager
def _memory_file(data: bytes) -> Iterator[BinaryIO]:
    """Give a file without a name, from which `data` can be read."""
    with open(os.memfd_create("exf"), "r+b") as file:
        file.write(data)
        file.seek(0)
        yield file


def _bytes_used(usage: os.statvfs_result) -> int:
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize + (usage.f_files - usage.f_ffree) * _INODE_BYTES


def _find_program() -> str:
    program = shutil.which("bwrap")
    if not program:
        raise CannotRun("no-sandbox", "bubblewrap is not installed", _INSTALL)
    return os.path.realpath(program)


def _version_of(program: str) -> tuple[int, ...]:
    try:
        answer = subprocess.run([program, "--version"], capture_output=True, env={}, timeout=_PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _cannot_start(str(error)) from None
    return _version_numbers(answer.stdout.decode(errors="replace"))


def _version_numbers(text: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def _cannot_start(cause: str) -> CannotRun:
    remedy = next((remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, cause)), None)
    return CannotRun("no-sandbox", f"bubblewrap cannot start a sandbox: {cause}", remedy)
