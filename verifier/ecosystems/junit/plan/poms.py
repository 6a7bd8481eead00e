"""Read what exf has to know of a project's poms before Maven runs. Maven itself decides all the rest."""

import posixpath
import re
from collections.abc import Collection, Iterator
from xml.etree import ElementTree

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.junit.test_files import POM
from verifier.ecosystems.junit.layout import Artifact
from verifier.ecosystems.junit.toolchains import release_of

_RELEASE_PROPERTIES = ("maven.compiler.release", "maven.compiler.source", "maven.compiler.testRelease", "java.version")
_RELEASE_PARAMETERS = ("release", "source", "testRelease", "testSource")
_PLACEHOLDER = re.compile(r"\$\{([^}]+)\}")


def module_of(tree: Tree, test_file: str) -> str | None:
    """Return the folder of the module that a test file belongs to, or None if no pom lies above it."""
    before_tests, is_in_usual_folder, _ = f"/{test_file}".partition("/src/test/")
    start = before_tests.lstrip("/") if is_in_usual_folder else paths.parent(test_file)
    return next((folder for folder in paths.folders_up_from(start) if tree.is_file(paths.join(folder, POM))), None)


def reactor_of(tree: Tree, modules: Collection[str]) -> str | None:
    """Return the outermost folder whose pom builds all these modules, or None if there is none."""
    nearby = [*paths.folders_up_from(min(modules))]
    for folder in reversed(nearby):
        if set(modules) <= set(_modules_built_by(tree, folder)):
            return folder
    return None


def release_needed(tree: Tree, modules: Collection[str]) -> int | None:
    """Return the latest release of Java that the modules' poms, or those above them, compile for, if they say."""
    releases: list[int] = []
    for module in modules:
        poms = [_read(tree, folder) for folder in reversed(paths.folders_up_from(module))]
        properties = {_tag(each): _text(each) for pom in poms for each in pom.findall("{*}properties/*")}
        values = [properties.get(name, "") for name in _RELEASE_PROPERTIES]
        for pom in poms:
            for plugin in pom.findall("{*}build//{*}plugin"):
                if _text(plugin.find("{*}artifactId")) == "maven-compiler-plugin":
                    values += [_text(plugin.find(f"{{*}}configuration/{{*}}{name}")) for name in _RELEASE_PARAMETERS]
        for value in values:
            placeholder = _PLACEHOLDER.fullmatch(value)
            release = release_of(properties.get(placeholder[1], "") if placeholder else value)
            if release:
                releases.append(release)
    return max(releases, default=None)


def own_artifacts(tree: Tree) -> set[Artifact]:
    """Return what the tree's poms build, apart from those that are test data. A version may be a placeholder."""
    artifacts = set()
    for path in tree.files:
        if paths.name(path) != POM or "/src/" in f"/{path}":
            continue
        pom = _read(tree, paths.parent(path))
        group, version = (_own_or_inherited(pom, name) for name in ("groupId", "version"))
        artifacts.add(Artifact(f"{group}:{_text(pom.find('{*}artifactId'))}", version))
    return artifacts


def _modules_built_by(tree: Tree, top: str) -> Iterator[str]:
    """Yield a pom's folder and those of its modules, at any depth and in any profile."""
    seen = set()
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        if folder in seen or not tree.is_file(paths.join(folder, POM)):
            continue
        seen.add(folder)
        yield folder
        for module in _read(tree, folder).findall(".//{*}modules/{*}module"):
            waiting.append(posixpath.normpath(posixpath.join(folder, _text(module).removesuffix(POM))))


def _read(tree: Tree, folder: str) -> ElementTree.Element:
    """Return a folder's pom. One that is missing or malformed is empty, and left for Maven to complain about."""
    path = paths.join(folder, POM)
    try:
        return ElementTree.fromstring(tree.read(path) if tree.is_file(path) else b"<project/>")
    except (ValueError, LookupError, ElementTree.ParseError):
        return ElementTree.Element("project")


def _own_or_inherited(pom: ElementTree.Element, name: str) -> str:
    return _text(pom.find(f"{{*}}{name}")) or _text(pom.find(f"{{*}}parent/{{*}}{name}"))


def _text(element: ElementTree.Element | None) -> str:
    return (element.text or "").strip() if element is not None else ""


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
