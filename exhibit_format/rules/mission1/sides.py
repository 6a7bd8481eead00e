"""Which changes a mission allows, and the trees that its tests run in (spec §16.2, §16.3)."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Files, Tree, changed_paths
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.mission import AFTER, BEFORE, MISSION, FileCheck, MissionClaim, TestsCheck
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.python.test_files import TestFiles, derive_test_files
from exhibit_format.rules.sides import Sides, with_test_files

# Python or pytest would load these unasked, from a folder on the import path.
_RUNNER_NAMES = ("sitecustomize", "usercustomize", "pytest", "_pytest", "pluggy")
_METADATA_ENDINGS = (".dist-info", ".egg-info")


def violations(claim: MissionClaim, states: Mapping[str, Tree]) -> tuple[str, ...]:
    if claim.allow is None:
        return ()
    changed = changed_paths(states[BEFORE].files, states[AFTER].files)
    return tuple(sorted(path for path in changed if not any(covers(pattern, path) for pattern in claim.allow)))


def covers(pattern: str, path: str) -> bool:
    """Whether the pattern matches the path or a folder above it. Only `*`, `?` and a whole `**` are special."""
    names = path.split("/")
    reached = {0}
    for step in pattern.replace("[", "[[]").split("/"):
        if step == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], step)}
        if not reached:
            return False
    return True


def mission_sides(claim: MissionClaim, run: PytestRun, states: Mapping[str, Tree]) -> Sides:
    if set(states) - {MISSION} != {BEFORE, AFTER}:
        raise Rejected("bad-statement", "a mission has the states before and after, perhaps mission, and no other")
    modules = set(map(file_of, claim.selectors))
    for path in (*modules, *claim.hidden, *(each.path for each in claim.checks if isinstance(each, FileCheck))):
        paths.check(path)
    giver, after = states.get(MISSION, states[BEFORE]), states[AFTER]
    if absent := sorted(module for module in modules if not giver.is_file(module)):
        raise Rejected("bad-statement", f"the mission does not hold its own test module {absent[0]!r}")
    planted = _planted(after.files, giver.files)
    own = _own_test_files(claim, giver.files, modules, run.config)
    is_test_file = TestFiles(own.places | planted, frozenset())
    return with_test_files({BEFORE: states[BEFORE], AFTER: after}, giver, is_test_file, run.config)


def _own_test_files(claim: MissionClaim, files: Files, modules: Collection[str], config: str | None) -> TestFiles:
    """From the mission's paths alone, so that no file of the agent's can change what counts as a test."""
    if any(isinstance(check, TestsCheck) and not check.function for check in claim.checks):
        return derive_test_files(files, modules, config, claim.hidden)
    # A function may be there to look at the tests that the agent wrote, so those stay.
    conftests = [path for path in files if paths.name(path) == "conftest.py"]
    return derive_test_files(conftests, (), config, (*modules, *claim.hidden))


def _planted(after: Files, own: Files) -> frozenset[str]:
    """New files that would act on a run of the tests without any test importing them."""
    return frozenset(path for path in after.keys() - own.keys() if _acts_unasked(path.split("/"), own))


def _acts_unasked(names: Sequence[str], own: Files) -> bool:
    return names[-1] == "conftest.py" or any(
        name.lower().endswith(_METADATA_ENDINGS)
        or (name.partition(".")[0] in _RUNNER_NAMES and not (at and "/".join([*names[:at], "__init__.py"]) in own))
        for at, name in enumerate(names)
    )
