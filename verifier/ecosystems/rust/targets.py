"""Work out which of cargo's targets compiles a file, and the name of that file's module within it."""

from collections.abc import Iterator
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.rust.module_files import declarations, is_source, scope_if_declaring
from verifier.source.config_files import Table, locate, read_toml, string, strings, table, tables
from verifier.toolchains.cargo_files import MANIFEST

# The folder in which cargo looks for the targets of each kind, and the setting that turns the search off.
_SEARCHES = {
    "bin": ("src/bin", "autobins"),
    "test": ("tests", "autotests"),
    "example": ("examples", "autoexamples"),
    "bench": ("benches", "autobenches"),
}


@dataclass(frozen=True)
class Target:
    """A library, program or integration test of the package in the folder `package`. `root` is its first file."""

    package: str
    kind: str
    name: str
    root: str
    has_harness: bool = True
    required_features: tuple[str, ...] = ()

    @property
    def arguments(self) -> list[str]:
        """The options by which `cargo test` selects it."""
        return ["--lib"] if self.kind == "lib" else [f"--{self.kind}", self.name]


def manifest_of(tree: Tree, folder: str) -> Table:
    """Return the manifest in a folder, which is empty if there is none."""
    return read_toml(tree, paths.join(folder, MANIFEST))


def package_folders(tree: Tree) -> list[str]:
    """Return the folder of each package in the tree."""
    folders = [paths.parent(path) for path in tree.files if paths.name(path) == MANIFEST]
    return [folder for folder in folders if "package" in manifest_of(tree, folder)]


def workspace_of(tree: Tree, package: str) -> str:
    """Return the folder of a package's workspace, where its lock file belongs. It may be the package's own."""
    named = string(table(manifest_of(tree, package), "package").get("workspace"))
    if named:
        return locate(package, named) or ""
    for folder in paths.folders_up_from(package):
        manifest = manifest_of(tree, folder)
        excluded = [locate(folder, each) for each in strings(table(manifest, "workspace").get("exclude"))]
        if "workspace" in manifest and not any(paths.is_within(package, each) for each in excluded if each):
            return folder
    return package


def targets_of(tree: Tree, package: str) -> list[Target]:
    """Return a package's targets whose first file exists, the library first."""
    manifest = manifest_of(tree, package)
    if "package" not in manifest:
        return []
    targets = [_target(package, "lib", "", table(manifest, "lib"), paths.join(package, "src/lib.rs"))]
    for kind, (folder, switch) in _SEARCHES.items():
        found = dict(_roots_in(tree, paths.join(package, folder)))
        if kind == "bin":
            found = {str(table(manifest, "package").get("name")): paths.join(package, "src/main.rs"), **found}
        declared = []
        for settings in tables(manifest.get(kind)):
            name = str(settings.get("name"))
            declared.append(_target(package, kind, name, settings, found.get(name, "")))
        targets += declared
        if table(manifest, "package").get(switch) is not False:
            taken = {part for target in declared for part in (target.name, target.root)}
            targets += [Target(package, kind, name, root) for name, root in found.items() if not taken & {name, root}]
    return [target for target in targets if target.root in tree.files]


def target_for(tree: Tree, file: str) -> Target | None:
    """Return the target in which a file's tests run. Of several that compile the file, that is the first."""
    nearest = _nearest_package(tree, file)
    own = targets_of(tree, nearest)
    found = _target_that_declares(tree, own, file) or _target_around(tree, own, file)
    if found:
        return found
    others = [target for folder in package_folders(tree) if folder != nearest for target in targets_of(tree, folder)]
    return _target_that_declares(tree, others, file)


def is_declared(tree: Tree, file: str) -> bool:
    """Return whether a file is the root of a target of its package, or a module that is plainly declared in one."""
    return _target_that_declares(tree, targets_of(tree, _nearest_package(tree, file)), file) is not None


def modules_of(tree: Tree, target: Target) -> list[tuple[str, str]]:
    """Return the name of each module that a target may have, with its file, the likeliest first.

    A macro can declare a module, so every file below the root is listed too, under the name that its path gives it.
    """
    modules = _declared_modules(tree, target.root)
    declared = {file for _, file in modules}
    folder = paths.parent(target.root)
    for path in tree.files:
        if path.endswith(".rs") and paths.is_within(path, folder) and path not in declared:
            name = paths.relative(path, folder).removesuffix(".rs").removesuffix("/mod")
            modules.append((name.replace("/", "::"), path))
    return modules


def _nearest_package(tree: Tree, file: str) -> str:
    return next((folder for folder in paths.ancestors(file) if "package" in manifest_of(tree, folder)), "")


def _target(package: str, kind: str, name: str, settings: Table, usual_root: str) -> Target:
    path = string(settings.get("path"))
    root = locate(package, path) if path else usual_root
    features = tuple(strings(settings.get("required-features")))
    return Target(package, kind, name, root or "", settings.get("harness") is not False, features)


def _roots_in(tree: Tree, folder: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the path of each `NAME.rs` and `NAME/main.rs` in a folder."""
    for path in sorted(path for path in tree.files if path.startswith(f"{folder}/") and path.endswith(".rs")):
        name, _, rest = paths.relative(path, folder).partition("/")
        if rest in ("", "main.rs"):
            yield name.removesuffix(".rs"), path


def _target_that_declares(tree: Tree, targets: list[Target], file: str) -> Target | None:
    for target in targets:
        if target.root == file:
            return target
    for target in targets:
        if any(path == file for _, path in _declared_modules(tree, target.root)):
            return target
    return None


def _target_around(tree: Tree, targets: list[Target], file: str) -> Target | None:
    """Return the target whose root lies nearest above a file, for a module that a macro may declare.

    Of several in one folder, it is the first that mentions the file's module.
    """

    def rank(target: Target) -> tuple[int, bool]:
        folder = paths.parent(target.root)
        module = paths.relative(file, folder).partition("/")[0].removesuffix(".rs")
        return len(folder), is_source(tree, target.root) and paths.to_bytes(module) in tree.read(target.root)

    around = [target for target in targets if paths.is_within(file, paths.parent(target.root))]
    return max(around, key=rank, default=None)


def _declared_modules(tree: Tree, root: str) -> list[tuple[str, str]]:
    """Return the name and the file of the root, and of each module that is declared from there."""
    modules = [("", root)]
    seen = {root}
    for parent, path in modules:  # the list grows meanwhile
        scope = scope_if_declaring(tree.read(path)) if is_source(tree, path) else None
        for declaration in declarations(tree, path, scope) if scope else ():
            if declaration.file not in seen:
                seen.add(declaration.file)
                modules.append(("::".join(filter(None, (parent, *declaration.names))), declaration.file))
    return modules
