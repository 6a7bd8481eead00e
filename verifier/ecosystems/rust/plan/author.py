"""Plan the environment of a Rust project: a toolchain, a linker or a C compiler, crates and features."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.rust.runs import CargoTestRun
from verifier.ecosystems.layered.plan.hints import LayeredHints
from verifier.ecosystems.layered.plan.planner import layered_plan
from verifier.ecosystems.layered.plan.writing import LayeredWriting
from verifier.ecosystems.planning import Conclusion, Feedback, Plan, PlanRequest, Plans, Surroundings
from verifier.ecosystems.rust.manifests import with_test_settings
from verifier.ecosystems.rust.plan.crates import Crates, gather_crates
from verifier.ecosystems.rust.plan.discovery import RustDiscovery, refuse_doctests
from verifier.ecosystems.rust.plan.features import features_to_try
from verifier.ecosystems.rust.plan.setup import CargoSetup
from verifier.ecosystems.rust.second_parser import check_splices
from verifier.ecosystems.rust.syntax import SYNTAXES
from verifier.ecosystems.rust.targets import manifest_of, target_for, workspace_of
from verifier.ecosystems.rust.toolchain import capture_toolchain, toolchain_named
from verifier.sandbox.context import Context
from verifier.source.config_files import string, table
from verifier.toolchains.c_compiler import CompilerKind, capture_c_compiler, has_c_compiler
from verifier.toolchains.rustup import RustToolchain, installed_toolchains, wanted_channel

_LACKS_C_COMPILER = re.compile(rb"cannot execute .cc1|failed to find tool|error occurred in cc-rs|ToolNotFound")
_NEEDS_NIGHTLY = re.compile(rb"error\[E0554\]|requires a nightly version of Cargo|only accepted on the nightly")
_CRATE_FAILED = re.compile(rb"(?m)^ *--> /wheels/|failed to run custom build command")


class RustWriting(LayeredWriting):
    """Recognises a test in Rust."""

    language = "Rust"
    suffix = ".rs"
    fence_labels = ("rust", "rs")
    framework = "cargo test"
    test_pattern = re.compile(rb"#\[\s*(\w+::)*test\b")

    def module_path(self, name: str, surroundings: Surroundings) -> str:
        return paths.join(surroundings.project, f"tests/{name}.rs")

    def framework_for(self, runner: str | None) -> str:
        return self.framework

    def is_source(self, data: bytes) -> bool:
        return not SYNTAXES[0].parse(data).has_error


class RustPlanner:
    """Implements `planning.Planner`."""

    discovery = RustDiscovery()
    runners = (CargoSetup(),)
    hints = LayeredHints()
    test_writing = RustWriting()

    def plans(self, request: PlanRequest, context: Context) -> Plans:
        return _Search(request, context).plans()


@dataclass(frozen=True)
class _Attempt:
    plan: Plan
    feedback: Feedback

    @property
    def merit(self) -> tuple[bool, int, bool]:
        """A key that is greater for a better attempt. It ignores how many tests ran, since features add tests."""
        rank = self.feedback.rank
        return rank.is_complete, rank.flips, rank.tests_run > 0

    @property
    def logs(self) -> bytes:
        return b"\n".join([*self.feedback.suspect_logs, *self.feedback.all_logs])


class _Search:
    """Tries the likeliest environment, mends what its builds lack, and then tries further features."""

    def __init__(self, request: PlanRequest, context: Context) -> None:
        assert isinstance(request.run, CargoTestRun)
        self._request = request
        self._run = request.run
        self._context = context
        self._sides = request.sides_for(request.run)
        if FIXED in self._sides.states and request.likely_tests is not None and not request.likely_tests:
            refuse_doctests(self._sides.states[BUGGY], self._sides.states[FIXED], self._sides.is_test_file)
        check_splices(self._sides)
        targets = filter(None, (target_for(request.tree, module) for module in request.modules))
        self._package = next((target.package for target in targets), request.run.directory)
        self._project = workspace_of(request.tree, self._package)
        self._warnings: list[str] = []
        self._toolchain = self._first_toolchain()
        self._crates = self._gather_crates(by_date=True)
        self._compiler: CompilerKind = "c" if "cc" in self._crates.names and has_c_compiler() else "linker"

    def plans(self) -> Plans:
        attempts: list[_Attempt] = []
        for features in self._feature_sets(attempts):
            while True:
                plan = self._plan(features)
                feedback = yield plan
                attempts.append(_Attempt(plan, feedback))
                if feedback.rank.is_complete or not self._mend(attempts[-1], may_change_toolchain=len(attempts) == 1):
                    break
            if feedback.rank.is_complete:
                break
        best = max(attempts, key=lambda attempt: attempt.merit)
        return Conclusion(best.plan, toolchain_advice=self._toolchain_advice(best))

    def _feature_sets(self, attempts: Sequence[_Attempt]) -> Iterator[set[str]]:
        """Yield the features to try next. Each choice can cost a build of the crates, so all are a last resort."""
        if any("features" in argument or argument.startswith("-F") for argument in self._run.args):
            yield set()  # the author has chosen
            return
        request = self._request
        tests = request.modules if request.likely_tests is None else request.likely_tests
        choices = features_to_try(request.tree, request.modules, tests, self._sides.changed)
        yield choices.required
        if choices.mentioned != choices.required:
            yield choices.mentioned
        if choices.usable != choices.mentioned and not any(each.feedback.rank.tests_run for each in attempts):
            yield choices.usable

    def _plan(self, features: set[str]) -> Plan:
        layers = [capture_toolchain(self._toolchain, self._context), capture_c_compiler(self._compiler, self._context)]
        return layered_plan(
            self._request,
            self._context,
            layers=layers,
            dependencies=self._crates.packed,
            project=self._project,
            run=replace(self._run, features=tuple(sorted(features))),
            warnings=[*self._warnings, *self._crates.warnings],
        )

    def _mend(self, attempt: _Attempt, *, may_change_toolchain: bool) -> bool:
        """Change one thing that may have kept the tests from being built, and return whether there was one."""
        if not attempt.feedback.load_errors:
            return False
        if _LACKS_C_COMPILER.search(attempt.logs) and self._compiler != "c++" and has_c_compiler("c++"):
            self._compiler = "c++"
            return True
        if _NEEDS_NIGHTLY.search(attempt.logs):
            if not may_change_toolchain or self._request.options.toolchain or self._toolchain.is_nightly:
                return False
            nightly = next((each for each in installed_toolchains().values() if each.is_nightly), None)
            if nightly is None:
                return False
            self._toolchain = nightly
            return True
        if _CRATE_FAILED.search(attempt.logs) and self._crates.is_dated and not self._request.options.exclude_newer:
            self._crates = self._gather_crates(by_date=False)
            self._warnings.append("the crates of the fix's date do not compile, so cargo took the newest that suit")
            return True
        return False

    def _first_toolchain(self) -> RustToolchain:
        """Return the toolchain that the author names, or else the project's if it is installed, or else the default."""
        if self._request.options.toolchain:
            wanted = self._request.options.toolchain
            return toolchain_named(None if wanted == "local" else wanted)
        default = toolchain_named(None)
        channel = wanted_channel(self._request.tree, self._package)
        if channel and "/" not in channel:
            for name in (channel, channel.partition("-")[0]):  # any nightly is nearer to a dated one than stable is
                try:
                    return toolchain_named(name)
                except CannotRun:
                    continue
            self._warnings.append(
                f"the project asks for Rust {channel}, which is not installed, so exf used {default.release}"
            )
        candidates = (default, *installed_toolchains().values())
        return next((each for each in candidates if not self._is_too_old(each)), default)

    def _least_version(self) -> str:
        """Return the package's `rust-version`, or "" if it has none."""
        own = table(manifest_of(self._request.tree, self._package), "package")
        shared = table(manifest_of(self._request.tree, self._project), "workspace", "package")
        return string(own.get("rust-version")) or string(shared.get("rust-version")) or ""

    def _is_too_old(self, toolchain: RustToolchain) -> bool:
        return _numbers(toolchain.release) < _numbers(self._least_version())

    def _gather_crates(self, *, by_date: bool) -> Crates:
        sides = [with_test_settings(tree, self._run.manifests) for tree in self._sides.trees.values()]
        date = self._request.options.exclude_newer or self._request.date
        return gather_crates(sides, self._project, self._toolchain, date if by_date else None, self._context)

    def _toolchain_advice(self, attempt: _Attempt) -> str | None:
        if not attempt.feedback.load_errors:
            return None
        if self._is_too_old(self._toolchain):
            return f"the project needs Rust {self._least_version()} or later: install it, and name it with --toolchain"
        if _NEEDS_NIGHTLY.search(attempt.logs):
            return (
                "the project needs a nightly Rust: run `rustup toolchain install nightly`, and add --toolchain nightly"
            )
        if _LACKS_C_COMPILER.search(attempt.logs):
            return "a crate could not compile its C code, for which exf carries GCC and the C library's headers only"
        return None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
