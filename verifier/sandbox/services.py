"""The host's half of a job's services: what the supervisor is told about them, and the error when one fails."""

from collections.abc import Mapping, Sequence

import msgspec

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import Service
from verifier.sandbox.base import Sandbox, SandboxInstance, System

SERVICE_FAILED = "service-failed"

_MAX_QUOTED_CHARACTERS = 300
_QUOTED_LINES = 3


class ServiceFailure(msgspec.Struct, frozen=True):
    """The supervisor's report of a service that was never ready, or that did not last. `log` is its last output."""

    name: str
    was_ready: bool
    cause: str
    log: str

    def error(self) -> CannotRun:
        """Return the error for the run, which says nothing about the tests."""
        if self.was_ready:
            message = f"the service {self.name} {self.cause} during a run, so the run does not count"
            hint = "a test that stops a server has to start one of its own, on another port"
        else:
            message = f"the service {self.name} did not start: it {self.cause}"
            hint = "its server has to stay in the foreground and listen on 127.0.0.1, as a user who is not root"
        lines = [line.strip() for line in self.log.splitlines() if line.strip()]
        if lines:
            message += f"; its log ends: {' | '.join(lines[-_QUOTED_LINES:])[-_MAX_QUOTED_CHARACTERS:]}"
        return CannotRun(SERVICE_FAILED, message, hint, {"service": self.name})


def require_own_network(sandbox: Sandbox) -> None:
    """Raise CannotRun without a sandbox, where the tests would reach whatever listens on this machine's own ports."""
    if sandbox.name == "none":
        message = (
            "services and layers, such as every toolchain but Python, need a sandbox with its own loopback and mounts"
        )
        raise CannotRun("no-sandbox", message, "leave out --sandbox none")


def variables_for_tests(services: Sequence[Service]) -> dict[str, str]:
    """Return the variables by which a job finds its services. Of two services that set one, the later counts."""
    variables: dict[str, str] = {}
    for service in services:
        variables |= service.env
    return variables


def service_plans(
    services: Sequence[Service], system: System, instance: SandboxInstance, account: Mapping[str, str]
) -> list[dict[str, object]]:
    """Return the supervisor's instructions for each service. `account` are the variables of the sandbox's user.

    A service gets none of the variables of the job's command, so nothing that watches the tests is loaded into it.
    """
    plans: list[dict[str, object]] = []
    for service in services:
        folder = f"{instance.places.tools}/services/{service.name}"
        env = {**account, **instance.variables, "HOME": folder, "TMPDIR": folder}
        for layer in system.layers:
            if layer.name == service.name:  # the runtime may have another build of a library that the server loads
                env["LD_LIBRARY_PATH"] = f"{layer.mount}/lib:{env['LD_LIBRARY_PATH']}"
        plans.append(
            {
                "name": service.name,
                "folder": folder,
                "env": env | service.env,
                "init": service.init,
                "start": service.start,
                "port": service.port,
                "ready": service.ready,
                "prepare": service.prepare,
                "seconds": service.start_seconds,
            }
        )
    return plans
