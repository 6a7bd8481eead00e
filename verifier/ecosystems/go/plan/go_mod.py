"""Read the few lines of go.mod and go.work that planning needs before it has chosen a `go` to ask."""

import posixpath
import re

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.go.modules import nearest_file
from verifier.source.config_files import read_text


def directive(tree: Tree, path: str, name: str) -> str | None:
    """Return the version in a file's `go` or `toolchain` line, if it has one."""
    match = re.search(rf'(?m)^\s*{name}\s+"?(?:go)?(\d[\w.]*)', _text(tree, path))
    return match[1] if match else None


def required_modules(tree: Tree, path: str) -> set[str]:
    """Return the modules that a go.mod names with a version."""
    return set(re.findall(r'(?m)^\s*(?:require\s+)?"?([^\s"]+)"?\s+v\d\S*\s*(?://.*)?$', _text(tree, path)))


def is_outside_workspace(tree: Tree, manifest: str) -> bool:
    """Return whether a module lies below a go.work that does not use it. Go then builds it only with GOWORK=off."""
    workspace = nearest_file(tree, paths.parent(manifest), "go.work")
    if not workspace:
        return False
    text = re.sub(r"//.*", "", _text(tree, workspace))
    used = set()
    for block, line in re.findall(r"(?m)^\s*use\b\s*(?:\(([^)]*)\)|(.*))", text):
        for folder in (block or line).split():
            used.add(posixpath.normpath(posixpath.join(paths.parent(workspace), folder.strip('"'), "go.mod")))
    return manifest not in used


def _text(tree: Tree, path: str) -> str:
    return read_text(tree, path) or ""
