"""Propose runs of the kind `unittest`: under `python -m unittest`, `manage.py test` or the project's own script."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import UnittestRun
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.python.plan.projects.import_paths import SOURCE_FOLDERS, is_package, package_root
from verifier.ecosystems.python.runners.doctests import doctest_modules
from verifier.ecosystems.python.runners.pytest_config import folders_above
from verifier.ecosystems.python.runners.test_styles import Style, style_of
from verifier.ecosystems.runner_choice import Evidence, RunnerChoice, RunnerRequest
from verifier.source.config_files import locate

_USES_DJANGO = re.compile(rb"django", re.IGNORECASE)
_STARTS_ANOTHER_RUNNER = re.compile(rb"^[^#\n]*\b(?:py\.?test|nose2?)\b", re.MULTILINE)
_READS_ARGUMENTS = re.compile(rb"\bargv\b|\bargparse\b|\boptparse\b|\bclick\b|\.main\(|\bTestProgram\b")


class UnittestSetup:
    """Implements `RunnerSetup` for `python -m unittest`."""

    name = "unittest"
    record_versions = (2,)

    def answers_to(self, name: str) -> bool:
        return name == self.name

    def title(self, run: RunSettings) -> str:
        return self.name

    def offer(self, request: RunnerRequest) -> RunnerChoice | None:
        if not _may_run(request):
            return None
        styles = _styles(request)
        is_its_style = bool(styles) and _finds_all_tests(request) and all(style.names_unittest for style in styles)
        return RunnerChoice(
            title=self.name,
            reason="the tests are written for it" if is_its_style else "it may find the tests too",
            evidence=Evidence.STYLE if is_its_style else Evidence.POSSIBLE,
            run=self.as_named(request),
            finds_all_tests=_finds_all_tests(request),
        )

    def as_named(self, request: RunnerRequest) -> UnittestRun:
        # As under `unittest discover -s tests`, a module outside any package can import those beside it.
        roots = {package_root(request.tree, module) for module in request.modules}
        label_root = roots.pop() if len(roots) == 1 else request.directory
        return replace(_plain_run(request), label_root=label_root)


class ScriptSetup:
    """Implements `RunnerSetup` for a script of the project that starts unittest, such as `tests/runtests.py`."""

    name = "runtests"
    record_versions = (2,)
    _file_names: Sequence[str] = ("runtests.py", "run_tests.py")

    def answers_to(self, name: str) -> bool:
        return name == self.name or (name.endswith(".py") and not DjangoSetup().answers_to(name))

    def title(self, run: RunSettings) -> str:
        assert isinstance(run, UnittestRun)
        return str(run.script)

    def offer(self, request: RunnerRequest) -> RunnerChoice | None:
        script = _nearest_file(request, self._file_names)
        if not script or not _may_run(request) or not self._starts_unittest(request.tree.read(script)):
            return None
        run = self._run_of(script, request)
        has_only_doctests = not _styles(request)
        return RunnerChoice(
            title=self.title(run),
            reason="it is the project's own command for its tests",
            evidence=Evidence.POSSIBLE if has_only_doctests else Evidence.ENTRY_POINT,
            run=run,
            finds_all_tests=_finds_all_tests(request),
        )

    def as_named(self, request: RunnerRequest) -> UnittestRun:
        name = request.runner or self.name
        file_names = self._file_names if name == self.name else [name]
        path = locate("", name)
        script = _nearest_file(request, file_names)
        if name != self.name and path and request.tree.is_file(path):
            script = path
        if not script:
            message = f"there is no {file_names[0]} in the tests' folder or above it"
            raise UsageError("bad-option", message, "give --runner the script's path from the root of the repository")
        return self._run_of(script, request)

    def _starts_unittest(self, source: bytes) -> bool:
        return not _STARTS_ANOTHER_RUNNER.search(source)

    def _run_of(self, script: str, request: RunnerRequest) -> UnittestRun:
        takes_labels = bool(_READS_ARGUMENTS.search(request.tree.read(script)))
        return replace(
            _plain_run(request),
            script=script,
            labels="modules" if takes_labels else "none",
            label_root=_label_root(script, request),
        )


class DjangoSetup(ScriptSetup):
    """Implements `RunnerSetup` for `manage.py test`, which starts whatever the settings name as `TEST_RUNNER`."""

    name = "django"
    _file_names = ("manage.py",)

    def answers_to(self, name: str) -> bool:
        return name == self.name or paths.name(name) in self._file_names

    def title(self, run: RunSettings) -> str:
        return f"{super().title(run)} test"

    def _starts_unittest(self, source: bytes) -> bool:
        return bool(_USES_DJANGO.search(source))

    def _run_of(self, script: str, request: RunnerRequest) -> UnittestRun:
        return replace(
            _plain_run(request),
            script=script,
            directory=paths.parent(script),
            args=("test", "--noinput", *request.args),
            label_root=_label_root(script, request),
        )


def _plain_run(request: RunnerRequest) -> UnittestRun:
    return UnittestRun(
        directory=request.directory,
        args=tuple(request.args),
        env=dict(request.env),
        timeout_seconds=request.timeout_seconds,
        doctest_modules=doctest_modules(request.tree, (*request.selectors, *request.further_selectors)),
    )


def _styles(request: RunnerRequest) -> list[Style]:
    """Return the style of each selected Python module, except for those of which only doctests run."""
    of_doctests = doctest_modules(request.tree, request.selectors)
    modules = [each for each in request.modules if each.endswith(".py") and each not in of_doctests]
    return [style_of(request.tree.read(module)) for module in modules if request.tree.is_file(module)]


def _may_run(request: RunnerRequest) -> bool:
    """Return whether unittest may find tests in the selected files."""
    if not request.modules or not all(module.endswith(".py") for module in request.modules):
        return False
    styles = _styles(request)
    if not styles:
        return bool(doctest_modules(request.tree, request.selectors))
    return any(style.may_have_test_cases for style in styles)


def _finds_all_tests(request: RunnerRequest) -> bool:
    return not any(style.has_plain_tests for style in _styles(request))


def _nearest_file(request: RunnerRequest, names: Sequence[str]) -> str | None:
    """Return the nearest file with one of these names, in a folder that holds all the selected modules."""
    for folder in folders_above(request.modules):
        for name in names:
            path = paths.join(folder, name)
            if request.tree.is_file(path):
                return path
    return None


def _label_root(script: str, request: RunnerRequest) -> str:
    """Return the folder from which a script's tests get their dotted names.

    That is the script's own, unless the tests' packages lie in a folder that the project puts on the import path.
    """
    tree = request.tree
    root = package_root(tree, script)
    if not all(paths.is_within(module, root) for module in request.modules):
        root = request.directory
    package_roots = {package_root(tree, module) for module in request.modules}
    if len(package_roots) != 1:
        return root
    package_folder = package_roots.pop()
    is_below_root = package_folder != root and paths.is_within(package_folder, root)
    if is_below_root and any(_is_imported_from(package_folder, module, tree) for module in request.modules):
        return package_folder
    return root


def _is_imported_from(folder: str, module: str, tree: Tree) -> bool:
    """Return whether a module's package seems to be imported from this folder, as with `src/shop` or `apps/shop`."""
    package = paths.relative(module, folder).partition("/")[0]
    if not is_package(tree, paths.join(folder, package)) or not tree.is_file(module):
        return False
    imports_it = re.compile(rb"^(?:from|import) %s\b" % re.escape(paths.to_bytes(package)), re.MULTILINE)
    return paths.name(folder) in SOURCE_FOLDERS or bool(imports_it.search(tree.read(module)))
