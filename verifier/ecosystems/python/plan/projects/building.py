"""Build the projects of every side with one set of build tools, or else fall back to their plain sources."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.trees import changed_paths
from exhibit_format.model.environment import Project
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.plan.request import PlannerRequest
from verifier.ecosystems.python.plan.resolve import Resolved, ResolveError, Resolver, missing_build_tools
from verifier.ecosystems.python.plan.resolve.build_crates import add_crates
from verifier.ecosystems.python.runners.built_changes import is_compiler_input
from verifier.ecosystems.python.wheels import BuiltState, build_states
from verifier.sandbox.context import Context
from verifier.toolchains.crates import Crates

_NATIVE_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|pyx|rs|f|f90|cu|zig)")
_FOLDER_THAT_IS_NOT_BUILT = re.compile(r"(^|/)(docs?|examples?|samples?|benchmarks?|fuzz\w*|node_modules)/")
_CURED_BY_OTHER_TOOLS = ("build-failed", "build-needs-requirement")


@dataclass(frozen=True)
class BuiltProjects:
    """The result of building some projects on every side. It is empty if nothing was built."""

    projects: tuple[Project, ...] = ()
    tools: Resolved = field(default_factory=Resolved)
    states: Mapping[str, BuiltState] = field(default_factory=dict)  # by side
    warnings: tuple[str, ...] = ()
    crates: Crates = field(default_factory=dict)


class Builder:
    """Builds projects in the sandbox, and remembers the results."""

    def __init__(self, request: PlannerRequest, resolvers: Sequence[Resolver], context: Context) -> None:
        """`resolvers` are tried in turn, since the build tools of the fix's day may not work on this Python."""
        self._trees = request.ordered_trees
        self._is_test_file = request.is_test_file
        self._resolvers = resolvers
        self._context = context
        self._results: dict[tuple[Project, ...], BuiltProjects] = {}

    def build(self, projects: tuple[Project, ...], runtime_requirements: Sequence[str]) -> BuiltProjects:
        """Return the built projects, or just a warning if the build fails and the sources can run without it.

        An old set-up script may expect `runtime_requirements` to be installed, so they are added if an import fails.
        """
        if not projects:
            return BuiltProjects()
        if projects not in self._results:
            self._results[projects] = self._build_or_fall_back(projects, runtime_requirements)
        return self._results[projects]

    def _build_or_fall_back(self, projects: tuple[Project, ...], runtime_requirements: Sequence[str]) -> BuiltProjects:
        errors: list[CannotRun] = []
        for resolver in self._resolvers:
            try:
                return self._build_adding_imports(projects, resolver, runtime_requirements)
            except (BuildError, ResolveError) as error:
                errors.append(error)
                if error.reason not in _CURED_BY_OTHER_TOOLS:
                    break
        first_error = errors[0]
        if any(self._has_native_sources(project.path) for project in projects):
            raise self._offering_no_build(first_error)
        warning = f"the tests run on the sources as they are, since {first_error.message}"
        if "log" in first_error.details:
            warning += f" (the log is {first_error.details['log']})"
        return BuiltProjects(warnings=(warning,))

    def _build_adding_imports(
        self, projects: tuple[Project, ...], resolver: Resolver, runtime_requirements: Sequence[str]
    ) -> BuiltProjects:
        """Build the projects, trying again with more tools whenever the build shows that one is missing."""
        extra_tools: list[str] = []
        while True:
            try:
                return self._build(projects, resolver, extra_tools)
            except CannotRun as error:
                wanted = missing_build_tools(error)
                if not wanted and error.details.get("module"):
                    wanted = list(runtime_requirements)
                if set(wanted) <= set(extra_tools):
                    raise
                extra_tools += wanted

    def _build(self, projects: tuple[Project, ...], resolver: Resolver, extra_tools: Sequence[str]) -> BuiltProjects:
        context = self._context
        sources = []
        for tree in self._trees.values():
            sources += [(tree, project) for project in projects]
        system, tools = resolver.build_system(sources, extra=extra_tools)
        rust = add_crates(system, sources, context)
        states = build_states(
            self._trees, projects, rust.system, context, is_test_file=self._is_test_file, share_compiled=True
        )
        return BuiltProjects(projects, tools, states, (*tools.warnings, *rust.warnings), rust.crates)

    def _offering_no_build(self, error: CannotRun) -> CannotRun:
        """Return the error with `--no-build` in its hint, unless the fix changes something that is compiled."""
        trees = list(self._trees.values())
        changed = changed_paths(trees[0].files, trees[-1].files)
        if any(is_compiler_input(path) and not self._is_test_file(path) for path in changed):
            return error
        offer = "if the tests need no compiled module, pack with --no-build"
        hint = f"{error.hint}; {offer}" if error.hint else offer
        return type(error)(error.reason, error.message, hint, error.details)

    def _has_native_sources(self, folder: str) -> bool:
        """Return whether the project in a folder has code that must be compiled, on any side."""
        for tree in self._trees.values():
            for path in tree.files:
                is_native = _NATIVE_SOURCE.fullmatch(path) and paths.is_within(path, folder)
                if is_native and not _FOLDER_THAT_IS_NOT_BUILT.search(path) and not self._is_test_file(path):
                    return True
        return False
