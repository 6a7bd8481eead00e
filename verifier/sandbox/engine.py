"""Reach the Docker engine that the user's settings name, and turn its failures into ours."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import TYPE_CHECKING, Any

from exhibit_format.errors import CannotRun

if TYPE_CHECKING:
    from docker import APIClient

LABEL = "exf.sandbox"  # on every image and container that exf makes
_CONNECTIONS = 64  # a running container holds three

_REMEDIES = {
    "PermissionError": "ask an administrator to add you to the `docker` group",
    "paramiko": "run `pip install paramiko`, which the Docker SDK needs for ssh:// engines",
}


def connect() -> "APIClient":
    """Return a client for the engine, or raise CannotRun("no-sandbox")."""
    import docker

    try:
        # Without DOCKER_HOST, this follows the current Docker context. Either may name an ssh:// engine.
        return docker.from_env(use_ssh_client=True, max_pool_size=_CONNECTIONS).api
    except Exception as error:  # each transport has errors of its own
        remedy = next((remedy for word, remedy in _REMEDIES.items() if word in str(error)), None)
        message = f"no Docker engine answers: {_first_cause(error)}"
        raise CannotRun("no-sandbox", message, remedy or "start Docker, or set DOCKER_HOST") from None


def inspect_image(api: "APIClient", name: str) -> dict[str, Any] | None:
    """Return the engine's description of an image, or None if it has none by that name."""
    from docker.errors import APIError, NullResource

    try:
        return dict(api.inspect_image(name))  # type: ignore[no-untyped-call, unused-ignore]
    except NullResource:
        return None
    except APIError as error:
        if error.is_client_error():
            return None
        raise


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    """Turn any failure of the SDK into CannotRun. `doing` completes the words "Docker could not" in its message."""
    from docker.errors import APIError, DockerException
    from urllib3.exceptions import HTTPError

    failures: tuple[type[Exception], ...] = (DockerException, OSError, HTTPError, HTTPException)
    if sys.platform == "win32":
        import pywintypes

        failures += (pywintypes.error,)  # of a named pipe
    try:
        yield
    except failures as error:
        cause = error.explanation if isinstance(error, APIError) else _first_cause(error)
        message = f"Docker could not {doing}: {' '.join(str(cause).split())}"
        raise CannotRun("sandbox-failed", message, "check the engine with `docker info`") from None


def _first_cause(error: BaseException) -> str:
    """Return the innermost error's message, which the SDK wraps in several layers of its HTTP client's errors."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return str(getattr(error, "strerror", None) or error)
