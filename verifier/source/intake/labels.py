"""The project's name and version, from what it publishes and never from a path on the author's machine."""

import re
from email.parser import BytesHeaderParser

from packaging.version import InvalidVersion, Version

from exhibit_format.git.trees import Tree
from verifier.source.config_files import read_ini, read_text, read_toml, table
from verifier.source.git import Repository

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_TAG = re.compile(r"(?:.*?[-_/@])??[A-Za-z]*(\d+(?:[._]\d+)+.*)|v?(\d+)")
_MAX_TAGS_TRIED = 10


def read_release(tree: Tree) -> tuple[str, str] | None:
    """Return the name and version in PKG-INFO, or None if it has no usable ones."""
    if not tree.is_file("PKG-INFO"):
        return None
    headers = BytesHeaderParser().parsebytes(tree.read("PKG-INFO"))
    name = str(headers.get("Name", "")).strip()
    version = _parse_version(str(headers.get("Version", "")))
    return (name, str(version)) if version and _NAME.fullmatch(name) else None


def project_name(tree: Tree, repository_url: str | None) -> str | None:
    """Return the first usable name among those of PKG-INFO, the project's settings and its repository."""
    release = read_release(tree)
    if release:
        return release[0]
    repository_name = (repository_url or "").split("/")[-1]
    for name in (_pyproject_name(tree), _setup_name(tree), repository_name):
        if isinstance(name, str) and _NAME.fullmatch(name):
            return name
    return None


def described_version(repository: Repository, commit: str) -> str | None:
    """Return the nearest tag's version, or a development release of the next one if commits follow the tag.

    Tools that take a project's version from git count in the same way.
    """
    exclusions: list[str] = []
    for _ in range(_MAX_TAGS_TRIED):
        described = repository.ask("describe", "--tags", "--long", "--match=*[0-9]*", *exclusions, commit)
        if not described:
            break
        tag, distance, _hash = described.rsplit("-", 2)
        version = _version_of_tag(tag)
        if version:
            return version.public if distance == "0" else f"{_next_version(version)}.dev{distance}"
        exclusions.append(f"--exclude={tag}")
    return None


def _version_of_tag(tag: str) -> Version | None:
    """Return the version in a tag such as `v1.2`, `name-1.2` or `rel_1_2`."""
    found = _TAG.fullmatch(tag)
    if not found:
        return None
    numbers = found[1] or found[2]
    return _parse_version(numbers.replace("_", "."))


def _next_version(version: Version) -> str:
    """Return the version that the commits after this one lead up to."""
    if version.dev is not None:
        return version.public.rpartition(".dev")[0]
    return re.sub(r"\d+$", lambda number: str(int(number[0]) + 1), version.public)


def _parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def _pyproject_name(tree: Tree) -> object:
    pyproject = read_toml(tree, "pyproject.toml")
    return table(pyproject, "project").get("name") or table(pyproject, "tool", "poetry").get("name")


def _setup_name(tree: Tree) -> str | None:
    """Return the name in setup.cfg, or the one that setup.py passes first and as a literal."""
    name = read_ini(tree, "setup.cfg").get("metadata", {}).get("name")
    if name:
        return name
    literal = re.search(r"""\bsetup\(\s*name\s*=\s*["']([^"']+)["']""", read_text(tree, "setup.py") or "")
    return literal[1] if literal else None
