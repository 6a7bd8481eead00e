"""Build a dependency that has no wheel from its source archive, in the sandbox."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from packaging.utils import canonicalize_name

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.environment import Project
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.index.client import IndexClient, IndexFile
from verifier.ecosystems.python.plan.resolve.build_crates import add_crates
from verifier.ecosystems.python.plan.resolve.store import Resolved, download
from verifier.ecosystems.python.wheels.hooks import build_project
from verifier.sandbox.base import System
from verifier.sandbox.context import Context
from verifier.source.intake import read_sdist
from verifier.support.scratch import scratch_folder

# What old set-up scripts import without declaring it: the requirement for each module, by its name in lower case.
_UNDECLARED_BUILD_TOOLS = {
    "cython": "cython",
    "numpy": "numpy",
    "pip": "pip",
    "pkg_resources": "setuptools<81",
    "wheel": "wheel",
}
_GIVE_A_WHEEL = "give a wheel of it with --with PATH"


def missing_build_tools(error: CannotRun) -> list[str]:
    """Return the requirements that a failed build lacked: its `setup_requires`, or a well-known module's package."""
    tool = _UNDECLARED_BUILD_TOOLS.get(error.details.get("module", "").lower())
    return [tool] if tool else list(error.details.get("requirements", ()))


class BuildSystemMaker(Protocol):
    """Resolves and installs build tools, as `Resolver.build_system` does."""

    def __call__(
        self, sources: Sequence[tuple[Tree, Project]], *, extra: Sequence[str], subject: str
    ) -> tuple[System, Resolved]: ...


class SdistBuilder:
    """Builds source archives. Builds can nest, since a build tool may have no wheel either."""

    def __init__(self, client: IndexClient, make_build_system: BuildSystemMaker, context: Context) -> None:
        self.in_progress: list[str] = []  # the packages that are being built, the outermost first
        self._client = client
        self._make_build_system = make_build_system
        self._context = context
        self._outcomes: dict[tuple[IndexFile, str], Path | BuildError] = {}  # by archive and folder

    def build(self, name: str, sdist: IndexFile, project_folder: str = "") -> Path:
        """Return the path of a wheel of the package `name`, built from an archive."""
        details = {"packages": [name]}
        if name in self.in_progress:
            message = f"{name} has no wheel, and building it needs {name} itself"
            raise BuildError("build-failed", message, _GIVE_A_WHEEL, details)
        self.in_progress.append(name)
        try:
            wheel = self._build_once(name, sdist, project_folder)
        except (CannotRun, UsageError) as error:
            raise _error_about_dependency(error, name, sdist) from None
        finally:
            self.in_progress.pop()
        release = IndexFile(wheel.absolute().as_uri()).release
        if release is None or release[0] != canonicalize_name(name):
            message = f"{sdist.filename} built {wheel.name}, which is not a wheel of {name}"
            raise BuildError("build-failed", message, _GIVE_A_WHEEL, details)
        return wheel

    def _build_once(self, name: str, sdist: IndexFile, project_folder: str) -> Path:
        """Build an archive, or repeat the outcome of its earlier build. Each wider environment asks for it again."""
        outcome = self._outcomes.get((sdist, project_folder))
        if isinstance(outcome, BuildError):
            raise outcome
        if outcome is None:
            try:
                outcome = self._build_tree(name, self._fetch_tree(sdist), Project(path=project_folder))
            except BuildError as error:
                if self.in_progress == [name]:  # a nested build may fail only because of the builds around it
                    self._outcomes[sdist, project_folder] = error
                raise
            self._outcomes[sdist, project_folder] = outcome
        return outcome

    def _fetch_tree(self, sdist: IndexFile) -> Tree:
        objects = ObjectStore()
        with scratch_folder() as folder:
            archive = download(sdist, self._client, folder)
            return read_tree(objects, read_sdist(archive, objects))

    def _build_tree(self, name: str, tree: Tree, project: Project) -> Path:
        """Build a wheel, trying again whenever the build needs a tool that it did not declare."""
        context = self._context
        extra_tools: list[str] = []
        while True:
            try:
                system, _ = self._make_build_system([(tree, project)], extra=extra_tools, subject=name)
                system = add_crates(system, [(tree, project)], context).system
                context.progress.step(f"Building {name}, which has no wheel")
                return build_project(tree, project, system, context.sandbox, context.cache, subject=name).path
            except CannotRun as error:
                wanted = missing_build_tools(error)
                if set(wanted) <= set(extra_tools):
                    raise
                extra_tools += wanted


def _error_about_dependency(error: CannotRun | UsageError, name: str, sdist: IndexFile) -> CannotRun:
    """Return the error with the dependency as its culprit, and a hint that suits code that is not the author's."""
    hint = f"choose another version with --with {name}==VERSION, give a wheel with --with PATH, or try --python"
    if error.reason == "index-unreachable":
        hint = error.hint or hint
    elif "log" in error.details:
        hint += f"; the full log is {error.details['log']}"
    # A fault in a dependency's archive is no mistake in the user's command.
    error_class = type(error) if isinstance(error, CannotRun) else CannotRun
    message = f"{sdist.filename} had to be built: {error.message}"
    return error_class(error.reason, message, hint, error.details | {"packages": [name]})
