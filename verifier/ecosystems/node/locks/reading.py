"""Choose a project's lock file, and read it."""

from functools import lru_cache

from exhibit_format import limits
from exhibit_format.git import paths
from verifier.ecosystems.node.locks.graph import Lock
from verifier.ecosystems.node.locks.npm import NpmLock
from verifier.ecosystems.node.locks.pnpm import PnpmLock
from verifier.ecosystems.node.locks.yarn import YarnLock
from verifier.ecosystems.node.manifests import Project, texts
from verifier.source.config_files import read_text, string

# In order of preference, each with the package manager that writes it.
LOCK_FILES = {"npm-shrinkwrap.json": "npm", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}

_MAX_LOCK_BYTES = 32 * limits.MIB


def lock_path(project: Project) -> str | None:
    """Return the path of the lock that counts. Of several, that is the one whose manager `package.json` names."""
    manager = (string(project.root.data.get("packageManager")) or "").partition("@")[0]
    for name in sorted(LOCK_FILES, key=lambda name: LOCK_FILES[name] != manager):
        path = paths.join(project.folder, name)
        if project.tree.is_file(path):
            return path
    return None


def read_lock(project: Project) -> Lock | None:
    """Return the project's lock, or None if it has none. Raise ValueError if the lock cannot be read."""
    path = lock_path(project)
    if path is None:
        return None
    limits.enforce(project.tree.size(path), _MAX_LOCK_BYTES, f"the size of {path}")
    resolutions = tuple(texts(project.root.data, "resolutions").items())
    return _parse(path, read_text(project.tree, path) or "", resolutions)


@lru_cache(maxsize=2)  # both sides usually have the same lock, and each plan reads it again
def _parse(path: str, text: str, resolutions: tuple[tuple[str, str], ...]) -> Lock:
    root = paths.parent(path)
    manager = LOCK_FILES[paths.name(path)]
    if manager == "pnpm":
        return PnpmLock(text, root)
    if manager == "yarn":
        return YarnLock(text, root, dict(resolutions))
    return NpmLock(text, root)
