"""Build one target's test program for a side: once, and with the dependencies compiled once for all sides."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
from msgspec import Struct

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.rust.runs import CargoTestRun
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.layered.installation import LayeredInstallation
from verifier.ecosystems.layered.jobs import DriverScript, build_job, driver_job, guest_digest
from verifier.ecosystems.rust.language import CRATES_FOLDER, GENERATED_LOCK
from verifier.ecosystems.rust.manifests import features_of, with_test_settings
from verifier.ecosystems.rust.new_names import CompileError, MissingName, missing_names, without_uses
from verifier.ecosystems.rust.targets import Target, manifest_of, package_folders, targets_of, workspace_of
from verifier.sandbox.base import MountedLayer, Places
from verifier.sandbox.job import native_path
from verifier.sandbox.job_output import JobOutput
from verifier.source.config_files import locate, string, table
from verifier.toolchains.cargo_builds import source_settings, without_unusable_locks
from verifier.toolchains.cargo_files import LOCK, MANIFEST, package_names

GUEST = Path(__file__).with_name("guest")

_DESCRIPTION = "build.json"
_EMPTY_SOURCE = b"fn main() {}\n"
_MAX_BUILDS = 5  # the compiler reports missing imports first, then missing paths, and then missing methods


class Description(Struct, frozen=True):
    """What a build says of itself. It has a `program`, or else a `problem`.

    `own_sources` are the files of the program's own crate.
    """

    program: str = ""
    variables: dict[str, str] = {}
    own_sources: frozenset[str] = frozenset()
    errors: tuple[CompileError, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class Build:
    """A target's last build. The uses of the `missing` names were left out of it, and `log` is that of the first."""

    description: Description
    output: JobOutput
    log: bytes
    missing: list[MissingName] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return _names_of(self.missing)


class SideBuilder:
    """Builds the targets of one side. `tree` is that side as cargo gets it."""

    def __init__(self, request: RunRequest) -> None:
        assert isinstance(request.installation, LayeredInstallation)
        assert isinstance(request.settings, CargoTestRun)
        self._request = request
        self._installation = request.installation
        self._settings = request.settings
        self._project = self._installation.environment.project
        self.tree = self._for_cargo(request.tree)

    def cargo_fields(self, workspace: str | None = None) -> dict[str, object]:
        """Return what every driver needs in its request in order to set cargo up, by default for the project."""
        workspace = self._project if workspace is None else workspace
        dependencies = self._installation.dependencies
        settings = ""
        if dependencies.packages:
            crates = f"{Places().dependencies}/{CRATES_FOLDER}"
            settings = source_settings(self.tree, [paths.join(workspace, MANIFEST)], crates)
        has_lock = workspace == self._project and GENERATED_LOCK in dependencies.tree.files
        return {
            "cargo_settings": settings,
            "workspace": native_path(workspace),
            "lock": GENERATED_LOCK if has_lock else None,
        }

    def build(self, target: Target) -> Build:
        """Return the target's build. If test code uses names that the side lacks, it is built without those uses."""
        prebuilt = self._compiled_dependencies(target)
        tree = self.tree
        missing: list[MissingName] = []
        first_log = None
        for builds_left in reversed(range(_MAX_BUILDS)):
            output = self._compile(tree, target, prebuilt)
            first_log = output.log if first_log is None else first_log
            description = _description_of(output, self._request.sides.is_test_file)
            found = missing_names(description.errors, tree, self._request.sides.is_test_file)
            missing += found
            repaired = without_uses(tree, found, _names_of(missing)) if found and builds_left else None
            if repaired is None:
                break
            tree = repaired
        if not description.program and not found:
            return Build(description, output, output.log)  # it would not compile even with the names
        return Build(description, output, first_log or b"", missing)

    def _for_cargo(self, side: Tree) -> Tree:
        tree = with_test_settings(side, self._settings.manifests)
        if self._installation.exact_pins or not self._installation.dependencies.packages:
            return tree
        available = {package.path for package in self._installation.dependencies.packages}
        return without_unusable_locks(tree, [paths.join(self._project, MANIFEST)], available)

    def _fields_for(self, target: Target, selection: list[str]) -> dict[str, object]:
        known = features_of(manifest_of(self.tree, target.package))
        features = sorted({*known.intersection(self._settings.features), *target.required_features})
        feature_arguments = ["--features", ",".join(features)] if features else []
        return {
            **self.cargo_fields(workspace_of(self.tree, target.package)),
            "package": native_path(target.package),
            "cargo_args": [*selection, *feature_arguments, *self._settings.args],
        }

    def _compile(self, tree: Tree, target: Target, prebuilt: MountedLayer | None) -> JobOutput:
        fields = {**self._fields_for(target, target.arguments), "prebuilt": prebuilt.mount if prebuilt else None}
        script = DriverScript(folder=GUEST, module="build", request=fields)
        system = self._installation.system_with(prebuilt) if prebuilt else None
        request = replace(self._request, tree=tree)
        key = msgspec.json.encode([repr(fields), self._settings.env])
        return self._installation.build_once(key, lambda: build_job(request, script, system=system))

    def _compiled_dependencies(self, target: Target) -> MountedLayer | None:
        """Return the compiled crates of a target's package. Cargo compiles again whatever a side needs otherwise."""
        if not self._installation.dependencies.packages:
            return None
        *_, side_with_the_tests = self._request.sides.trees.values()
        tree = self._for_cargo(side_with_the_tests)
        first_target = next(iter(targets_of(tree, target.package)), target)
        fields = {**self._fields_for(target, first_target.arguments), "own_packages": sorted(package_names(tree))}
        files = {f"outline/{path}": content for path, content in _outline(tree).items()}
        script = DriverScript(folder=GUEST, module="prebuild", request=fields, env=self._settings.env, files=files)
        digests = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
        key = [guest_digest(GUEST), ascii(fields), ascii(digests), self._settings.env]
        return self._installation.prebuilt("crates", key, lambda: driver_job(self._installation.system, script))


def _outline(tree: Tree) -> Mapping[str, bytes]:
    """Return the files that decide how cargo compiles the dependencies, with an empty program for each target."""
    files = {}
    for package in package_folders(tree):
        files.update(dict.fromkeys((target.root for target in targets_of(tree, package)), _EMPTY_SOURCE))
        script = locate(package, string(table(manifest_of(tree, package), "package").get("build")) or "build.rs")
        if script and script in tree.files:
            files[script] = _EMPTY_SOURCE
    for path in filter(tree.is_file, tree.files):
        if paths.name(path) in (MANIFEST, LOCK) or f"/{path}".endswith(("/.cargo/config", "/.cargo/config.toml")):
            files[path] = tree.read(path)
    return files


def _description_of(output: JobOutput, is_test_file: Callable[[str], bool]) -> Description:
    """Return what a build says of itself, unless it was stopped or changed code or tests that it was given."""
    if output.stopped:
        return Description(problem=f"the build reached the ceiling on {output.stopped}")
    changed_sources = [
        path for path in output.changed if path.endswith(".rs") or (is_test_file(path) and paths.name(path) != LOCK)
    ]
    if changed_sources:
        return Description(problem=f"the build changed {changed_sources[0]}")
    try:
        return msgspec.json.decode(output.outputs.read(_DESCRIPTION), type=Description)
    except (KeyError, ValueError, msgspec.DecodeError, RecursionError):
        return Description(problem=f"the build ended with exit status {output.status}")


def _names_of(missing: list[MissingName]) -> list[str]:
    return list(dict.fromkeys(each.name for each in missing))
