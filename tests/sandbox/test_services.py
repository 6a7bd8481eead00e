"""Real servers, carried as layers and started by the supervisor."""

import os
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import Service
from tests.helpers.docker import needs_docker
from tests.helpers.services import needs_postgres, needs_redis
from tests.sandbox.test_jobs import shell_job
from verifier.rootfs.layers.installing import with_layers
from verifier.rootfs.services.capturing import capture_service
from verifier.rootfs.services.finding import find_server
from verifier.rootfs.services.requests import ServiceDescription, settle_services
from verifier.sandbox.choose import choose_sandbox
from verifier.sandbox.context import Context
from verifier.sandbox.job import run_job

LISTEN = "import socket, time; s = socket.socket(); s.bind(('127.0.0.1', 7000)); s.listen(); time.sleep(600)"
LISTENER = Service(name="listener", start=("python", "-I", "-S", "-c", LISTEN), port=7000)


@pytest.fixture
def job_with(system, cache):
    """A function that returns a shell script's job, with the services that an author's requests give."""

    def make(requests, script):
        context = Context(cache=cache)
        wanted = settle_services(requests)
        captured = [capture_service(each, context) for each in wanted]
        blobs = {each.layer.pack: each.blob for each in captured}
        layered = with_layers(system, [each.layer for each in captured], blobs, context)
        job = shell_job(layered, script, services=[each.service for each in wanted])
        return job.with_variables(sandbox_variables(layered))

    def sandbox_variables(layered):
        with choose_sandbox("bwrap").open(layered) as instance:
            return instance.variables

    return make


def failure_of(sandbox, job):
    with pytest.raises(CannotRun) as raised:
        run_job(sandbox, job)
    assert raised.value.reason == "service-failed"
    return raised.value.message


@needs_redis
@pytest.mark.parametrize("name", ["bwrap", pytest.param("docker", marks=needs_docker)])
def test_each_job_gets_fresh_servers_with_the_customary_variables(job_with, name):
    job = job_with(["redis"], 'redis-cli -u "$REDIS_URL" incr visits; touch /opt/x /opt/redis/x 2>/dev/null || echo no')
    sandbox = choose_sandbox(name)
    assert [run_job(sandbox, job).log for _ in range(2)] == [b"1\nno\n"] * 2


@needs_postgres
def test_postgres_has_its_extensions_its_time_zones_and_its_client_library(job_with, sandbox):
    script = """
        psql -Atq -c 'create extension citext' -c "select current_user, 'A'::citext = 'a'"
        psql -Atq -c "select timestamptz '2020-01-01 00:00Z' at time zone 'Asia/Tokyo'" -d "${DATABASE_URL%/*}/shop"
        python -c "import ctypes.util; print(ctypes.CDLL(ctypes.util.find_library('pq')).PQlibVersion() > 0)"
    """
    described = ServiceDescription(name="postgres", port=5433, prepare=(("createdb", "shop"),))
    assert run_job(sandbox, job_with([described], script)).log == b"postgres|t\n2020-01-01 09:00:00\nTrue\n"


@needs_redis
def test_a_server_in_a_private_prefix_is_carried_without_its_path(job_with, sandbox, tmp_path):
    prefix = tmp_path / "someones-folder"
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(find_server("redis"), prefix / "bin/valkey-server")
    job = job_with([f"valkey={prefix}"], "ls /opt/redis/bin")
    assert run_job(sandbox, job).log == b"redis-server\nvalkey-server\n"
    files = [path for path in job.system.layers[0].folder.rglob("*") if path.is_file()]
    assert not any(os.fsencode(prefix) in path.read_bytes() or path.name == "libc.so.6" for path in files)


@needs_redis
def test_a_described_service_carries_the_programs_that_it_starts(job_with, sandbox):
    server = Path(find_server("redis"))
    if server.parent not in (Path("/usr/bin"), Path("/usr/local/bin")):
        pytest.skip("needs a Redis or Valkey server in a system folder")
    client = server.name.replace("server", "cli")
    described = ServiceDescription(
        name="store",
        start=(server.name, "--port", "7001"),
        port=7001,
        prepare=((client, "-p", "7001", "set", "seeded", "yes"),),
        env={"STORE_PORT": "7001"},
    )
    assert run_job(sandbox, job_with([described], f'{client} -p "$STORE_PORT" get seeded')).log == b"yes\n"


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (
            {"init": (("sh", "-c", "echo no room; exit 3"),)},
            "ran sh, which exited with status 3; its log ends: no room",
        ),
        ({"start": ("no-such-server",)}, "could not run no-such-server"),
        ({"start": ("sh", "-c", "sleep 60 &")}, "exited with status 0"),
        ({"ready": ("false",), "start_seconds": 1}, "was not ready on port 7000 after 1 s"),
        ({"prepare": (("false",),)}, "ran false, which exited with status 1"),
    ],
)
def test_a_service_that_is_not_ready_keeps_the_command_from_running(sandbox, system, fields, said):
    job = shell_job(system, "sleep 600", services=[replace(LISTENER, **fields)])
    assert f"did not start: it {said}" in failure_of(sandbox, job)


@needs_redis
@pytest.mark.parametrize(
    "script",
    [
        "redis-cli shutdown nosave; sleep 600",
        "redis-cli shutdown nosave; exit 1",
    ],
)
def test_a_server_that_dies_voids_the_run(job_with, sandbox, script):
    assert "during a run" in failure_of(sandbox, job_with(["redis"], script))


@needs_postgres
def test_a_crash_of_one_of_postgres_processes_voids_the_run(job_with, sandbox):
    script = """
        kill -9 $(psql -Atc "select pid from pg_stat_activity where backend_type = 'checkpointer'")
        sleep 600
    """
    assert "the service postgres exited" in failure_of(sandbox, job_with(["postgres"], script))


def test_a_server_that_lives_on_but_no_longer_answers_voids_the_run(sandbox, system):
    service = replace(LISTENER, ready=("test", "!", "-e", "/tmp/broken"))
    assert "stopped answering" in failure_of(sandbox, shell_job(system, "touch /tmp/broken", services=[service]))


def test_a_service_gets_none_of_the_commands_variables_and_cannot_hide_a_change(sandbox, system):
    init = ("sh", "-c", 'echo "[$EVENTS] $OWN" > /tmp/seen; echo x > /work/edited')
    service = replace(LISTENER, init=(init,), env={"OWN": "its own"})
    output = run_job(sandbox, shell_job(system, "cat /tmp/seen", services=[service]))
    assert (output.log, output.changed) == (b"[] its own\n", ("edited",))


def test_a_slow_start_takes_none_of_the_commands_time(sandbox, system):
    service = replace(LISTENER, init=(("sleep", "2.2"),))
    output = run_job(sandbox, shell_job(system, "true", seconds=2, services=[service]))
    assert (output.status, output.stopped) == (0, None)


def test_no_service_starts_without_a_sandbox(system):
    with pytest.raises(CannotRun, match="need a sandbox"):
        run_job(choose_sandbox("none"), shell_job(system, "true", services=[replace(LISTENER, start=("false",))]))
