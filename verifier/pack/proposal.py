"""From a request and its states to a claim that has not been tried yet."""

import ast
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from exhibit_format.errors import UsageError
from exhibit_format.git.source import read_states
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PytestRun, Wheel
from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.case import flip_sides
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.runners.pytest_config import (
    PytestConfig,
    config_for_older_pytest,
    find_config,
    working_directory,
)
from verifier.ecosystems.python.syntax import parse_python
from verifier.pack.discovery import discover_modules, named_selectors, tree_path
from verifier.pack.request import DEFAULT_RERUNS, DEFAULT_TIMEOUT, PackRequest
from verifier.pack.settings import Settings, read_settings
from verifier.source.intake import Intake

_LONGEST_CLAIM = 16_000


@dataclass(frozen=True)
class Proposal:
    """The claim's `tests` are still selectors: modules, classes, functions or single tests."""

    states: Mapping[str, Tree]
    claim: FlipClaim
    run: PytestRun
    config: PytestConfig
    environment: EnvironmentOptions

    def sides(self, tests: Sequence[str] | None = None) -> Sides:
        return flip_sides(replace(self.claim, tests=tuple(tests)) if tests else self.claim, self.run, self.states)

    def is_new(self, test: str) -> bool:
        """Whether the fix brought or changed this test's function."""
        module, *names = test.partition("[")[0].split("::")
        versions = [
            _functions(tree.read(module)).get(tuple(names)) if tree.is_file(module) else None
            for tree in self.states.values()
        ]
        return versions[0] != versions[-1]


def propose(request: PackRequest, intake: Intake) -> Proposal:
    states = read_states(intake.objects, intake.states, intake.submodules)
    tree = states.get(FIXED, states[BUGGY])
    _check(request, states)
    selectors = named_selectors(request.tests, tree, intake.root) if request.tests else discover_modules(states)
    modules = list(map(file_of, selectors))
    directory, config = working_directory(tree, modules), find_config(tree, modules)
    settings = _nearest_settings(tree, directory)
    added, removed = _test_files(request.test_files or settings.test_files, list(states.values()), intake)
    claim = FlipClaim(
        text=(request.claim or intake.subject or f"{', '.join(selectors[:3])} shows the bug")[:_LONGEST_CLAIM],
        tests=tuple(selectors),
        expect=request.expect,
        reruns=request.reruns or settings.reruns or DEFAULT_RERUNS,
        added_test_files=added,
        removed_test_files=removed,
        also=tuple(named_selectors(request.also or settings.also, tree, intake.root)),
        verdict="UNCERTAIN",
    )
    run = PytestRun(
        directory=directory,
        config=config.path,
        args=(*settings.pytest_args, *request.pytest_args),
        env={**settings.env, **request.env},
        timeout_seconds=request.timeout or settings.timeout or DEFAULT_TIMEOUT,
    )
    return Proposal(states, claim, run, config, settings.fill(request.environment))


def for_older_pytest(proposal: Proposal, wheels: Sequence[Wheel]) -> Proposal | None:
    """Return a second proposal if the pytest among these wheels reads another configuration than the first names."""
    tree = proposal.states.get(FIXED, proposal.states[BUGGY])
    config = config_for_older_pytest(tree, list(map(file_of, proposal.claim.tests)), wheels)
    if config is None:
        return None
    return dataclasses.replace(proposal, config=config, run=replace(proposal.run, config=config.path))


@lru_cache(maxsize=8)
def _functions(source: bytes) -> dict[tuple[str, ...], str]:
    """The code of each function, by its name and those of its classes."""

    def within(body: Sequence[ast.stmt], *above: str) -> Iterator[tuple[tuple[str, ...], str]]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from within(node.body, *above, node.name)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield (*above, node.name), ast.dump(node)

    try:
        return dict(within(parse_python(source).body))
    except (ValueError, RecursionError):  # what parses may still be too deep, or hold too long a number, to dump
        return {}


def _check(request: PackRequest, states: Mapping[str, Tree]) -> None:
    if request.expect is not None and not re.fullmatch(r"\w+(\.\w+)*", request.expect):
        raise UsageError("bad-option", f"--expect takes an exception's class, timeout or crash, not {request.expect!r}")
    if FIXED not in states and not request.expect:
        hint = "add --expect with the exception's class, such as AssertionError, or name the fix with --fixed"
        raise UsageError("bad-option", "a claim with no fixed state has to say how the test fails", hint)
    if request.claim and len(request.claim) > _LONGEST_CLAIM:
        raise UsageError("bad-option", f"--claim has room for {_LONGEST_CLAIM:,} characters")
    for text in (request.claim or "", *request.tests, *request.pytest_args, *request.env.values()):
        if re.search("[\0\ud800-\udfff]", text):
            raise UsageError("bad-option", f"{text[:80]!a} is not valid text")


def _nearest_settings(tree: Tree, directory: str) -> Settings:
    own = read_settings(tree, directory)
    return read_settings(tree) if directory and own == Settings() else own


def _test_files(named: Sequence[str], trees: Sequence[Tree], intake: Intake) -> tuple[tuple[str, ...], tuple[str, ...]]:
    found = {text: tree_path(text.removeprefix("!"), trees, intake.root, "test file") for text in named}
    if not all(found.values()):
        raise UsageError("bad-option", "--test-file cannot be the whole repository")
    added = tuple(path for text, path in found.items() if not text.startswith("!"))
    return added, tuple(path for text, path in found.items() if text.startswith("!"))
