"""A real Windows Python under Wine, and a way from it to the tests' Docker engine."""

import os
import shutil
import signal
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.helpers.boxes import eventually
from tests.helpers.cli import ROOT, Done

PYTHON_FOLDER = os.environ.get("EXF_TEST_WINDOWS_PYTHON")  # `scripts/install-windows-python FOLDER` makes one
_SEARCHED = f"/usr/lib/wine:{os.environ['PATH']}"  # Debian's wine64 puts nothing on PATH
WINE = shutil.which("wine64", path=_SEARCHED) or shutil.which("wine")
_SERVER = shutil.which("wineserver", path=_SEARCHED)


def on_drive(path):
    """Return a path of this machine as Wine shows it."""
    return "Z:" + str(path).replace("/", "\\")


class WineCrashed(Exception):
    """Wine's server has died, which leaves every program under it waiting for good."""


def on_windows(steps, new_folder):
    """Call `steps` with a freshly booted Windows. If Wine's own server dies, and only then, try again."""
    for attempts_left in reversed(range(3)):
        try:
            with Windows(new_folder()).booted() as windows:
                steps(windows)
            return
        except WineCrashed:
            if not attempts_left:
                raise


class Windows:
    """Runs Python and exf as a Windows user with no EXF_HOME. `variables` are added to their environment."""

    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / "prefix"
        self.variables = {
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # or Wine offers to download them
            "WINEPATH": on_drive(Path(PYTHON_FOLDER, "Library", "bin")),
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "PYTHONPATH": on_drive(ROOT),
            "EXF_DEBUG": "1",
        }

    @contextmanager
    def booted(self):
        """Start Wine's services apart from any test, whose pipes they would otherwise hold open."""
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.prefix.mkdir(exist_ok=True)
        with subprocess.Popen([_SERVER, "--foreground", "--persistent=600"], env=self.variables) as self._server:
            try:
                assert eventually(self._server_listens)  # or the first program would start a server of its own
                with subprocess.Popen([WINE, "wineboot"], env=self.variables, **quiet) as booting:
                    self._wait_for(booting)
                assert booting.returncode == 0
                yield self
            finally:
                self._end_processes()

    def _server_listens(self):
        with suppress(OSError):
            return any("socket:" in os.readlink(each) for each in Path(f"/proc/{self._server.pid}/fd").iterdir())

    def _wait_for(self, program):
        """Return a program's output. If it cannot finish, everything is ended, since any process may hold its pipes."""
        for _ in range(900):
            with suppress(subprocess.TimeoutExpired):
                output = program.communicate(timeout=1)
                if self._server.poll() is None:
                    return output
            if self._server.poll() is not None:
                self._end_processes()
                raise WineCrashed(f"its status is {self._server.returncode}")
        self._end_processes()
        raise TimeoutError(program.args)

    def _end_processes(self):
        """End the processes of this prefix, and no others."""
        own_variable = os.fsencode(f"WINEPREFIX={self.prefix}")
        for pid in filter(str.isdecimal, os.listdir("/proc")):
            with suppress(OSError):
                if own_variable in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                    os.kill(int(pid), signal.SIGKILL)

    def argv(self, *args):
        return [WINE, f"{PYTHON_FOLDER}/python.exe", *(on_drive(a) if isinstance(a, Path) else a for a in args)]

    def python(self, *args, **variables):
        env = self.variables | variables
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(self.argv(*args), env=env, **pipes) as program:
            stdout, stderr = self._wait_for(program)
        return Done(program.returncode, stdout.decode(), stderr.decode(errors="replace"))

    def __call__(self, *args, **variables):
        done = self.python("-m", "verifier", *args, **variables)
        assert done.code != 70, done.stderr
        return done

    @contextmanager
    def engine_at_pipe(self, unix_socket):
        """Offer an engine at the pipe where Docker Desktop listens, which the SDK tries by default."""
        with _at_loopback_port(unix_socket) as port:
            argv = self.argv(Path(__file__).with_name("pipe_to_port.py"), r"\\.\pipe\docker_engine", str(port))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            with subprocess.Popen(argv, env=self.variables, **pipes) as relay:
                try:
                    assert relay.stdout.readline().strip() == b"listening"
                    yield
                finally:
                    relay.kill()


@contextmanager
def _at_loopback_port(unix_socket):
    """Forward a free loopback port to the socket, which no program under Wine can open, and yield the port."""

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as engine:
                engine.connect(unix_socket)
                threading.Thread(target=_copy, args=(self.request, engine), daemon=True).start()
                _copy(engine, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
