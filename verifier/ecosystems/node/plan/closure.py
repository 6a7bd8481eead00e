"""Work out all the packages that some of a project's dependencies bring with them, and fetch those."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from verifier.ecosystems.node.declarations import Declarations, Unpinned, required_names
from verifier.ecosystems.node.locks.graph import Edge, EdgeKind, Folder, Pinned, Target
from verifier.ecosystems.node.plan.downloads import Download, Downloads
from verifier.ecosystems.node.plan.platforms import Platform
from verifier.ecosystems.node.plan.resolving import Resolver
from verifier.ecosystems.node.versions import admits, registry_request

Need = tuple[str, str]  # a member's folder, and the name under which it imports a dependency
Imports = dict[str, Target | None]  # by name. None stands for a dependency that is left out


@dataclass
class Closure:
    """What each member and each package gets for the names that it imports."""

    needs: set[Need]  # the members' dependencies that were taken
    members: dict[str, Imports] = field(default_factory=dict)
    packages: dict[Pinned, Imports] = field(default_factory=dict)
    downloads: dict[Pinned, Download] = field(default_factory=dict)
    in_use: set[str] = field(default_factory=set)  # the members that are tested, or that such a member imports
    unavailable: dict[str, str] = field(default_factory=dict)  # where each comes from, in words, by name


@dataclass(frozen=True)
class _Step:
    """A package to look at, with the package and the member that first asked for it."""

    package: Pinned
    is_optional: bool
    dependent: Pinned | None
    member: str


class Catalog:
    """All that the sides declare. Where they differ, the first side counts."""

    def __init__(self, sides: Sequence[Declarations], downloads: Downloads, resolver: Resolver, platform: Platform):
        self.sides = sides
        self.project = sides[0].project
        self.downloads = downloads
        self.platform = platform
        self.declared: dict[str, dict[str, Target | Unpinned]] = {}
        for side in sides:
            for folder in side.project.members:
                self.declared[folder] = side.targets(folder) | self.declared.get(folder, {})
        self._resolver = resolver

    def find(self, folder: str, alias: str) -> Need | None:
        """Return the declaration that serves an import in a folder: that of the nearest member which has one."""
        holders = [each for each in paths.folders_up_from(folder) if alias in self.declared.get(each, ())]
        return (holders[0], alias) if holders else None

    def add_undeclared(self, alias: str, specifier: str | None = None) -> Need | None:
        """Give the root a package that it imports without declaring it, and return None if none is to be had.

        That is a member of the workspace, or the lock's package of that name, or else one that meets `specifier`.
        """
        side = self.sides[0]
        locked = [package for package in (side.lock.packages.values() if side.lock else ()) if package.name == alias]
        target: Target | Unpinned
        if alias in self.project.folders_by_name:
            target = Folder(self.project.folders_by_name[alias])
        elif alias in side.hoisted():
            target = side.hoisted()[alias]
        elif locked:
            target = locked[-1]
        elif specifier is not None:
            target = Unpinned(specifier)
        else:
            return None
        self.declared[self.project.folder].setdefault(alias, target)
        return self.project.folder, alias

    def everything(self, folders: Collection[str]) -> set[Need]:
        """Return all the dependencies of these members."""
        return {(folder, alias) for folder in folders for alias in self.declared[folder]}

    def closure(self, needs: Collection[Need], members: Collection[str]) -> Closure:
        """Return what these dependencies bring with them, together with what the members need in order to run."""
        all_needs, in_use = set(needs), {self.project.folder, *members}
        while True:
            self._add_needs_of_members(all_needs, in_use)
            walk = _Walk(self, self._targets(all_needs), Closure(set(all_needs), in_use=set(in_use)))
            closure = walk.run()
            if closure.needs == all_needs and closure.in_use == in_use:
                return closure
            all_needs, in_use = closure.needs, closure.in_use

    def is_required(self, need: Need) -> bool:
        folder, alias = need
        manifests = [side.project.members[folder] for side in self.sides if folder in side.project.members]
        return any(alias in required_names(manifest) for manifest in manifests)

    def is_optional(self, need: Need) -> bool:
        folder, alias = need
        return folder in self.project.members and alias in self.project.members[folder].optional_dependencies

    def _add_needs_of_members(self, needs: set[Need], in_use: set[str]) -> None:
        """Add what the members in use need in order to run, and the members that they import, until that is all."""
        size = None
        while size != (len(needs), len(in_use)):
            size = len(needs), len(in_use)
            for folder in in_use:
                needs.update(
                    need for need in self.everything([folder]) if self.is_required(need) or self.is_optional(need)
                )
                needs.update(self._peers_of_member(folder))
            targets = [self.declared[folder][alias] for folder, alias in needs]
            in_use.update(each.path for each in targets if isinstance(each, Folder) and each.path in self.declared)

    def _peers_of_member(self, folder: str) -> list[Need]:
        manifest = self.project.members.get(folder)
        if manifest is None:
            return []
        needs = []
        for name, specifier in manifest.peer_dependencies.items():
            if manifest.is_optional_peer(name):
                continue
            need = self.find(folder, name) or self.add_undeclared(name, _as_request(name, specifier))
            if need:
                needs.append(need)
        return needs

    def _targets(self, needs: Collection[Need]) -> dict[Need, Target]:
        """Return the package or folder for each need. The resolver chooses those that no lock pins."""
        targets: dict[Need, Target] = {}
        requests: dict[Need, str] = {}
        for folder, alias in sorted(needs):
            declared = self.declared[folder][alias]
            if isinstance(declared, Unpinned):
                requests[folder, alias] = declared.specifier
            else:
                targets[folder, alias] = declared
        if requests:
            targets |= self._resolver.resolve(requests, self.downloads.settings).items()
        return targets


def _as_request(alias: str, specifier: str) -> str | None:
    return specifier if registry_request(alias, specifier) else None


def _surely_needed(start: Iterable[Pinned]) -> list[Pinned]:
    """Return these packages and all that they require, so that most can be fetched in one go."""
    found = [package for package in dict.fromkeys(start) if not package.source]
    seen = set(found)
    for package in found:
        for edge in package.edges.values():
            target = edge.target
            if edge.kind == "required" and isinstance(target, Pinned) and not target.source and target not in seen:
                seen.add(target)
                found.append(target)
    return found


class _Walk:
    """One pass through the graph, level by level. It may find further needs, which call for another pass."""

    def __init__(self, catalog: Catalog, targets: dict[Need, Target], closure: Closure) -> None:
        self._catalog = catalog
        self._targets = targets
        self._closure = closure
        self._edges: dict[Pinned, dict[str, Edge]] = {}
        self._locked = {each for side in catalog.sides if side.lock for each in side.lock.packages.values()}

    def run(self) -> Closure:
        steps = []
        for need, target in self._targets.items():
            if isinstance(target, Pinned):
                self._refuse_unsupported(need, target)
                steps.append(_Step(target, self._catalog.is_optional(need), None, need[0]))
        self._catalog.downloads.fetch(_surely_needed(step.package for step in steps if not step.is_optional))
        while steps:
            steps = [step for step in steps if self._is_new_and_usable(step)]
            self._catalog.downloads.fetch([step.package for step in steps])
            steps = [following for step in steps for following in self._take(step)]
        self._fill_in_imports()
        return self._closure

    def _refuse_unsupported(self, need: Need, package: Pinned) -> None:
        if package.source and self._catalog.is_required(need):
            message = f"the dependency {need[1]} comes from {package.source}, and exf packs only those of a registry"
            hint = "depend on a published version, or on a folder of the repository"
            raise CannotRun("unsupported-dependency", message, hint)

    def _is_new_and_usable(self, step: _Step) -> bool:
        package, platform = step.package, self._catalog.platform
        if step.is_optional and not (platform.suits(package.entry) and platform.may_suit(package.name)):
            return False
        if package.source:
            self._closure.unavailable[package.name] = package.source
        return package not in self._edges and not package.source

    def _take(self, step: _Step) -> list[_Step]:
        """Add a package that was fetched, and return the steps to its dependencies."""
        package = step.package
        download = self._catalog.downloads.of(package)
        if download is None and not step.is_optional:
            hint = "if it is a private package, name its registry and log in to it in ~/.npmrc"
            raise CannotRun("unresolvable", f"your npm registry does not have {package}", hint)
        if download is None or package in self._edges:
            return []
        if step.is_optional and not self._catalog.platform.suits(download.manifest.data):
            return []
        self._closure.downloads[package] = download
        self._edges[package] = self._edges_of(step, download)
        steps = []
        for edge in self._edges[package].values():
            if edge.kind == "optional-peer":
                continue
            if isinstance(edge.target, Pinned):
                steps.append(_Step(edge.target, edge.kind == "optional", package, step.member))
            elif edge.target.path in self._catalog.declared:
                self._closure.in_use.add(edge.target.path)
        return steps

    def _edges_of(self, step: _Step, download: Download) -> dict[str, Edge]:
        """Return a package's edges: those of its lock, and those to peers and members that the lock leaves out."""
        project, manifest = self._catalog.project, download.manifest
        edges = dict(step.package.edges)
        for alias in manifest.dependencies.keys() & project.folders_by_name.keys():
            is_bundled = manifest.data.get("bundleDependencies") or manifest.data.get("bundledDependencies")
            if alias not in edges and not is_bundled:
                edges[alias] = Edge(Folder(project.folders_by_name[alias]), "required")
        for alias in manifest.peer_dependencies:
            if alias in edges and edges[alias].kind in ("required", "optional"):
                continue
            kind: EdgeKind = "optional-peer" if manifest.is_optional_peer(alias) else "peer"
            if alias in edges:
                kind = edges[alias].kind
            if alias in project.published_names:
                edges[alias] = Edge(Folder(project.published_names[alias]), kind)
            elif alias not in edges or step.package not in self._locked:
                provider = self._provider(step, alias, kind)
                if provider:
                    edges[alias] = Edge(provider, kind)
        return edges

    def _provider(self, step: _Step, alias: str, kind: EdgeKind) -> Target | None:
        """Return what the dependent, or else the member, has for a peer. A member's is noted as a need."""
        dependent = step.dependent
        if dependent and dependent.name == alias:
            return dependent
        if dependent and alias in self._edges[dependent]:
            return self._edges[dependent][alias].target
        need = self._catalog.find(step.member, alias)
        if need is None:
            return None
        if kind == "peer":
            self._closure.needs.add(need)
        return self._targets.get(need)

    def _fill_in_imports(self) -> None:
        """Give each declared import its package if that was taken, for whatever reason, and None if it was not."""
        closure = self._closure
        for package, edges in self._edges.items():
            closure.packages[package] = {alias: self._if_taken(edge.target) for alias, edge in edges.items()}
        for folder, declared in self._catalog.declared.items():
            imports: Imports = {}
            for alias, target in declared.items():
                if isinstance(target, Unpinned):
                    imports[alias] = self._taken_for(folder, alias, target.specifier)
                else:
                    imports[alias] = self._if_taken(target)
            closure.members[folder] = imports

    def _if_taken(self, target: Target) -> Target | None:
        if isinstance(target, Pinned):
            return target if target in self._edges else None
        is_left_out = target.path in self._catalog.declared and target.path not in self._closure.in_use
        return None if is_left_out else target

    def _taken_for(self, folder: str, alias: str, specifier: str) -> Target | None:
        if (folder, alias) in self._targets:
            return self._if_taken(self._targets[folder, alias])
        named = [package for package in self._edges if package.name == alias]
        return next((each for each in named if admits(alias, specifier, each.name, each.version)), None)
