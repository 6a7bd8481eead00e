"""Say how well pytest suits a project's tests, and propose its run settings."""

import re

from msgspec.structs import replace

from exhibit_format.git import paths
from exhibit_format.model.environment import PytestRun, PytestRun2
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.python.runners.doctests import TEXT_SUFFIXES, doctest_modules
from verifier.ecosystems.python.runners.pytest_config import find_config, folders_above
from verifier.ecosystems.python.runners.pytest_discovery import PytestDiscovery
from verifier.ecosystems.python.runners.test_styles import style_of
from verifier.ecosystems.runner_choice import Evidence, RunnerChoice, RunnerRequest

_LISTS_TOOLS = re.compile(r"pyproject\.toml|setup\.(py|cfg)|tox\.ini|noxfile\.py|Pipfile|Makefile|.*requirements.*")
_NAMES_PYTEST = re.compile(rb"^[^#\n]*\bpy\.?test\b", re.MULTILINE)


class PytestSetup:
    """Implements `RunnerSetup` for pytest, which is the usual runner of Python projects."""

    name = "pytest"
    record_versions = (1, 2)

    def answers_to(self, name: str) -> bool:
        return name == self.name

    def title(self, run: RunSettings) -> str:
        return self.name

    def offer(self, request: RunnerRequest) -> RunnerChoice:
        run = self.as_named(request)
        evidence, reason = _evidence(request, run.config)
        return RunnerChoice(title=self.name, reason=reason, evidence=evidence, run=run, is_usual=True)

    def as_named(self, request: RunnerRequest) -> PytestRun:
        kind = PytestRun2 if request.record_version == 2 else PytestRun
        run = kind(
            directory=request.directory,
            config=find_config(request.tree, request.modules).path if request.modules else None,
            args=(*request.args, *_doctest_globs(request)),
            env=dict(request.env),
            timeout_seconds=request.timeout_seconds,
        )
        if not isinstance(run, PytestRun2):
            return run
        selectors = (*request.selectors, *request.further_selectors)
        with_doctests = doctest_modules(request.tree, selectors)
        test_modules = PytestDiscovery().test_modules(request.tree, with_doctests)
        return replace(run, doctest_modules=tuple(each for each in with_doctests if each not in test_modules))


def _doctest_globs(request: RunnerRequest) -> list[str]:
    """Return the options that make pytest read the selected text files which it would not take for doctests."""
    options = []
    for module in filter(request.tree.is_file, request.modules):
        if module.endswith((".py", *TEXT_SUFFIXES)):
            continue
        if module.endswith((".md", ".doctest")) and b">>>" in request.tree.read(module):
            options.append(f"--doctest-glob={paths.name(module)}")
    return options


def _evidence(request: RunnerRequest, config: str | None) -> tuple[Evidence, str]:
    """Return the strongest sign that the tests are meant for pytest, and the words for it."""
    tree = request.tree
    if config:
        return Evidence.CONFIGURED, f"{config} configures it"
    for module in filter(tree.is_file, request.modules):
        for folder in folders_above([module]):
            conftest = paths.join(folder, "conftest.py")
            if conftest in tree.files:
                return Evidence.CONFIGURED, f"{conftest} configures it"
        if module.endswith(".py") and style_of(tree.read(module)).imports_pytest:
            return Evidence.CONFIGURED, f"{module} imports it"
    listing = _file_that_lists_pytest(request)
    if listing:
        return Evidence.DECLARED, f"{listing} names it"
    return Evidence.POSSIBLE, "the project names no other runner for these tests"


def _file_that_lists_pytest(request: RunnerRequest) -> str | None:
    """Return a file of the project's tools or dependencies that names pytest, if there is one."""
    tree = request.tree
    folders = {request.directory, *folders_above(request.modules)}
    for path in sorted(tree.files):
        folder = paths.parent(path)
        in_listing_folder = folder == ".github/workflows" or paths.name(folder) == "requirements"
        is_listing = in_listing_folder or (folder in folders and _LISTS_TOOLS.fullmatch(paths.name(path)))
        if is_listing and tree.is_file(path) and _NAMES_PYTEST.search(tree.read(path)):
            return path
    return None
