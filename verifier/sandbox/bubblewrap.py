"""Boxes made of Linux namespaces, by bubblewrap.

The kernel caps each writable place and the number of processes. The totals, and memory, are watched from outside.
"""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.sandbox import account, mounts
from verifier.sandbox.base import HOSTNAME, PATH, USER_ID, Exit, HostView, Places, System
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.host import host_platform
from verifier.sandbox.piped import PIPES, PipedProcess
from verifier.sandbox.process_driver import Runner
from verifier.sandbox.usage import exceeded_ceiling

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", str(USER_ID), "--gid", str(USER_ID), "--hostname", HOSTNAME),
    *("--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1", "--chdir", "/"),
)
_PROBE_SECONDS = 30
_INODE_BYTES = 1024  # what an empty file costs the kernel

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
    name = "bwrap"

    def __init__(self, ceilings: Ceilings) -> None:
        """Raises CannotRun("no-sandbox") unless a box, with the flags of a real one, starts on this machine."""
        self.ceilings = ceilings
        self.platform = host_platform()
        self._runner = Runner()
        self._program = _find_program()
        self._version = _version_of(self._program)
        self._probe()

    @property
    def description(self) -> str:
        return f"bubblewrap {'.'.join(map(str, self._version))}"

    @contextmanager
    def open(self, system: System) -> Iterator["BubblewrapInstance"]:
        self._runner.refuse_if_stopped()
        shown = mounts.shown_folders(system, on_other_root=system.toolchain)
        variables = {"PATH": PATH, **(mounts.library_variables(system) if system.toolchain else {})}
        shown |= system.view.shown if system.view else {}
        yield BubblewrapInstance(self, shown, variables, system.view)

    def stop(self) -> None:
        self._runner.stop()

    def run(
        self,
        box: "BubblewrapInstance",
        argv: Sequence[str],
        stdin: Iterable[bytes],
        stdout: Callable[[bytes], None],
        seconds: float,
    ) -> Exit:
        return self._runner.run(self._started(box, argv), stdin, stdout, seconds)

    def _probe(self) -> None:
        box = BubblewrapInstance(self, {}, {"PATH": PATH})
        outcome = box.run([os.path.realpath("/bin/sh"), "-c", ""], (), lambda _: None, _PROBE_SECONDS)
        if outcome.status != 0:
            lines = outcome.stderr.decode(errors="replace").strip().splitlines()
            raise _cannot_start(lines[0].removeprefix("bwrap: ") if lines else f"exit status {outcome.status}")

    def _options(self, shown: Mapping[str, Path], box: "BubblewrapInstance") -> Iterator[str]:
        setuid = os.stat(self._program).st_mode & stat.S_ISUID  # such a bwrap refuses both of the newer options
        yield from _ISOLATION
        if box.view and box.view.network:
            yield "--share-net"
        if self._version >= (0, 8) and not setuid:
            yield "--disable-userns"
        for name, value in box.variables.items():
            yield from ("--setenv", name, value)
        sized = self._version >= (0, 7) and not setuid
        yield from mounts.mount_options(shown, self.ceilings.disk_mb << 20 if sized else None, box.view)

    @contextmanager
    def _started(self, box: "BubblewrapInstance", argv: Sequence[str]) -> Iterator[PipedProcess]:
        """bwrap names the box's first process on one pipe, and holds it back until we close the other."""
        with ExitStack() as cleanup:
            info, their_info, their_gate, gate = (
                cleanup.enter_context(open(end, mode, buffering=0))
                for end, mode in zip((*os.pipe(), *os.pipe()), ("rb", "wb") * 2, strict=True)
            )
            theirs = (their_info.fileno(), their_gate.fileno())

            def start(shown: Mapping[str, Path]) -> subprocess.Popen[bytes]:
                handshake = ("--info-fd", str(theirs[0]), "--block-fd", str(theirs[1]))
                command = [self._program, *self._options(shown, box), *handshake, "--", *argv]
                return subprocess.Popen(command, pass_fds=theirs, cwd="/", env={}, **PIPES, **account.identity())

            try:
                child = cleanup.enter_context(account.within_reach(box.shown, start))
            except OSError as error:
                raise _cannot_start(error.strerror or str(error)) from None
            their_info.close()
            first = cleanup.enter_context(_FirstProcess(child, self.ceilings, mounts.writable(box.view)).closing())
            process = cleanup.enter_context(PipedProcess(child, first.kill, first.exceeded).ended_afterwards())
            first.confine(info.read())
            gate.close()
            yield process


@dataclass(frozen=True)
class BubblewrapInstance:
    sandbox: Bubblewrap
    shown: Mapping[str, Path]
    variables: dict[str, str]
    view: HostView | None = None

    @property
    def places(self) -> Places:
        return self.view.places if self.view else Places()

    def program_argv(self, program: str) -> list[str]:
        return [f"/{program}"]

    def launcher(self, program: str) -> None:
        return None

    def run(self, argv: Sequence[str], stdin: Iterable[bytes], stdout: Callable[[bytes], None], seconds: float) -> Exit:
        return self.sandbox.run(self, argv, stdin, stdout, seconds)


class _FirstProcess:
    """Process 1 of a box, seen from outside. When it dies the kernel ends all the others, and then bwrap exits."""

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
        if not info:
            return  # bwrap failed, and says why on its standard error
        self._pid = pid = int(json.loads(info)["child-pid"])
        limits = {"core": 0, "fsize": self._ceilings.disk_mb << 20}
        if _numbers(os.uname().release) >= (5, 14):  # until then this limit counted the user's processes outside too
            limits["nproc"] = self._ceilings.processes + 1  # one more, so that the watcher can name the cause
        with suppress(ProcessLookupError):
            account.set_limits(pid, limits)
        with suppress(OSError):  # should the whole machine run short, the box goes first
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
            if ceiling := exceeded_ceiling(self._pid, self._ceilings):
                return ceiling
        used = sum(_bytes_used(os.fstatvfs(handle)) for handle in self._places.values())
        return "disk" if used >= self._ceilings.disk_mb << 20 else None

    def _find_places(self) -> None:
        """Held open, they can be measured even after the box has ended."""
        if len(self._places) == len(self._writable):
            return
        with suppress(OSError):
            if os.path.samefile(f"/proc/{self._pid}/root", "/"):
                return  # bwrap is still setting up
            for place in set(self._writable) - self._places.keys():
                self._places[place] = os.open(f"/proc/{self._pid}/root{place}", os.O_PATH | os.O_NOFOLLOW)


def _bytes_used(usage: os.statvfs_result) -> int:
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize + (usage.f_files - usage.f_ffree) * _INODE_BYTES


def _find_program() -> str:
    if sys.platform != "linux":
        raise CannotRun("no-sandbox", "bubblewrap runs only on Linux")
    if not (program := shutil.which("bwrap")):
        raise CannotRun("no-sandbox", "bubblewrap is not installed", _INSTALL)
    return os.path.realpath(program)


def _version_of(program: str) -> tuple[int, ...]:
    try:
        answer = subprocess.run([program, "--version"], capture_output=True, env={}, timeout=_PROBE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _cannot_start(str(error)) from None
    return _numbers(answer.stdout.decode(errors="replace"))


def _numbers(text: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def _cannot_start(cause: str) -> CannotRun:
    remedy = next((remedy for sign, remedy in _REMEDIES.items() if re.search(sign, cause)), None)
    return CannotRun("no-sandbox", f"bubblewrap cannot start a sandbox: {cause}", remedy)
