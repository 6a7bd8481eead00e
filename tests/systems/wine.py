"""A real Windows Python under Wine, and a way from it to the tests' Docker engine."""

import os
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.helpers.cli import ROOT, Done

PYTHON_FOLDER = os.environ.get("EXF_TEST_WINDOWS_PYTHON")  # `scripts/install-windows-python FOLDER` makes one
_SEARCHED = f"/usr/lib/wine:{os.environ['PATH']}"  # Debian's wine64 puts nothing on PATH
WINE = shutil.which("wine64", path=_SEARCHED) or shutil.which("wine")
_SERVER = shutil.which("wineserver", path=_SEARCHED)


def on_drive(path):
    """Return a path of this machine as Wine shows it."""
    return "Z:" + str(path).replace("/", "\\")


class Windows:
    """Runs Python and exf as a Windows user with no EXF_HOME. `variables` are added to their environment."""

    def __init__(self, folder):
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
        subprocess.run([_SERVER, "--persistent=600"], env=self.variables, **quiet)
        try:
            subprocess.run([WINE, "wineboot"], env=self.variables, check=True, timeout=300, **quiet)
            yield self
        finally:
            subprocess.run([_SERVER, "--kill"], env=self.variables, **quiet)  # only that of this prefix

    def argv(self, *args):
        return [WINE, f"{PYTHON_FOLDER}/python.exe", *(on_drive(a) if isinstance(a, Path) else a for a in args)]

    def python(self, *args, **variables):
        env = self.variables | variables
        done = subprocess.run(self.argv(*args), env=env, input=b"", capture_output=True, timeout=900)
        return Done(done.returncode, done.stdout.decode(), done.stderr.decode(errors="replace"))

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
                assert relay.stdout.readline().strip() == b"listening"
                yield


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
