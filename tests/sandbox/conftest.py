import pytest

from tests.helpers.docker import needs_docker
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.sandbox.choose import choose_sandbox
from verifier.support.progress import SILENT

DOCKER = pytest.param("docker", marks=needs_docker)


@pytest.fixture(scope="session")
def system(runtime, sandbox, cache):
    return prepare_system(runtime.runtime, [], {runtime.blob.blob.sha256: runtime.blob}, sandbox, cache, SILENT)


@pytest.fixture
def small_ceilings(monkeypatch):
    for name, most in {"MEMORY_MB": 96, "DISK_MB": 16, "PROCESSES": 24}.items():
        monkeypatch.setenv(f"EXF_MAX_{name}", str(most))


@pytest.fixture(params=["bwrap", DOCKER, "none"])
def any_sandbox(request, small_ceilings):
    return choose_sandbox(request.param)


@pytest.fixture(params=["bwrap", DOCKER])
def isolating(request, small_ceilings):
    return choose_sandbox(request.param)
