"""The project's name and version, from what it publishes and never from a path on the author's machine."""

import re
from email.parser import BytesHeaderParser

from packaging.version import InvalidVersion, Version

from exhibit_format.git.trees import Tree
from verifier.source.config_files import read_ini, read_text, read_toml, table
from verifier.source.git import Repository

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_TAG = re.compile(r"(?:.*?[-_/@])??[A-Za-z]*(\d+(?:[._]\d+)+.*)|v?(\d+)")
_TAGS_TRIED = 10


def read_release(tree: Tree) -> tuple[str, str] | None:
    """The name and version in PKG-INFO."""
    if not tree.is_file("PKG-INFO"):
        return None
    headers = BytesHeaderParser().parsebytes(tree.read("PKG-INFO"))
    name, version = str(headers.get("Name", "")).strip(), _parse(str(headers.get("Version", "")))
    return (name, str(version)) if version and _NAME.fullmatch(name) else None


def project_name(tree: Tree, repository_url: str | None) -> str | None:
    release = read_release(tree)
    names = (release and release[0], _pyproject_name(tree), _setup_name(tree), (repository_url or "").split("/")[-1])
    return next((name for name in names if isinstance(name, str) and _NAME.fullmatch(name)), None)


def described_version(repository: Repository, commit: str) -> str | None:
    """The nearest tag's version, or a development release of the next, as tools that version from git count."""
    passed_over: list[str] = []
    for _ in range(_TAGS_TRIED):
        described = repository.ask("describe", "--tags", "--long", "--match=*[0-9]*", *passed_over, commit)
        if not described:
            break
        tag, distance, _hash = described.rsplit("-", 2)
        found = _TAG.fullmatch(tag)
        if found and (version := _parse((found[1] or found[2]).replace("_", "."))):
            return version.public if distance == "0" else f"{_next(version)}.dev{distance}"
        passed_over.append(f"--exclude={tag}")
    return None


def _next(version: Version) -> str:
    if version.dev is not None:
        return version.public.rpartition(".dev")[0]
    return re.sub(r"\d+$", lambda number: str(int(number[0]) + 1), version.public)


def _parse(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def _pyproject_name(tree: Tree) -> object:
    pyproject = read_toml(tree, "pyproject.toml")
    return table(pyproject, "project").get("name") or table(pyproject, "tool", "poetry").get("name")


def _setup_name(tree: Tree) -> str | None:
    if name := read_ini(tree, "setup.cfg").get("metadata", {}).get("name"):
        return name
    literal = re.search(r"""\bsetup\(\s*name\s*=\s*["']([^"']+)["']""", read_text(tree, "setup.py") or "")
    return literal[1] if literal else None
