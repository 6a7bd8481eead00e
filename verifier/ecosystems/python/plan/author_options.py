"""Look up what the author's options name: projects, extras, groups, requirement files and the Python."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.install.capture import CapturedRuntime, capture_runtime
from verifier.ecosystems.python.install.interpreters import choose_interpreter
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, SetKind, normal
from verifier.ecosystems.python.plan.declared.requirement_files import read_host_requirements, read_requirements
from verifier.ecosystems.python.plan.declared.venv import Venv
from verifier.ecosystems.python.plan.projects.project_tree import ProjectTree
from verifier.ecosystems.python.plan.request import PlannerRequest
from verifier.ecosystems.python.plan.selection.catalog import SetCatalog
from verifier.sandbox.context import Context
from verifier.source.config_files import locate, read_text
from verifier.support.wording import abridged


def requested_projects(repository: ProjectTree, written: Iterable[str]) -> list[str]:
    """Return the folders of the projects that the author named. Raises UsageError for one that holds no project."""
    folders = []
    for text in written:
        folder = locate("", text)
        if folder is None or repository.metadata(folder) is None:
            known = [project or "." for project in repository.projects()]
            message = f"{text!r} has no pyproject.toml, setup.py or setup.cfg that declares a project"
            raise UsageError("unknown-project", message, _listing_hint("projects", known))
        folders.append(folder)
    return list(dict.fromkeys(folders))


def requested_sets(options: EnvironmentOptions, catalog: SetCatalog, tree: Tree) -> list[DeclaredSet]:
    """Return the extras, groups and files that the author named. Raises UsageError if one has an unusable entry."""
    named = _named_sets(catalog, "extra", options.extras) + _named_sets(catalog, "group", options.groups)
    named += [catalog.evaluate(_requirements_file(tree, file)) for file in options.requirement_files]
    for declared in named:
        dropped = [str(notice) for notice in declared.notices if notice.is_dropped]
        if dropped:
            hint = "correct or remove it; a requirement is NAME, NAME==VERSION, 'NAME @ URL' or a project's folder"
            raise UsageError("bad-requirement", abridged(dropped, 5), hint)
    return named


def capture_python(
    request: PlannerRequest,
    venv: Venv | None,
    repository: ProjectTree,
    config_folders: Sequence[str],
    required_python: str | None,
    context: Context,
) -> CapturedRuntime:
    """Return the runtime for the tests: the Python that the author named, or else one that suits the project."""
    options = request.options
    if options.image:
        from verifier.ecosystems.python.install.image import capture_image  # the Docker client is slow to import

        return capture_image(options.image, options.python, context.cache, context.progress, options.programs)
    venv_python = venv.python if venv else None
    interpreter = choose_interpreter(
        options.python or venv_python,
        pinned=_pinned_python(repository.tree, config_folders),
        requires=required_python,
        date=request.date,
    )
    return capture_runtime(interpreter, context.cache, context.progress, options.programs)


def _pinned_python(tree: Tree, folders: Sequence[str]) -> str | None:
    """Return the text of the first `.python-version` in these folders."""
    for folder in folders:
        text = read_text(tree, paths.join(folder, ".python-version"))
        if text:
            return text
    return None


def _named_sets(catalog: SetCatalog, kind: SetKind, written: Iterable[str]) -> list[DeclaredSet]:
    """Return the extras or groups with these names. Each entry of `written` may hold several, between commas."""
    sets = []
    for text in written:
        for name in map(str.strip, text.split(",")):
            found = [each for each in catalog.sets() if each.kind == kind and each.name == normal(name)]
            if not found:
                raise _unknown_set(catalog, kind, name)
            sets += found
    return sets


def _unknown_set(catalog: SetCatalog, kind: SetKind, name: str) -> UsageError:
    other_kinds = [each.kind for each in catalog.sets() if each.name == normal(name)]
    if other_kinds and other_kinds[0] in ("extra", "group"):
        hint = f"use --{other_kinds[0]} {name}"
    else:
        known = {each.name for each in catalog.sets() if each.kind == kind}
        hint = _listing_hint(f"{kind}s", sorted(known))
    return UsageError(f"unknown-{kind}", f"the project has no {kind} {name!r}", hint)


def _requirements_file(tree: Tree, file: str | Path) -> DeclaredSet:
    """Read a requirements file from the host or from the tree.

    Only a `Path` can lead to the host, and only the command line makes those.
    """
    if isinstance(file, Path) and file.exists():
        return read_host_requirements(tree, file)
    path = locate("", str(file))
    if path is None or read_text(tree, path) is None:
        hint = "give its path from the root of the repository"
        raise UsageError("no-such-file", f"there is no requirements file {str(file)!r}", hint)
    return read_requirements(tree, path)


def _listing_hint(things: str, names: Sequence[str]) -> str:
    if not names:
        return f"the repository declares no {things}"
    return f"the {things} are: {', '.join(names)}"
