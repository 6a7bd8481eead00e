"""Plan the environment of a JavaScript project: first with what its tests seem to need, then with more."""

from collections.abc import Generator
from dataclasses import dataclass

from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.model.flip import BUGGY
from exhibit_format.rules.node.runs import NodeRun
from verifier.ecosystems.layered.plan.planner import layered_plan
from verifier.ecosystems.node.declarations import Declarations, Unpinned
from verifier.ecosystems.node.plan.advice import dependency_advice
from verifier.ecosystems.node.plan.assembly import assemble, check_suits_sides
from verifier.ecosystems.node.plan.builds import build_commands, build_words, lacks_entry
from verifier.ecosystems.node.plan.closure import Catalog, Closure, Need
from verifier.ecosystems.node.plan.downloads import Downloads
from verifier.ecosystems.node.plan.hoisting import hoist
from verifier.ecosystems.node.plan.install_scripts import InstallScripts
from verifier.ecosystems.node.plan.missing import Missing
from verifier.ecosystems.node.plan.needs import NeedFinder, names_in
from verifier.ecosystems.node.plan.node_choice import NodeChoice, choose_node
from verifier.ecosystems.node.plan.patching import ChangedFiles, patched_files
from verifier.ecosystems.node.plan.platforms import Platform
from verifier.ecosystems.node.plan.project_choice import project_folder
from verifier.ecosystems.node.plan.resolving import Resolver
from verifier.ecosystems.node.tarballs import write_tarball
from verifier.ecosystems.node.toolchain import capture_node, find_node
from verifier.ecosystems.planning import Conclusion, Feedback, Plan, PlanRequest, Plans
from verifier.ecosystems.registry import ecosystem_for
from verifier.rootfs.layers.libraries import capture_libraries
from verifier.sandbox.context import Context
from verifier.source.config_files import read_text
from verifier.support.wording import some_of

_MAX_GUESSES = 4  # further plans that add only what is named, before one that has everything


@dataclass(frozen=True)
class _Choice:
    """What a plan is made from."""

    needs: frozenset[Need]
    built: frozenset[str] = frozenset()  # the members that are built

    def plus(self, needs: set[Need]) -> "_Choice":
        return _Choice(self.needs | needs, self.built)


@dataclass(frozen=True)
class _Attempt:
    """A plan, and what became of it."""

    choice: _Choice
    closure: Closure
    node: NodeChoice
    plan: Plan
    feedback: Feedback
    missing: Missing

    @property
    def is_broken(self) -> bool:
        """Whether the tests do not work where they should."""
        feedback = self.feedback
        ran_nothing = not feedback.rank.is_complete and not feedback.rank.tests_run
        return feedback.tests_misbehave or bool(feedback.load_errors) or ran_nothing


class Planning:
    """The search for one request's environment."""

    def __init__(self, request: PlanRequest, context: Context) -> None:
        assert isinstance(request.run, NodeRun)
        find_node(request.options.toolchain)  # without one, nothing is worth fetching
        self._request = request
        self._context = context
        self._run = request.run
        self._sides = request.sides_for(request.run)
        folder = project_folder(request.tree, request.run.directory)
        # The side on which the tests should work comes first.
        side_names = sorted(self._sides.trees, key=lambda name: name == BUGGY)
        self._declarations = [Declarations.of(self._sides.trees[name], folder) for name in side_names]
        self._project = self._declarations[0].project
        self._resolver = Resolver(self._project, request.options.exclude_newer or request.date, context)
        downloads = Downloads(read_text(request.tree, paths.join(folder, ".npmrc")) or "", context)
        platform = Platform.of_sandbox(context.sandbox.platform)
        self._catalog = Catalog(self._declarations, downloads, self._resolver, platform)
        self._install_scripts = InstallScripts(context)
        places = [request.run.directory, *request.modules]
        self._tested = {member.folder for place in places for member in self._project.members_above(place)}

    def plans(self) -> Plans:
        attempts: list[_Attempt] = []
        choice: _Choice | None = _Choice(self._guessed_needs(frozenset()))
        failure = None
        while choice is not None:
            try:
                attempts.append((yield from self._attempt(choice)))
            except CannotRun as error:
                if not attempts or error.reason == "interrupted":
                    raise
                failure = error
                break
            choice = self._next_choice(attempts)
        return self._conclude(attempts, failure)

    def _attempt(self, choice: _Choice) -> Generator[Plan, Feedback, _Attempt]:
        closure = self._catalog.closure(choice.needs, self._tested)
        manifests = [download.manifest for download in closure.downloads.values()]
        node = choose_node(self._project, self._run.directory, manifests, self._request.options.toolchain)
        plan = self._plan(choice, closure, node)
        feedback = yield plan
        return _Attempt(choice, closure, node, plan, feedback, Missing.of(feedback))

    def _plan(self, choice: _Choice, closure: Closure, node: NodeChoice) -> Plan:
        context = self._context
        layers = [capture_node(node.node, context)]
        library_names = {name for download in closure.downloads.values() for name in download.libraries}
        libraries = capture_libraries(library_names, context) if library_names else None
        if libraries:
            layers.append(libraries)
        places = hoist(closure, self._declarations)

        def plan_with(changed: ChangedFiles) -> Plan:
            overlays = {package: write_tarball(files) for package, files in changed.items() if files}
            dependencies = assemble(closure, places, overlays, context.cache)
            check_suits_sides(dependencies, self._declarations)
            return layered_plan(
                self._request,
                context,
                layers=layers,
                dependencies=dependencies,
                project=self._project.folder,
                run=self._run_with(choice.built),
                warnings=self._warnings(closure, [name for name, _ in overlays]),
            )

        patched = patched_files(self._project, closure)
        plan = plan_with(patched)
        if not self._request.options.install_scripts:
            return plan
        system = ecosystem_for(plan.environment).install(plan.environment, lambda digests: plan.blobs, context).system
        return plan_with(self._install_scripts.run(closure, places, patched, node.node, system))

    def _run_with(self, built: frozenset[str]) -> NodeRun:
        if not built:
            return self._run
        return replace(self._run, build=build_commands(self._project, self._run.directory, built))

    def _guessed_needs(self, built: frozenset[str]) -> frozenset[Need]:
        finder = NeedFinder(self._catalog, self._run)
        files = [*self._request.modules]
        if len(self._sides.trees) > 1:
            files += sorted(filter(self._request.is_under_test, self._sides.changed))
        builds = build_words(self._project, built)
        if self._run.build:
            builds[self._run.directory] = [word for command in self._run.build for word in command]
        return frozenset(finder.find(self._sides.trees.values(), files, builds))

    def _next_choice(self, attempts: list[_Attempt]) -> _Choice | None:
        """Return what to try after the last attempt, or None if nothing is likely to do better."""
        last = attempts[-1]
        choice = last.choice
        may_guess = len(attempts) <= _MAX_GUESSES
        left_out = self._catalog.everything(self._tested | choice.built) - last.closure.needs
        named = self._missing_needs(last) - last.closure.needs
        if named:
            return choice.plus(named if may_guess else named | left_out)
        if last.feedback.rank.is_complete and not last.is_broken:
            return None
        to_build = self._members_to_build(last)
        if to_build:
            built = choice.built | to_build
            return _Choice(choice.needs | self._guessed_needs(built), built)
        mentioned = names_in(last.missing.trouble, [name for _, name in left_out])
        if mentioned and may_guess:
            return choice.plus({(folder, name) for folder, name in left_out if name in mentioned})
        if not left_out or not last.is_broken:
            return None
        # The root of a workspace has the tools for documents and releases, so its dependencies come last.
        of_members = {(folder, name) for folder, name in left_out if folder != self._project.folder}
        return choice.plus(of_members or left_out)

    def _missing_needs(self, attempt: _Attempt) -> set[Need]:
        """Return the declarations of the packages that the runs could not find."""
        needs = set()
        for name in sorted(attempt.missing.packages):
            declared = {self._catalog.find(folder, name) for folder in attempt.closure.in_use} - {None}
            needs |= declared or {self._catalog.add_undeclared(name)}
        return {need for need in needs if need}

    def _members_to_build(self, attempt: _Attempt) -> set[str]:
        """Return further members whose build may make the files that the tests could not find."""
        project, missing, built = self._project, attempt.missing, attempt.choice.built
        lacks_own_code = missing.files_of_tree or missing.packages & project.folders_by_name.keys()
        if self._run.build or self._request.options.no_build or not lacks_own_code:
            return set()
        members = {folder for folder in attempt.closure.in_use & project.members.keys() if lacks_entry(project, folder)}
        if missing.files_of_tree and members <= built:
            members = self._members_with_the_tests()
        return {folder for folder in members - built if build_words(project, [folder])}

    def _members_with_the_tests(self) -> set[str]:
        """Return the folder of the nearest member above each test module."""
        folders = set()
        for module in self._request.modules:
            members = self._project.members_above(module)
            if members:
                folders.add(members[0].folder)
        return folders

    def _warnings(self, closure: Closure, changed_packages: list[str]) -> list[str]:
        side = self._declarations[0]
        warnings = list(dict.fromkeys(self._resolver.warnings + self._install_scripts.warnings))
        unpinned = [
            name for folder, name in closure.needs if isinstance(self._catalog.declared[folder][name], Unpinned)
        ]
        if side.lock_problem:
            warnings.append(f"{side.file} cannot be read, so versions were chosen by date: {side.lock_problem}")
        elif side.lock and unpinned:
            warnings.append(f"{side.file} does not pin {some_of(unpinned)} as declared, so the date decided")
        for name, source in sorted(closure.unavailable.items()):
            warnings.append(f"{name} was left out, since it comes from {source}")
        if changed_packages:
            names = some_of(changed_packages)
            warnings.append(f"what patches or install scripts changed in {names} is packed on your word")
        return warnings

    def _conclude(self, attempts: list[_Attempt], failure: CannotRun | None) -> Conclusion:
        """Return the best attempt: the first and so the smallest among equals, or the last if none was good enough."""
        # A flip does not count while the runs miss a package that the project has.
        sound = [attempt for attempt in attempts if not self._missing_needs(attempt) - attempt.closure.needs]
        if not sound and failure:
            raise failure
        best = max(sound or attempts, key=lambda attempt: attempt.feedback.rank)
        if not best.feedback.rank.flips and attempts[-1].feedback.rank == best.feedback.rank:
            best = attempts[-1]
        builds = bool(self._run.build or best.choice.built)
        advice = dependency_advice(best.closure, best.missing, self._request.options, builds)
        if failure:
            advice = f"a plan with more dependencies failed: {failure.message}"
        blames_node = best.is_broken and not advice  # the caller shows only one of the two
        return Conclusion(
            best.plan, dependency_advice=advice, toolchain_advice=best.node.advice if blames_node else None
        )
