"""Show an exhibit's flip as a person would: in one checkout, with a uv environment and no sandbox."""

import shlex
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from packaging.utils import parse_wheel_filename
from uv import find_uv_bin

from benchmarks.measuring import Command, Cost, in_turn
from benchmarks.workplace import Workplace
from exhibit_format import FlipClaim, PythonEnvironment, TrustPolicy
from exhibit_format.model.test_ids import file_of
from verifier.ecosystems.python.install.interpreters import nearest_interpreter
from verifier.ecosystems.registry import runner_for
from verifier.verify.verifying import open_verified

# The branches that `exf unpack` makes, each with the exit status of the flipping tests.
_SIDES = {"buggy-with-test": 1, "fixed": 0}
_SOME_TESTS_FAILED = 1
_REDIS_ADDRESS = ("127.0.0.1", 6379)


class ByHand:
    """The steps for one exhibit. It supplies the versions and the tests, which a person would have to find."""

    def __init__(self, place: Workplace, exhibit: Path) -> None:
        predicate = open_verified(exhibit, TrustPolicy(any_signer=True), datetime.now(UTC)).predicate
        assert isinstance(predicate.claim, FlipClaim) and isinstance(predicate.environment, PythonEnvironment)
        self._claim = predicate.claim
        self._environment = predicate.environment
        self._settings = predicate.run
        self._folder = place.emptied("by-hand")
        self._checkout = self._folder / "checkout"
        self._venv = self._folder / "venv"
        place.exf("unpack", exhibit, self._checkout).run()

    def install(self) -> Cost:
        """Make the environment afresh, with the exhibit's versions and the project."""
        uv = find_uv_bin()
        python = nearest_interpreter(self._environment.runtime.version).path
        requirements: list[object] = []
        for wheel in self._environment.wheels:
            name, version, _, _ = parse_wheel_filename(wheel.filename)
            requirements.append(f"{name}=={version}")
        for project in self._environment.projects:
            requirements += ["--editable", self._checkout / project.path]
        return in_turn(
            Command([uv, "venv", "--clear", "--no-project", "--python", python, self._venv]),
            Command([uv, "pip", "install", "--no-deps", "--python", self._venv, *requirements], self._folder),
        )

    def run_tests(self) -> Cost:
        """On each side, run the modules once, and the flipping tests as often as the exhibit does."""
        modules = list(dict.fromkeys(map(file_of, self._claim.tests)))
        commands = []
        for branch, status in _SIDES.items():
            commands.append(Command(["git", "checkout", "--force", branch], self._checkout))
            commands.append(self._test_command(modules, status, other_status=_SOME_TESTS_FAILED))
            commands += [self._test_command(self._claim.tests, status)] * self._claim.reruns
        with _servers([service.name for service in self._environment.services], self._folder):
            return in_turn(*commands)

    def _test_command(self, tests: Sequence[str], status: int, other_status: int | None = None) -> Command:
        program, *arguments = shlex.split(runner_for(self._settings).shell_command(self._settings, tests))
        argv = [self._venv / "bin" / program, *arguments]
        return Command(argv, self._checkout / self._settings.directory, self._settings.env, status, other_status)


@contextmanager
def _servers(names: Sequence[str], folder: Path) -> Iterator[None]:
    """Keep the named servers running. Only Redis is known."""
    if not names:
        yield
        return
    if list(names) != ["redis"]:
        raise SystemExit(f"only redis can be started by hand, not {', '.join(names)}")
    if _redis_answers():
        raise SystemExit("a server already listens on Redis's port, and the tests could erase its data")
    host, port = _REDIS_ADDRESS
    argv = ["redis-server", "--bind", host, "--port", str(port), "--save", ""]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not _redis_answers():
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def _redis_answers() -> bool:
    with socket.socket() as client:
        return client.connect_ex(_REDIS_ADDRESS) == 0
