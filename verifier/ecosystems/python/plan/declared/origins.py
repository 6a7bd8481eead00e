"""Read which packages a project takes from version control, a URL, a path, its workspace or its own index."""

import dataclasses
from collections.abc import Iterator

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.addresses import address_of
from verifier.ecosystems.python.plan.declared.model import EVERY_NAME, Origin, normal, parse_marker
from verifier.ecosystems.python.plan.declared.poetry import conditions, entries, pipfile_categories
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import Table, read_toml, string, strings, table, tables

# A workspace member that the tree holds is found by its name. This stands for one that it lacks.
_ABSENT_MEMBER = "file:workspace"


def read_origins(tree: Tree, folder: str, target: TargetPython) -> list[Origin]:
    """Return the origins that the settings in a folder give on this Python. A lock has its own."""
    file = paths.join(folder, "pyproject.toml")
    tools = table(read_toml(tree, file), "tool")
    return [
        *_uv_origins(tree, file, table(tools, "uv"), target),
        *_uv_origins(tree, paths.join(folder, "uv.toml"), read_toml(tree, paths.join(folder, "uv.toml")), target),
        *_poetry_origins(tree, file, table(tools, "poetry"), target),
        *_pdm_origins(file, table(tools, "pdm")),
        *_pipfile_origins(tree, paths.join(folder, "Pipfile"), target),
        *_hatch_origins(tree, file, table(tools, "hatch")),
        *_hatch_origins(tree, paths.join(folder, "hatch.toml"), read_toml(tree, paths.join(folder, "hatch.toml"))),
    ]


def _uv_origins(tree: Tree, file: str, uv: Table, target: TargetPython) -> Iterator[Origin]:
    """Yield uv's sources for single packages, then the indexes that it asks for any package."""
    indexes = tables(uv.get("index"))
    for name, sources in table(uv, "sources").items():
        for source in tables(sources):
            origin = _origin(tree, file, name, source, _index_url(indexes, source.get("index")))
            if origin and target.admits(parse_marker(string(source.get("marker")))):
                is_conditional = "extra" in source or "group" in source
                yield dataclasses.replace(origin, is_certain=not is_conditional)
    general = [index.get("url") for index in indexes if not index.get("explicit")]
    for key in ("index-url", "extra-index-url", "find-links"):
        general += strings(uv.get(key))
    yield from (Origin(EVERY_NAME, file, index=url) for url in strings(general))


def _poetry_origins(tree: Tree, file: str, poetry: Table, target: TargetPython) -> Iterator[Origin]:
    """Yield the origins in all of Poetry's groups, then the indexes that it asks for any package."""
    indexes = tables(poetry.get("source"))
    groups = [table(group, "dependencies") for group in table(poetry, "group").values()]
    for listed in (table(poetry, "dependencies"), table(poetry, "dev-dependencies"), *groups):
        yield from _table_origins(tree, file, listed, indexes, target)
    general = [index.get("url") for index in indexes if index.get("priority") != "explicit"]
    yield from (Origin(EVERY_NAME, file, index=url) for url in strings(general))


def _pipfile_origins(tree: Tree, file: str, target: TargetPython) -> Iterator[Origin]:
    """Yield the origins in all of a Pipfile's categories, then its default index."""
    pipfile = read_toml(tree, file)
    indexes = tables(pipfile.get("source"))
    for listed in pipfile_categories(pipfile).values():
        yield from _table_origins(tree, file, listed, indexes, target)
    if indexes:  # Pipenv asks only the first index for a package that names none
        for url in strings(indexes[0].get("url")):
            yield Origin(EVERY_NAME, file, index=url)


def _pdm_origins(file: str, pdm: Table) -> Iterator[Origin]:
    """Yield each of PDM's indexes, for the name patterns that it serves."""
    for index in tables(pdm.get("source")):
        url = string(index.get("url")) or string(index.get("name"))
        for pattern in strings(index.get("include_packages")) or [EVERY_NAME]:
            yield Origin(normal(pattern), file, index=url)


def _hatch_origins(tree: Tree, file: str, hatch: Table) -> Iterator[Origin]:
    """Yield hatch's sources. Those of one environment hold only there."""
    for settings in (hatch, *table(hatch, "envs").values()):
        for name, source in table(settings, "sources").items():
            details = table(source) or {"path": source}
            origin = _origin(tree, file, name, details, string(details.get("index")))
            if origin:
                yield dataclasses.replace(origin, is_certain=settings is hatch)


def _table_origins(
    tree: Tree, file: str, listed: Table, indexes: list[Table], target: TargetPython
) -> Iterator[Origin]:
    """Yield the origins in one table of dependencies, in the shape that Poetry and Pipenv share."""
    for name, details in entries(listed):
        origin = _origin(tree, file, name, details, _index_url(indexes, details.get("source") or details.get("index")))
        if origin and all(target.admits_some_extra(condition) for condition in conditions(details)):
            yield origin


def _origin(tree: Tree, file: str, name: str, entry: Table, index: str | None) -> Origin | None:
    """Return an entry's address or else its index as an origin, or None if it has neither."""
    address = _ABSENT_MEMBER if entry.get("workspace") else address_of(entry, tree, paths.parent(file))
    if address:
        return Origin(normal(name), file, address=address)
    return Origin(normal(name), file, index=index) if index else None


def _index_url(indexes: list[Table], name: object) -> str | None:
    """Return the address of a named index, or its name if the file gives none. The public index needs none."""
    if not isinstance(name, str):
        return None
    for index in indexes:
        if str(index.get("name")).lower() == name.lower() and string(index.get("url")):
            return string(index.get("url"))
    return None if name.lower() == "pypi" else name
