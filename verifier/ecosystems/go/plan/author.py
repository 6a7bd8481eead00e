"""The author's half of Go: plan the toolchain and the modules for a project's tests."""

import re
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.go.runs import GoTestRun
from verifier.ecosystems.go.flags import split_flags
from verifier.ecosystems.go.modules import nearest_file
from verifier.ecosystems.go.plan.discovery import GoDiscovery
from verifier.ecosystems.go.plan.fetching import Needs, fetch_modules
from verifier.ecosystems.go.plan.go_mod import is_outside_workspace, required_modules
from verifier.ecosystems.go.plan.hints import GoHints
from verifier.ecosystems.go.plan.setup import GoTestSetup
from verifier.ecosystems.go.plan.toolchain_choice import choose_toolchain
from verifier.ecosystems.go.toolchains import capture_toolchain
from verifier.ecosystems.go.written_tests import parsed
from verifier.ecosystems.layered.plan.planner import layered_plan
from verifier.ecosystems.layered.plan.writing import LayeredWriting
from verifier.ecosystems.planning import Conclusion, Plan, PlanRequest, Plans, Surroundings
from verifier.sandbox.context import Context
from verifier.support.wording import some_of
from verifier.toolchains.c_compiler import capture_c_compiler, has_c_compiler

_RACE = re.compile(r"(?i)\b(races?|racy|racing|concurren\w+|thread.?saf\w+)\b")


class GoWriting(LayeredWriting):
    """Implements `planning.TestWriting`."""

    language = "Go"
    suffix = ".go"
    fence_labels = ("go", "golang")
    framework = "go test"
    test_pattern = re.compile(rb"(?m)^func (Test|Fuzz|Example)")

    def module_path(self, name: str, surroundings: Surroundings) -> str:
        """Return a path in the changed package, where a test can use names that are not exported."""
        neighbour = next(iter(surroundings.changed_sources), surroundings.nearest_module)
        folder = paths.parent(neighbour) if neighbour else surroundings.project
        return paths.join(folder, f"{name}_test.go")

    def is_source(self, data: bytes) -> bool:
        root = parsed(data)
        return not root.has_error and any(node.type == "package_clause" for node in root.children)


class GoPlanner:
    """Implements `planning.Planner`."""

    discovery = GoDiscovery()
    runners = (GoTestSetup(),)
    hints = GoHints()
    test_writing = GoWriting()

    def plans(self, request: PlanRequest, context: Context) -> Plans:
        """Yield the plan that go.mod gives. If nothing flips and the fix speaks of a race, add the race detector."""
        assert isinstance(request.run, GoTestRun)
        plan = _plan(request, request.run, context)
        feedback = yield plan
        ran_without_a_flip = feedback.rank.tests_run and not feedback.rank.flips
        may_be_a_race = _RACE.search(request.summary) and not split_flags(request.run.args).detects_races
        if ran_without_a_flip and may_be_a_race and has_c_compiler():
            context.progress.note("no test flips, and the fix speaks of a race, so exf tries the race detector")
            with_detector = _plan(request, replace(request.run, args=("-race", *request.run.args)), context)
            if (yield with_detector).rank.flips:
                return Conclusion(with_detector)
        return Conclusion(plan)


def _plan(request: PlanRequest, proposed: GoTestRun, context: Context) -> Plan:
    folders = list(dict.fromkeys(map(paths.parent, request.modules)))
    manifests = _nearest_files(request.tree, folders, "go.mod")
    run = _settings_for_modules(proposed, manifests, request.tree, request.sides_for(proposed).trees.values())
    if run.env.get("GOWORK") != "off":
        manifests += _nearest_files(request.tree, folders, "go.work")
    trees = request.sides_for(run).trees.values()
    toolchain = choose_toolchain(request.options.toolchain, trees, manifests or ["go.mod"])
    layers = [capture_toolchain(toolchain, context)]

    context.progress.step("Fetching the modules that the tests need")
    needs = fetch_modules(toolchain, run, trees, folders, context)
    if needs.compiler:
        layers.append(capture_c_compiler(needs.compiler, context))
    return layered_plan(
        request,
        context,
        layers=layers,
        dependencies=needs.dependencies,
        project=run.directory,
        run=replace(run, cgo=bool(needs.compiler)),
        warnings=_warnings(needs),
    )


def _nearest_files(tree: Tree, folders: Sequence[str], name: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (nearest_file(tree, folder, name) for folder in folders))))


def _settings_for_modules(run: GoTestRun, manifests: Sequence[str], tree: Tree, sides: Collection[Tree]) -> GoTestRun:
    """Return the settings with what the modules of the tests call for. `tree` is the state with the tests."""
    module_files: list[str] = []
    for manifest in manifests:
        required = required_modules(tree, manifest)
        if any(required - required_modules(side, manifest) for side in sides):
            module_files += filter(tree.is_file, (manifest, manifest.removesuffix(".mod") + ".sum"))
    env = dict(run.env)
    if any(is_outside_workspace(tree, manifest) for manifest in manifests):
        env["GOWORK"] = "off"
    return replace(run, module_files=tuple(module_files), env=env)


def _warnings(needs: Needs) -> list[str]:
    warnings = []
    first, last = needs.versions[0], needs.versions[-1]
    changed = [module for module, version in last.items() if first.get(module, version) != version]
    if changed:
        warnings.append(f"the fix also changes the version of {some_of(changed)}, and each side is built with its own")
    if needs.cgo_packages and not needs.compiler:
        warnings.append(f"cgo is off for {some_of(needs.cgo_packages)}, since gcc is not installed")
    return warnings
