"""Find out which jars and poms a project needs, and get them, with none of its plugins running on this machine.

Maven builds the project in the sandbox, and asks the host for each file (`guest/maven_fetch.py`). The host fetches it
with the user's settings, which the sandbox never sees.
"""

import queue
from collections.abc import Collection, Iterator
from dataclasses import replace

import msgspec

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.git.trees import Tree
from exhibit_format.rules.junit.runs import MavenRun
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.junit.jobs import GUEST, maven_fields, maven_system, source_fields
from verifier.ecosystems.junit.plan.file_source import FileSource
from verifier.ecosystems.layered.installation import LayeredInstallation
from verifier.ecosystems.layered.jobs import DriverScript, driver_job
from verifier.sandbox.guest import frames
from verifier.sandbox.job import Collect, Terminal, run_job
from verifier.sandbox.job_output import Overflow

_MAX_FILES = 20_000
_MAX_REQUEST_BYTES = 8192


class Fetched(msgspec.Struct, frozen=True):
    """What a build asked for and got, and what became of it. `fault` is why it failed, if not for a test file."""

    paths: list[str]
    missing: list[str]
    skipped_plugins: list[str]
    fault: str | None = None
    log: str = ""
    is_complete: bool = True  # false if some test files did not compile, so that surefire may not have been started


def fetch(
    installation: LayeredInstallation,
    run: MavenRun,
    tree: Tree,
    sides: Sides,
    tests: Collection[str],
    source: FileSource,
) -> Fetched:
    """Build a tree with the files that `source` gives, and return which they were."""
    fields = {**maven_fields(run, tests), **source_fields(tree, sides), "args": run.args, "build": run.build}
    script = DriverScript(folder=GUEST, module="maven_fetch", request=fields, env=run.env)
    job = driver_job(maven_system(installation), script, [tree], directory=run.directory, collect=Collect.NEW_FILES)
    relay = _Relay(source)
    try:
        output = run_job(installation.context.sandbox, replace(job, streams=Terminal(relay.answers(), relay.take)))
    finally:
        relay.close()

    def read(name: str) -> str:
        return output.outputs.read(name).decode(errors="replace") if output.outputs.is_file(name) else ""

    log = read("driver.log") + read("build.log")
    try:
        faults = msgspec.json.decode(read("faults.json"), type=dict[str, _Fault])
        skipped = msgspec.json.decode(read("skipped.json"), type=list[str])
    except msgspec.DecodeError:
        return Fetched(relay.given, relay.missing, [], f"the build {output.ending}", log)
    general = faults.get("")
    is_of_tests = general and general.raised.file and sides.is_test_file(general.raised.file)
    fault = general.raised.message if general and not is_of_tests else None
    skipped = [plugin for plugin in skipped if plugin in run.skipped_plugins]
    return Fetched(relay.given, relay.missing, skipped, fault, log, is_complete=not faults)


class _Raised(msgspec.Struct):
    message: str
    file: str | None


class _Fault(msgspec.Struct):
    raised: _Raised


class _Relay:
    """Answers the requests that come over a job's terminal. `given` and `missing` are the paths that were asked for."""

    def __init__(self, source: FileSource) -> None:
        self._source = source
        self._unread = b""
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.given: list[str] = []
        self.missing: list[str] = []

    def take(self, output: bytes) -> None:
        """Take the job's next output, and answer each line that it completes."""
        *lines, self._unread = (self._unread + output).split(b"\n")
        if len(self._unread) > _MAX_REQUEST_BYTES:
            raise Overflow
        for line in lines:
            self._answer(line.decode(errors="replace"))

    def answers(self) -> Iterator[bytes]:
        """Yield the frames for the job's input, until `close`."""
        for answer in iter(self._answers.get, None):
            for start in range(0, len(answer), CHUNK_BYTES):
                yield frames.frame(frames.INPUT, answer[start : start + CHUNK_BYTES])

    def close(self) -> None:
        self._answers.put(None)

    def _answer(self, path: str) -> None:
        if len(self.given) + len(self.missing) >= _MAX_FILES:
            message = f"the build asks for more than {_MAX_FILES:,} files"
            raise CannotRun("too-large", message, "name the tests of fewer modules with --test")
        content = self._source.read(path)
        if content is None:
            self.missing.append(path)
            self._answers.put(b"-1\n")
        else:
            self.given.append(path)
            self._answers.put(b"%d\n%s" % (len(content), content))
