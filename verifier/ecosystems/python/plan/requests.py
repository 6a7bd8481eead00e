"""The author's options, checked against what the repository has."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.install.capture import CapturedRuntime, capture_runtime
from verifier.ecosystems.python.install.interpreters import choose_interpreter
from verifier.ecosystems.python.plan.catalog import Catalog
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, SetKind, normal
from verifier.ecosystems.python.plan.declared.requirement_files import read_host_requirements, read_requirements
from verifier.ecosystems.python.plan.declared.venv import Venv
from verifier.ecosystems.python.plan.repository import Repository
from verifier.source.config_files import locate, read_text
from verifier.support.cache import Cache
from verifier.support.progress import Progress
from verifier.support.wording import abridged


def requested_projects(repository: Repository, written: Iterable[str]) -> list[str]:
    folders = []
    for text in written:
        folder = locate("", text)
        if folder is None or repository.metadata(folder) is None:
            known = [each or "." for each in repository.projects()]
            message = f"{text!r} has no pyproject.toml, setup.py or setup.cfg that declares a project"
            raise UsageError("unknown-project", message, _there_are("projects", known))
        folders.append(folder)
    return list(dict.fromkeys(folders))


def requested_sets(options: EnvironmentOptions, catalog: Catalog, tree: Tree) -> Iterator[DeclaredSet]:
    """Yield the extras, groups and files that the author named. Refuse one with an entry that cannot be used."""
    named = [*_named_sets(catalog, "extra", options.extras), *_named_sets(catalog, "group", options.groups)]
    named += [catalog.settle(_requirements_file(tree, file)) for file in options.requirement_files]
    for declared in named:
        if dropped := [str(notice) for notice in declared.notices if notice.is_dropped]:
            hint = "correct or remove it; a requirement is NAME, NAME==VERSION, 'NAME @ URL' or a project's folder"
            raise UsageError("bad-requirement", abridged(dropped, 5), hint)
        yield declared


def capture_python(
    options: EnvironmentOptions,
    venv: Venv | None,
    repository: Repository,
    homes: Sequence[str],
    owners: Sequence[str],
    date: datetime,
    cache: Cache,
    progress: Progress,
) -> CapturedRuntime:
    if options.image:
        from verifier.ecosystems.python.install.image import capture_image  # the Docker client is slow to import

        return capture_image(options.image, options.python, cache, progress, options.programs)
    pins = (read_text(repository.tree, paths.join(home, ".python-version")) for home in homes)
    interpreter = choose_interpreter(
        options.python or (venv.python if venv else None),
        pinned=next(filter(None, pins), None),
        requires=required_python(repository, owners),
        date=date,
    )
    return capture_runtime(interpreter, cache, progress, options.programs)


def required_python(repository: Repository, owners: Sequence[str]) -> str | None:
    ranges = (metadata.python for folder in owners if (metadata := repository.metadata(folder)))
    return ",".join(dict.fromkeys(text for text in ranges if text and _is_specifier(text))) or None


def _is_specifier(text: str) -> bool:
    try:
        return bool(SpecifierSet(text))
    except InvalidSpecifier:
        return False


def _named_sets(catalog: Catalog, kind: SetKind, written: Iterable[str]) -> Iterator[DeclaredSet]:
    known = [each for each in catalog.sets() if each.kind == kind]
    for name in (name.strip() for text in written for name in text.split(",")):
        found = [each for each in known if each.name == normal(name)]
        if not found:
            hint = _there_are(f"{kind}s", sorted({each.name for each in known}))
            if other := next((each.kind for each in catalog.sets() if each.name == normal(name)), None):
                hint = f"use --{other} {name}" if other in ("extra", "group") else hint
            raise UsageError(f"unknown-{kind}", f"the project has no {kind} {name!r}", hint)
        yield from found


def _requirements_file(tree: Tree, file: str | Path) -> DeclaredSet:
    """Only a `Path` can lead to the host, and only the command line makes those."""
    if isinstance(file, Path) and file.exists():
        return read_host_requirements(tree, file)
    path = locate("", str(file))
    if path is None or read_text(tree, path) is None:
        hint = "give its path from the root of the repository"
        raise UsageError("no-such-file", f"there is no requirements file {str(file)!r}", hint)
    return read_requirements(tree, path)


def _there_are(things: str, names: Sequence[str]) -> str:
    return f"the {things} are: {', '.join(names)}" if names else f"the repository declares no {things}"
