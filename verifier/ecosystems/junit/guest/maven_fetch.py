"""The driver with which an author finds out which files a project's build and tests need.

Maven runs in the sandbox, on an empty repository. Its one mirror is a server in this process, which passes each path to
the host over the job's terminal, as a line. The host answers with a line that has the file's size, or -1, and then
with its bytes.
"""

import hashlib
import json
import os
import sys
import threading
import tty
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest.builds import Build
    from verifier.ecosystems.junit.guest.maven import Maven
    from verifier.ecosystems.junit.guest.maven_build import compile_modules
    from verifier.ecosystems.junit.guest.maven_tests import surefire_command
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .builds import Build
    from .driver import Driver
    from .maven import Maven
    from .maven_build import compile_modules
    from .maven_tests import surefire_command

_CHECKSUM = ".sha1"


def main(driver: Driver) -> None:
    server = _Relay()
    outputs = Path(driver.request["outputs"])
    with (outputs / "driver.log").open("wb") as log:  # the terminal is now the relay's alone
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    threading.Thread(target=server.serve_forever, daemon=True).start()

    maven = Maven(driver, server.server_port)
    build = Build(driver)
    if build.run_authors_steps():
        compile_modules(build, maven, driver.request["modules"])
    ending = maven.ending()
    for module, files in driver.request["files_by_module"].items():
        built = [file for file in files if file not in build.faults and "" not in build.faults]
        if built:
            # Surefire fetches what it needs for a module only once it has found a test class there.
            no_test = maven.class_of(built[0]).replace(".", "/") + ".java#exfRunsNoTest"
            build.step(surefire_command(driver, maven, module, no_test, maven.folder / "reports"))
    (outputs / "skipped.json").write_text(json.dumps(ending.skipped_plugins if ending else []))
    build.hand_back(with_files=False)


class _Relay(ThreadingHTTPServer):
    """A Maven repository on the loopback, whose files come from the host."""

    def __init__(self) -> None:
        tty.setraw(sys.stdin.fileno())
        self._to_host = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        self._lock = threading.Lock()
        self._checksums: dict[str, bytes] = {}
        super().__init__(("127.0.0.1", 0), _Handler)

    def file(self, path: str) -> bytes | None:
        if path.endswith(_CHECKSUM):
            return self._checksums.get(path)
        with self._lock:
            self._to_host.write(path.encode() + b"\n")
            self._to_host.flush()
            size = int(sys.stdin.buffer.readline())
            if size < 0:
                return None
            content = sys.stdin.buffer.read(size)
        self._checksums[path + _CHECKSUM] = hashlib.sha1(content, usedforsecurity=False).hexdigest().encode()
        return content


class _Handler(BaseHTTPRequestHandler):
    server: _Relay
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        content = self.server.file(self.path.lstrip("/"))
        self.send_response(HTTPStatus.NOT_FOUND if content is None else HTTPStatus.OK)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing."""
