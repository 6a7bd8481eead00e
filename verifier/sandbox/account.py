"""The account that a bubblewrap sandbox runs under: the caller's own, or nobody's when the caller is root.

Host root stays the owner of root's files and of /proc/sys inside any namespace, and no process limit binds it.
"""

import ctypes
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

_NOBODY = 65534
_PUBLIC_FOLDER = Path("/dev/shm")  # any folder will do that everyone can enter and bwrap does not need
_CLONE_NEWNS = 0x20000
_MS_BIND = 0x1000
_MS_REC = 0x4000
_MS_SLAVE = 0x80000

Start = Callable[[Mapping[str, Path]], subprocess.Popen[bytes]]


def identity() -> dict[str, Any]:
    """Return the arguments that make `Popen` use the sandbox's account."""
    return {"user": _NOBODY, "group": _NOBODY, "extra_groups": []} if is_host_root() else {}


@contextmanager
def start_with_access(folders: Mapping[str, Path], start: Start) -> Iterator[subprocess.Popen[bytes]]:
    """Call `start` with paths by which the sandbox's account can reach `folders`, though the cache is private."""
    if not is_host_root():
        yield start(folders)
        return
    # A mount namespace belongs to a thread. The child dies with that thread, which therefore lasts for the block.
    with ThreadPoolExecutor(1) as thread:
        yield thread.submit(_start_as_nobody, folders, start).result()


def _start_as_nobody(folders: Mapping[str, Path], start: Start) -> subprocess.Popen[bytes]:
    try:
        return start(_mount_in_public(folders))
    except PermissionError as error:
        raise PermissionError(error.errno, f"root cannot hand the job to another account: {error.strerror}") from None


def set_limits(pid: int, limits: Mapping[str, int]) -> None:
    """Lower resource limits, named like "nproc", of a process that was started with `identity`."""
    import resource  # Windows has none, and `--help` loads this module

    numbers = {name: getattr(resource, f"RLIMIT_{name.upper()}") for name in limits}
    hard_limits = {name: resource.getrlimit(number)[1] for name, number in numbers.items()}
    # A negative hard limit means that there is none.
    lowered = {name: most for name, most in limits.items() if not 0 <= hard_limits[name] <= most}
    try:
        for name, most in lowered.items():
            resource.prlimit(pid, numbers[name], (most, most))
    except PermissionError:  # root in a container lacks the capability, but the process's own account needs none
        program = shutil.which("prlimit", path=os.defpath)
        if program:
            options = [f"--{name}={most}" for name, most in lowered.items()]
            subprocess.run([program, f"--pid={pid}", *options], capture_output=True, cwd="/", env={}, **identity())


def is_host_root() -> bool:
    """Return whether we are the machine's own root, and not only the root of a user namespace."""
    if os.geteuid() != 0:
        return False
    try:
        return Path("/proc/self/uid_map").read_text().split()[:2] == ["0", "0"]
    except FileNotFoundError:
        return True


def _mount_in_public(folders: Mapping[str, Path]) -> dict[str, Path]:
    """Mount each folder in a public place that only the calling thread and its children can see."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mount.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_char_p]
    _check(libc.unshare(_CLONE_NEWNS))
    os.umask(0o022)  # now this thread's own
    _check(libc.mount(None, b"/", None, _MS_REC | _MS_SLAVE, None))
    public = {place: _PUBLIC_FOLDER / str(number) for number, place in enumerate(folders)}
    with ExitStack() as cleanup:
        handles = {}
        for place, source in folders.items():  # first, since the new mount may cover them
            handles[place] = os.open(source, os.O_PATH)
            cleanup.callback(os.close, handles[place])
        _check(libc.mount(b"tmpfs", bytes(_PUBLIC_FOLDER), b"tmpfs", 0, b"mode=755"))
        for place, target in public.items():
            source = Path(f"/proc/self/fd/{handles[place]}")
            if source.is_dir():
                target.mkdir()
            else:
                target.touch()
            _check(libc.mount(bytes(source), bytes(target), None, _MS_BIND, None))
    return public


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
