"""Have the author's own `go` download the modules that the tests need on each side. No code of the project runs.

Go fills an empty module cache, so that it ends up with just what a build reads. It tries the author's usual cache
first, and then follows their GOPROXY, GOPRIVATE and credentials.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Tree
from exhibit_format.rules.go.runs import GoTestRun
from verifier.ecosystems.go.flags import split_flags
from verifier.ecosystems.go.guest.packages import LIST_ARGUMENTS, GoPackage, add_modules_of_tests, listed_packages
from verifier.ecosystems.go.modules import ModuleFile, nearest_file
from verifier.ecosystems.go.toolchains import GoToolchain
from verifier.ecosystems.layered.packages import Package, PackedDependencies, pack_dependencies
from verifier.sandbox.context import Context
from verifier.support.credentials import redact
from verifier.support.errors import refuse_full_disk
from verifier.support.files import FolderWriter
from verifier.support.scratch import scratch_folder
from verifier.toolchains.c_compiler import CompilerKind, has_c_compiler

_READ_BY_GO = re.compile(r".*\.(go|c|cc|cpp|cxx)|(\.exf\.)?go\.(mod|sum|work|work\.sum)|modules\.txt")
# Go could not get a module, which is no fault of the code. An error of any other kind is left to the side's build.
_DOWNLOAD_FAILED = re.compile(
    r"reading (https?|file)://|\bGet \"|checksum mismatch|verifying |lookup disabled by GOPROXY|git ls-remote"
    r"|unrecognized import path|invalid version: |unknown revision"
)


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What the test binaries need. `versions` has, for each side in turn, the version of each module in use."""

    dependencies: PackedDependencies | None
    versions: list[dict[str, str]]
    cgo_packages: list[str]
    compiler: CompilerKind | None  # None if nothing needs cgo, or if this machine has no compiler for it


def fetch_modules(
    toolchain: GoToolchain, run: GoTestRun, trees: Iterable[Tree], folders: Collection[str], context: Context
) -> Needs:
    """Return what the tests of the packages in `folders` need in any of the trees."""
    with scratch_folder() as scratch:
        lister = _Lister(toolchain, run, scratch / "modules")
        sides = [(tree, scratch / f"side-{number}") for number, tree in enumerate(trees)]
        for tree, root in sides:
            lister.write_side(tree, root)
        may_use_cgo = run.env.get("CGO_ENABLED") != "0"
        by_side = [lister.packages(tree, root, folders, cgo=may_use_cgo) for tree, root in sides]
        with_cgo = [each for packages in by_side for each in packages if _is_cgo_outside_library(each)]
        compiler = _compiler_for(with_cgo, run)
        if may_use_cgo and not compiler:  # other files are built without cgo, and they may import other modules
            by_side = [lister.packages(tree, root, folders, cgo=False) for tree, root in sides]
        return Needs(
            dependencies=_pack(scratch / "modules" / "cache" / "download", context),
            versions=list(map(_versions, by_side)),
            cgo_packages=[each["ImportPath"].partition(" ")[0] for each in with_cgo],
            compiler=compiler,
        )


class _Lister:
    """Runs `go list`, which downloads what it has to read."""

    def __init__(self, toolchain: GoToolchain, run: GoTestRun, cache: Path) -> None:
        self._toolchain = toolchain
        self._run = run
        usual_downloads = Path(toolchain.setting("GOMODCACHE"), "cache", "download").absolute()
        self._variables = {
            "GOMODCACHE": str(cache),
            "GOPROXY": f"{usual_downloads.as_uri()},{toolchain.setting('GOPROXY')}",
            "GOFLAGS": "-modcacherw -buildvcs=false",
            "GOOS": "linux",
        }

    def write_side(self, tree: Tree, root: Path) -> None:
        """Write a side out at `root`, with go.mod as its build will have it."""
        _write_sources(tree, root)
        for folder in {paths.parent(path) for path in self._run.module_files}:
            add_modules_of_tests(root / folder, self._edit_module)

    def packages(self, tree: Tree, root: Path, folders: Collection[str], *, cgo: bool) -> list[GoPackage]:
        """Return every package of the test binaries of `folders`, in a side that was written out at `root`."""
        found = []
        for folder in folders:
            if nearest_file(tree, folder, "go.mod"):
                workspace = None if self._run.env.get("GOWORK") == "off" else nearest_file(tree, folder, "go.work")
                found += self._list(root / folder, str(root / workspace) if workspace else "off", cgo=cgo)
        return found

    def _edit_module(self, arguments: list[str], folder: Path) -> bytes:
        return self._toolchain.run(arguments, folder, {**self._variables, "GOWORK": "off"}).stdout

    def _list(self, folder: Path, workspace: str, *, cgo: bool) -> list[GoPackage]:
        arguments = [*LIST_ARGUMENTS, "-json", *split_flags(self._run.args).build, "."]
        variables = {**self._variables, "GOWORK": workspace, "CGO_ENABLED": "1" if cgo else "0"}
        done = self._toolchain.run(arguments, folder, variables)
        packages = list(listed_packages(done.stdout))
        problems = [package["Error"]["Err"] for package in packages if package.get("Error")]
        if done.returncode:
            problems.append(re.sub(r"go: downloading .*\n", "", done.stderr.decode(errors="replace")))
        refuse_full_disk("go", "\n".join(problems))
        for problem in filter(_DOWNLOAD_FAILED.search, problems):
            message = f"go could not fetch the modules: {redact(' '.join(problem.split()))[:500]}"
            hint = "run `go mod download` in the project to see more; exf uses your GOPROXY, GOPRIVATE and .netrc"
            raise CannotRun("modules-unavailable", message, hint)
        return packages


def _write_sources(tree: Tree, root: Path) -> None:
    """Write the files that `go list` reads. A link could lead it to this machine's files."""
    root.mkdir()
    writer = FolderWriter(root)
    for path, entry in tree.files.items():
        if _READ_BY_GO.fullmatch(paths.name(path)) and entry.mode != SYMLINK and tree.is_file(path):
            writer.file(path, tree.objects.chunks(entry.oid))


def _is_cgo_outside_library(package: GoPackage) -> bool:
    """Return whether a package uses cgo. Those of the standard library can do without."""
    return bool(package.get("CgoFiles")) and not package.get("Standard")


def _compiler_for(cgo_packages: list[GoPackage], run: GoTestRun) -> CompilerKind | None:
    kind: CompilerKind = "c++" if any(package.get("CXXFiles") for package in cgo_packages) else "c"
    if split_flags(run.args).detects_races:  # it cannot do without, so a missing compiler is an error
        return kind
    return kind if cgo_packages and has_c_compiler(kind) else None


def _versions(packages: list[GoPackage]) -> dict[str, str]:
    versions = {}
    for module in (package["Module"] for package in packages if "Module" in package):
        version = module.get("Replace", module).get("Version")
        if version:
            versions[module["Path"]] = version
    return versions


def _pack(downloads: Path, context: Context) -> PackedDependencies | None:
    found = (ModuleFile.at(path.relative_to(downloads).as_posix()) for path in downloads.glob("**/@v/*"))
    files = list(filter(None, found))
    if not files:
        return None
    packages = [Package(name=file.module, version=file.version, path=file.path) for file in files if file.is_archive]
    return pack_dependencies(packages, {file.path: downloads / file.path for file in files}, context.cache)
