"""Real pytest in a real sandbox, on trees made in memory: all of a trial, without git, planning or signing."""

import textwrap
from typing import NamedTuple

from msgspec.structs import replace

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, Tree
from exhibit_format.model.environment import PytestRun, PythonEnvironment, Wheel
from exhibit_format.model.flip import FlipClaim
from exhibit_format.model.wheels import wheel_blob
from exhibit_format.rules.flip1.case import flip_sides
from exhibit_format.trust.policy import TrustPolicy
from tests.helpers.exhibits import CREATED, key, small_exhibit
from verifier.ecosystems.python.plan.resolve import Resolver
from verifier.ecosystems.registry import ecosystem_for, runner_for
from verifier.sandbox.context import Context
from verifier.support.progress import SILENT
from verifier.trial.flip_runs import run_trial
from verifier.trial.harness import Harness
from verifier.verify.options import ReplayOptions
from verifier.verify.verifying import Checks, verify_exhibit

MODULE = "tests/test_pages.py"
TEST = f"{MODULE}::test_count"
ROUNDS_DOWN = "def count(lines, size=10):\n    return lines // size\n"
ROUNDS_UP = "def count(lines, size=10):\n    return -(-lines // size)\n"
CHECK = "import pages\n\ndef test_count():\n    assert pages.count(11) == 2\n"


class Special(NamedTuple):
    mode: int
    text: str


def link(target):
    return Special(SYMLINK, target)


def program(text):
    return Special(EXECUTABLE, text)


def states(test=CHECK, *, both=None, buggy=None, fixed=None):
    """The fix of a page count that rounds down, with these files laid over. A file that is None is absent."""
    before = {"pages.py": ROUNDS_DOWN} | (both or {}) | (buggy or {})
    after = {"pages.py": ROUNDS_UP, MODULE: test} | (both or {}) | (fixed or {})
    return {
        side: {
            path: textwrap.dedent(text) if isinstance(text, str) else text
            for path, text in files.items()
            if text is not None
        }
        for side, files in (("buggy", before), ("fixed", after))
    }


def verdict_of(trial):
    """The reason, or else the verdict and the reach."""
    judgement = trial.judgement
    return judgement.reason or f"{judgement.verdict} {judgement.reach}"


def story_of(trial):
    return "\n".join([trial.judgement.detail, *(log.decode(errors="replace")[-3000:] for _, log in trial.logs())])


class Lab:
    def __init__(self, sandbox, cache, runtime, requirements=("pytest",)):
        resolver = Resolver(runtime, Context(sandbox.name, cache=cache), exclude_newer=None, date_is_soft=True)
        resolved = resolver.resolve(requirements)
        blobs = resolved.blobs | {runtime.runtime.pack: cache.keep_blob(runtime.blob)}
        self._sandbox, self._cache, self.blobs = sandbox, cache, blobs
        self.environment = PythonEnvironment(runtime=runtime.runtime, wheels=resolved.wheels)
        context = Context(cache=cache)
        context.sandbox = sandbox
        self.installation = ecosystem_for(self.environment).install(self.environment, lambda digests: blobs, context)

    def harness(self, files_by_state, tests=(TEST,), *, args=(), timeout=120):
        objects = ObjectStore()
        trees = {side: _tree(objects, files) for side, files in files_by_state.items()}
        config = "pytest.ini" if "pytest.ini" in list(trees.values())[-1].files else None
        run = PytestRun(config=config, args=args, timeout_seconds=timeout)
        sides = flip_sides(_claim(tests), run, trees)
        return Harness(self._sandbox, self.installation, runner_for(run), run, sides, {})

    def trial(self, files_by_state, tests=(TEST,), *, reruns=1, expect=None, **settings):
        return run_trial(self.harness(files_by_state, tests, **settings), _claim(tests, reruns, expect), SILENT)

    def exhibit(self, path, *, blobs=(), wheels=(), **changes):
        """A `small_exhibit` that can be replayed here. Its records say that it flipped, whatever its files do."""
        environment = replace(self.environment, wheels=(*self.environment.wheels, *(wheel for wheel, _ in wheels)))
        blobs = [*self.blobs.values(), *blobs, *(blob for _, blob in wheels)]
        small_exhibit(path, key("author"), **{"environment": environment, "blobs": blobs} | changes)
        return path

    @staticmethod
    def extra_wheel(path):
        """One of the `wheels` of an exhibit."""
        found = wheel_blob(path)
        return Wheel(filename=path.name, sha256=found.blob.sha256), found

    def verify(self, path, *, cache=None, check_index=False, **options):
        replay = None if check_index else ReplayOptions(**options)
        checks = Checks(policy=TrustPolicy(any_signer=True), now=CREATED, replay=replay, check_index=check_index)
        return verify_exhibit(path, checks, Context(self._sandbox.name, cache=cache or self._cache))


def ending_of(report):
    return report.status, report.error and report.error.reason


def _claim(tests, reruns=1, expect=None):
    return FlipClaim(text="", tests=tuple(tests), reruns=reruns, expect=expect, verdict="UNCERTAIN")


def _tree(objects, files):
    specials = {path: each if isinstance(each, Special) else Special(FILE, each) for path, each in files.items()}
    return Tree(
        objects, {path: Entry(mode, objects.add("blob", text.encode())) for path, (mode, text) in specials.items()}
    )
