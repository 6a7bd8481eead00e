"""Make the tree of a patch or an agent fit for grading, and tell what was set aside.

A change may gain only by what it does to the product. `ChangeFilter.source` comes before the build, and
`ChangeFilter.built` after it.
"""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from exhibit_format.git.trees import Files, Tree, changed_paths, folders_of, lay_over
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.sides import Sides, with_test_files
from exhibit_format.rules.test_file_rules import TestFiles
from verifier.ecosystems.capabilities import PatchGuard, TrustedCode
from verifier.ecosystems.interfaces import Environment, RunSettings
from verifier.ecosystems.registry import capabilities_for
from verifier.support.errors import NotProven
from verifier.support.wording import some_of
from verifier.trial.harness import Harness


@dataclass(frozen=True)
class SetAside:
    """The parts of a change that have no effect on its grade.

    `test_support` are expected answers and helpers outside the test folders. `shadowing` modules do run, but they are
    named like standard or installed ones.
    """

    test_files: tuple[str, ...] = ()
    test_support: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    startup_modules: tuple[str, ...] = ()
    shadowing: tuple[str, ...] = ()
    build_files: tuple[str, ...] = ()

    def warnings(self, runner: str) -> list[str]:
        """Return a sentence for each kind of thing that was set aside. `runner` is the runner's name for people."""
        sentences = {
            "the exhibit's test files are used, and not the code's": self.test_files,
            "changes to files that only the tests use are set aside": self.test_support,
            "changes to how the tests are built or started are set aside": self.build_files,
            f"{runner} plugins that the code adds are not loaded": self.plugins,
            "start-up modules that the code adds are not run": self.startup_modules,
            "the code has modules of its own named like standard or installed ones": self.shadowing,
        }
        return [f"{text}: {some_of(items)}" for text, items in sentences.items() if items]


class ChangeFilter:
    """Sets aside what a change to one project may not gain by.

    `sides` and `builds` are trusted: the start, and then the reference fix if there is one.
    The last side has the tests. `test_modules` hold those that will be run.
    """

    def __init__(
        self,
        environment: Environment,
        settings: RunSettings,
        sides: Sides,
        builds: Mapping[str, Tree],
        test_modules: Collection[str] = (),
    ) -> None:
        self._environment = environment
        self._settings = settings
        self._sides = sides
        self._rule = run_kind(settings).test_file_rule
        self._test_modules = test_modules
        self._states = list((sides.states or sides.trees).values())
        *_, self._reference = sides.trees.values()
        self._changed_by_fix = sides.changed if len(sides.trees) > 1 else frozenset()
        self._trusted = TrustedCode(settings.directory, self._states, sides, list(builds.values()))

    @cached_property
    def guard(self) -> PatchGuard:
        """The ecosystem's part of the work. Raise CannotRun if it has none."""
        return capabilities_for(self._environment).patch_guard(self._trusted)

    def source(self, code: Files, side: str, opened_by_tests: Collection[str] = ()) -> tuple[Sides, SetAside]:
        """Return the code as the one side `side`, with the trusted tests, test support and plugins.

        The code's blobs are in the store of the trusted trees. `opened_by_tests` are paths that a trace showed only
        test code to open.
        """
        support = self.test_support(code, opened_by_tests)
        build_files = self.build_files(code)
        # From the start and not from the reference fix, or an edit to such a file would earn the fix's version of it.
        filtered = _with_files_of(self._states[0].files, self.restored(code, support), build_files)
        sides = self.with_trusted_tests(filtered, side)
        known = [sides.trees[side], *self._states]
        edited_tests = []
        for path in filter(sides.is_test_file, code):
            if all(tree.files.get(path) != code[path] for tree in known):
                edited_tests.append(path)
        tracked, plugins = self.guard.guard_source(sides.trees[side])
        set_aside = SetAside(
            tuple(sorted(edited_tests)), tuple(support), tuple(plugins), build_files=tuple(build_files)
        )
        return dataclasses.replace(sides, trees={side: tracked}), set_aside

    def built(self, harness: Harness, side: str, set_aside: SetAside) -> tuple[Harness, SetAside]:
        """Return the harness without the plugins that the side's build adds, and all that is now set aside.

        Raise NotProven if the side has a module that would take the place of the runner.
        """
        plugins = set_aside.plugins
        if side in harness.builds:
            build, built_plugins = self.guard.guard_build(harness.builds[side])
            if built_plugins:
                plugins += tuple(built_plugins)
                harness = dataclasses.replace(harness, builds={**harness.builds, side: build})
        shadowing = self.guard.shadowing(harness.sides.trees[side].files, harness.installation)
        if shadowing.runner:
            names = some_of(shadowing.runner)
            message = f"the code has its own {names}, which would take the place of what runs the tests"
            raise NotProven("shadows-runner", message)
        return harness, dataclasses.replace(
            set_aside,
            plugins=plugins,
            startup_modules=tuple(shadowing.startup),
            shadowing=tuple(sorted(shadowing.installed)),
        )

    def test_support(self, code: Files, opened_by_tests: Collection[str] = ()) -> list[str]:
        """Return the files that the code changes, the reference fix left alone, and only the tests use."""
        changed = changed_paths(self._reference.files, code) - self._changed_by_fix
        product = sorted(path for path in changed if not self._sides.is_test_file(path))
        return [path for path in product if path in opened_by_tests or self.guard.serves_only_tests(path)]

    def restored(self, code: Files, paths: Collection[str]) -> Files:
        """Return the code with these paths as the trusted code has them."""
        return _with_files_of(self._reference.files, code, paths)

    def build_files(self, code: Files) -> list[str]:
        """Return the product's files with which the code would change how the tests are built or started."""
        changed = self.guard.changed_build_files(Tree(self._reference.objects, code))
        return [path for path in changed if not self._sides.is_test_file(path)]

    def new_test_files(self, code: Files) -> list[str]:
        """Return the test files that the code adds, if they could act on the trusted tests."""
        if not self.guard.loads_new_test_files:
            return []
        is_test_file = self._test_files_with_those_of(code)
        return [path for path in code.keys() - self._reference.files.keys() if is_test_file(path)]

    def with_trusted_tests(self, code: Files, side: str) -> Sides:
        """Return the code as the one side `side`, with the trusted test files in place of its own."""
        state = Tree(self._reference.objects, code)
        is_test_file = self._test_files_with_those_of(code)
        return with_test_files({side: state}, self._reference, is_test_file, self._settings.config, self._rule)

    def _test_files_with_those_of(self, code: Collection[str]) -> TestFiles:
        """Return the trusted test files and the code's. The code cannot turn trusted product into a test file."""
        # A module of further tests may lie beside the product. What the fix changes is product, whatever its name.
        modules = set(filter(self._rule.is_named_as_test, self._test_modules)) - self._changed_by_fix
        trusted = TestFiles(self._sides.is_test_file.places | modules, self._sides.is_test_file.removed)
        product = {path for state in self._states for path in state.files if not trusted(path)}
        of_the_code = self._rule.derive(code, set(filter(trusted, self._test_modules)), None, (), trusted.removed)
        return TestFiles(trusted.places | (of_the_code.places - product - folders_of(product)), trusted.removed)


def _with_files_of(trusted: Files, code: Files, paths: Collection[str]) -> Files:
    """Return the code with these paths as `trusted` has them, and without those of them that it lacks."""
    unwanted = set(paths)
    kept = {path: entry for path, entry in code.items() if path not in unwanted}
    return lay_over(kept, {path: trusted[path] for path in paths if path in trusted})
