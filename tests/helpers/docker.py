"""Tests use the Docker engine that DOCKER_HOST names, or the default one, and are skipped where there is none."""

import pytest

from exhibit_format.errors import CannotRun
from verifier.sandbox.engine import connect


def _why_not():
    try:
        connect().close()
    except CannotRun as error:
        return error.message
    return None


_WHY_NOT = _why_not()
needs_docker = pytest.mark.skipif(_WHY_NOT is not None, reason=_WHY_NOT or "")
