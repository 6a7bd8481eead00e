"""Starts a job's services before its command, and tells whether they lasted until the command ended.

The supervisor loads this module only for a job that has services. They are its children, and not the command's.
"""

import os
import socket
import subprocess
import time

TYPE_CHECKING = False  # importing `typing` would slow every run
if TYPE_CHECKING:
    from typing import Any

_POLL_SECONDS = 0.01
_SECONDS_TO_ANSWER = 20  # for the check after the command has ended
_LOG_END_BYTES = 4096


class _Failed(Exception):
    """A service did not do what it should. The argument says what, and completes "the service ..."."""


class Services:
    """All the services of one job. `failure` describes the first that failed, as the EXIT frame reports it."""

    def __init__(self, plans: "list[dict[str, Any]]") -> None:
        self._services = [_Service(plan) for plan in plans]
        self.failure: dict[str, Any] | None = None

    def start(self) -> None:
        """Start each service in turn and wait until it is ready. Stop at the first that fails."""
        for service in self._services:
            try:
                service.start()
            except _Failed as error:
                self.failure = service.describe_failure(str(error), was_ready=False)
                return

    def note_exit(self, pid: int, status: int) -> bool:
        """Take note of a child that the supervisor has collected, and return whether it was a service."""
        for service in self._services:
            if service.pid == pid:
                self.failure = self.failure or service.describe_failure(_how_it_ended(status), was_ready=True)
                return True
        return False

    def check(self) -> None:
        """Ask each service whether it still answers, since a dying server drops its connections before it ends."""
        for service in self._services:
            if not self.failure and not service.still_answers():
                self.failure = service.describe_failure("stopped answering", was_ready=True)


class _Service:
    """One service, with an empty folder in which all its commands run."""

    def __init__(self, plan: "dict[str, Any]") -> None:
        self._plan = plan
        self._server: subprocess.Popen[bytes] | None = None
        self.pid: int | None = None
        os.makedirs(plan["folder"], 0o700)
        self._log = os.open(plan["folder"] + ".log", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)

    def start(self) -> None:
        deadline = time.monotonic() + self._plan["seconds"]
        for argv in self._plan["init"]:
            self._run_to_success(argv, deadline)
        self._server = self._spawn(self._plan["start"], self._log)
        self.pid = self._server.pid
        while not self._answers(deadline):
            status = self._server.poll()
            if status is not None:
                raise _Failed(_how_it_ended(status))
            if time.monotonic() > deadline:
                raise _Failed(f"was not ready on port {self._plan['port']} after {self._plan['seconds']} s")
            time.sleep(_POLL_SECONDS)
        for argv in self._plan["prepare"]:
            self._run_to_success(argv, deadline)

    def still_answers(self) -> bool:
        try:
            return self._answers(time.monotonic() + _SECONDS_TO_ANSWER)
        except _Failed:
            return False

    def describe_failure(self, cause: str, was_ready: bool) -> "dict[str, Any]":
        start = max(0, os.fstat(self._log).st_size - _LOG_END_BYTES)
        log = os.pread(self._log, _LOG_END_BYTES, start).decode(errors="replace")
        return {"name": self._plan["name"], "was_ready": was_ready, "cause": cause, "log": log}

    def _answers(self, deadline: float) -> bool:
        """Return whether the port takes a connection, and the service's own check succeeds."""
        with socket.socket() as connection:
            connection.settimeout(max(_POLL_SECONDS, deadline - time.monotonic()))
            if connection.connect_ex(("127.0.0.1", self._plan["port"])) != 0:
                return False
        return not self._plan["ready"] or self._run(self._plan["ready"], subprocess.DEVNULL, deadline) == 0

    def _run_to_success(self, argv: "list[str]", deadline: float) -> None:
        status = self._run(argv, self._log, deadline)
        if status is None:
            raise _Failed(f"was still running {argv[0]} after {self._plan['seconds']} s")
        if status != 0:
            raise _Failed(f"ran {argv[0]}, which {_how_it_ended(status)}")

    def _run(self, argv: "list[str]", output: int, deadline: float) -> "int | None":
        """Return a command's exit status, or None if it has not ended in time. The supervisor ends it later."""
        try:
            return self._spawn(argv, output).wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            return None

    def _spawn(self, argv: "list[str]", output: int) -> "subprocess.Popen[bytes]":
        try:
            return subprocess.Popen(
                [word.encode() for word in argv],
                cwd=self._plan["folder"],
                env={name.encode(): value.encode() for name, value in self._plan["env"].items()},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            raise _Failed(f"could not run {argv[0]} ({os.strerror(error.errno or 0)})") from None


def _how_it_ended(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
