"""Report what a run asks for that a browser does not have, so that the page can say why the tests cannot run there."""

import _thread
import errno
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Collection
from typing import Any

_PROCESS_EVENTS = frozenset({"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.posix_spawn"})
_SOCKET_EVENTS = frozenset(
    {"socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo", "socket.gethostbyname"}
)


def watch(send: Callable[..., None], native_modules: Collection[str]) -> None:
    """Send the event `need` whenever the run asks for a thread, a process, a socket or one of the native modules."""

    def report(need: str, name: str = "") -> None:
        send("need", id=need, note=name)

    def audit(event: str, arguments: object) -> None:
        # These are refused here, since Pyodide would imitate some of them, and end the interpreter at others.
        if event in _PROCESS_EVENTS:
            report("processes")
            raise OSError(errno.ENOTSUP, "a browser has no processes")
        if event in _SOCKET_EVENTS:
            report("sockets")
            raise OSError(errno.ENOTSUP, "a browser has no sockets")

    def report_calls(owner: object, name: str, need: str) -> None:
        original = getattr(owner, name)

        def reporting(*arguments: Any, **named: Any) -> Any:
            report(need)
            return original(*arguments, **named)

        setattr(owner, name, reporting)

    class NativeModuleFinder:
        """The last finder of an import, which is asked only for a module that no other has found."""

        @staticmethod
        def find_spec(name: str, path: object = None, target: object = None) -> None:
            if name in native_modules or name.rpartition(".")[2] in native_modules:
                report("native", name)
            elif name == "_multiprocessing":
                report("processes")

    sys.addaudithook(audit)
    sys.meta_path.append(NativeModuleFinder)
    # These fail before they raise an audit event.
    report_calls(threading.Thread, "start", "threads")
    report_calls(_thread, "start_new_thread", "threads")
    report_calls(subprocess.Popen, "__init__", "processes")
    report_calls(os, "fork", "processes")
    report_calls(socket, "socketpair", "sockets")
