"""Real pytest in a real sandbox, on trees made in memory: all of a trial, without git, planning or signing."""

import textwrap
from typing import NamedTuple

from exhibit_format.claims.flip import FlipClaim
from exhibit_format.claims.flip_case import flip_sides
from exhibit_format.environment import PytestRun, PythonEnvironment
from exhibit_format.objects import ObjectStore
from exhibit_format.trees import EXECUTABLE, FILE, SYMLINK, Entry, Tree
from verifier.pack.resolver import Resolver
from verifier.progress import SILENT
from verifier.replay.bench import Bench
from verifier.replay.trial import run_trial
from verifier.runtime.layers import prepare_system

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
        resolver = Resolver(runtime, sandbox, cache, SILENT, exclude_newer=None, date_is_soft=True)
        resolved = resolver.resolve(requirements)
        blobs = resolved.blobs | {runtime.runtime.pack: runtime.blob}
        self._sandbox = sandbox
        self._environment = PythonEnvironment(runtime=runtime.runtime, wheels=resolved.wheels)
        self._system = prepare_system(runtime.runtime, resolved.wheels, blobs, sandbox, cache, SILENT)

    def bench(self, files_by_state, tests=(TEST,), *, args=(), timeout=120):
        objects = ObjectStore()
        trees = {side: _tree(objects, files) for side, files in files_by_state.items()}
        config = "pytest.ini" if "pytest.ini" in list(trees.values())[-1].files else None
        run = PytestRun(config=config, args=args, timeout_seconds=timeout)
        sides = flip_sides(_claim(tests), run, trees)
        return Bench(self._sandbox, self._system, self._environment, run, sides, {})

    def trial(self, files_by_state, tests=(TEST,), *, reruns=1, expect=None, **settings):
        return run_trial(self.bench(files_by_state, tests, **settings), _claim(tests, reruns, expect), SILENT)


def _claim(tests, reruns=1, expect=None):
    return FlipClaim(text="", tests=tuple(tests), reruns=reruns, expect=expect, verdict="UNCERTAIN")


def _tree(objects, files):
    specials = {path: each if isinstance(each, Special) else Special(FILE, each) for path, each in files.items()}
    return Tree(
        objects, {path: Entry(mode, objects.add("blob", text.encode())) for path, (mode, text) in specials.items()}
    )
