"""Which changes a mission allows, and the trees that its tests run in (spec §16.2, §16.3)."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Files, Tree, changed_paths
from exhibit_format.model.environment import RunSettings
from exhibit_format.model.mission import AFTER, BEFORE, MISSION, FileCheck, MissionClaim, TestsCheck
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.python.test_files import derive_test_files
from exhibit_format.rules.sides import Sides, with_test_files
from exhibit_format.rules.test_file_rules import TestFiles

# Python or pytest would load these unasked, from a folder on the import path.
_RUNNER_NAMES = ("sitecustomize", "usercustomize", "pytest", "_pytest", "pluggy")
_METADATA_ENDINGS = (".dist-info", ".egg-info")


def violations(claim: MissionClaim, states: Mapping[str, Tree]) -> tuple[str, ...]:
    """Return the paths that the agent changed and the mission does not allow, in order."""
    if claim.allow is None:
        return ()
    changed = changed_paths(states[BEFORE].files, states[AFTER].files)
    forbidden = []
    for path in sorted(changed):
        if not any(covers(pattern, path) for pattern in claim.allow):
            forbidden.append(path)
    return tuple(forbidden)


def covers(pattern: str, path: str) -> bool:
    """Return whether the pattern matches the path or a folder above it. Only `*`, `?` and a whole `**` are special."""
    names = path.split("/")
    reached = {0}  # how many of the names the steps so far can have matched
    for step in pattern.replace("[", "[[]").split("/"):
        if step == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], step)}
        if not reached:
            return False
    return True


def mission_sides(claim: MissionClaim, run: RunSettings, states: Mapping[str, Tree]) -> Sides:
    """Return the trees from before and after the agent's work, each with the mission's own test files."""
    is_test_file = TestFiles(places_of_tests(claim, run, states), frozenset())
    test_source = states.get(MISSION, states[BEFORE])
    return with_test_files({BEFORE: states[BEFORE], AFTER: states[AFTER]}, test_source, is_test_file, run.config)


def places_of_tests(
    claim: MissionClaim, run: RunSettings, states: Mapping[str, Tree], product_modules: Collection[str] = ()
) -> frozenset[str]:
    """Return the places of the test files. Later rules can have `product_modules`, which stay product though named."""
    if set(states) - {MISSION} != {BEFORE, AFTER}:
        raise Rejected("bad-statement", "a mission has the states before and after, perhaps mission, and no other")
    modules = set(map(file_of, claim.selectors))
    checked_paths = [check.path for check in claim.checks if isinstance(check, FileCheck)]
    for path in (*modules, *claim.hidden, *checked_paths):
        paths.check(path)
    test_source = states.get(MISSION, states[BEFORE])
    after = states[AFTER]
    absent = sorted(module for module in modules if not test_source.is_file(module))
    if absent:
        raise Rejected("bad-statement", f"the mission does not hold its own test module {absent[0]!r}")
    self_loading = _new_files_that_load_themselves(after.files, test_source.files)
    own = _own_test_files(claim, test_source.files, modules.difference(product_modules), run.config)
    return own.places | self_loading


def _own_test_files(claim: MissionClaim, files: Files, modules: Collection[str], config: str | None) -> TestFiles:
    """Return the mission's test files, from its paths alone, so that no file of the agent's can change them."""
    if any(isinstance(check, TestsCheck) and not check.function for check in claim.checks):
        return derive_test_files(files, modules, config, claim.hidden)
    # A function may be there to look at the tests that the agent wrote, so those stay.
    conftests = [path for path in files if paths.name(path) == "conftest.py"]
    return derive_test_files(conftests, (), config, (*modules, *claim.hidden))


def _new_files_that_load_themselves(after: Files, own: Files) -> frozenset[str]:
    """Return the agent's new files that would act on a run of the tests without any test importing them."""
    return frozenset(path for path in after.keys() - own.keys() if _loads_itself(path.split("/"), own))


def _loads_itself(names: Sequence[str], own: Files) -> bool:
    """Return whether Python or pytest would load the path with these names unasked."""
    if names[-1] == "conftest.py":
        return True
    for depth, name in enumerate(names):
        if name.lower().endswith(_METADATA_ENDINGS):
            return True
        if name.partition(".")[0] in _RUNNER_NAMES:
            # Within one of the mission's own packages, the name is not a top-level one.
            is_in_own_package = depth > 0 and "/".join([*names[:depth], "__init__.py"]) in own
            if not is_in_own_package:
                return True
    return False
