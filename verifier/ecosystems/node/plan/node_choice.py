"""Choose the installed Node.js that best suits a project and its dependencies."""

from collections.abc import Iterable
from dataclasses import dataclass

from exhibit_format.git import paths
from verifier.ecosystems.node.manifests import MANIFEST, Manifest, Project, texts
from verifier.ecosystems.node.toolchain import Node, find_node, installed_nodes
from verifier.ecosystems.node.versions import is_range, satisfies
from verifier.source.config_files import read_text

_VERSION_FILES = (".nvmrc", ".node-version")


@dataclass(frozen=True)
class Wish:
    """The versions of Node.js that a file or a package asks for."""

    asker: str
    versions: str


@dataclass(frozen=True)
class NodeChoice:
    """The Node.js to pack, and the wishes that it does not meet."""

    node: Node
    unmet: list[Wish]

    @property
    def advice(self) -> str | None:
        if not self.unmet:
            return None
        wish = self.unmet[0]
        return (
            f"{wish.asker} asks for Node.js {wish.versions}, but the tests ran on {self.node.version}; install such a "
            "version, for example with nvm, and name it with --toolchain VERSION|PATH if exf does not find it"
        )


def choose_node(project: Project, directory: str, packages: Iterable[Manifest], wanted: str | None) -> NodeChoice:
    """Return the author's choice, or else the first that meets the most wishes, the project's above all."""
    own = _wishes_of_project(project, directory)
    others = [Wish(each.name or "a dependency", texts(each.data, "engines").get("node", "")) for each in packages]
    others = [wish for wish in dict.fromkeys(others) if wish.versions and is_range(wish.versions)]
    usual = find_node(wanted)
    candidates = [usual] if wanted else installed_nodes()
    best = min(candidates, key=lambda node: (len(_unmet(node, own)), len(_unmet(node, others))))
    return NodeChoice(best, _unmet(best, [*own, *others]))


def _unmet(node: Node, wishes: Iterable[Wish]) -> list[Wish]:
    return [wish for wish in wishes if not satisfies(node.version, wish.versions)]


def _wishes_of_project(project: Project, directory: str) -> list[Wish]:
    wishes = []
    for manifest in project.members_above(directory):
        wishes.append(Wish(paths.join(manifest.folder, MANIFEST), texts(manifest.data, "engines").get("node", "")))
    for folder in paths.folders_up_from(directory):
        for name in _VERSION_FILES:
            # Any release of the same major version will do. A name such as `lts/*` asks for nothing definite.
            version = (read_text(project.tree, paths.join(folder, name)) or "").strip()
            wishes.append(Wish(paths.join(folder, name), version.removeprefix("v").partition(".")[0]))
    return [wish for wish in wishes if wish.versions and is_range(wish.versions)]
