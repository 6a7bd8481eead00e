"""On PYTHONPATH, this takes from a Linux Python what one on macOS lacks. It adds nothing that macOS has."""

import importlib
import os
import resource
import select
import sys
import sysconfig

import psutil  # ahead of the change, since it picks its compiled half by the platform's name

for name in ("O_TMPFILE", "O_PATH", "memfd_create", "sched_getaffinity", "pidfd_open", "pipe2", "posix_fallocate"):
    delattr(os, name)
del resource.prlimit, select.epoll

# Under the other name, these would look for parts of Python that only a Mac has.
sysconfig.get_config_vars()
importlib.import_module("urllib.request")
sys.platform = "darwin"


def refuse_linux(event, arguments):
    """Hide /proc from all but psutil, which has other means on macOS, and hide Linux's own functions of libc."""
    if event == "ctypes.dlsym" and arguments[1] in ("prctl", "unshare"):
        raise AttributeError(f"dlsym: symbol not found: {arguments[1]}")
    reads_proc = event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith("/proc")
    if reads_proc and not sys._getframe(1).f_code.co_filename.startswith(psutil.__path__[0]):
        raise FileNotFoundError(2, "No such file or directory", arguments[0])


sys.addaudithook(refuse_linux)
