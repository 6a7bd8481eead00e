"""Run the install scripts of packages in the sandbox, where there is a compiler but no network."""

import dataclasses
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from exhibit_format.git import paths
from exhibit_format.git.trees import EXECUTABLE, SYMLINK
from verifier.ecosystems.node.layout import split_location
from verifier.ecosystems.node.locks.graph import Pinned, Target
from verifier.ecosystems.node.plan.closure import Closure
from verifier.ecosystems.node.plan.patching import ChangedFiles
from verifier.ecosystems.node.tarballs import PackageFile, PackageFiles, as_tree, install_scripts, read_files
from verifier.ecosystems.node.toolchain import Node
from verifier.sandbox.base import SandboxInstance, System
from verifier.sandbox.context import Context
from verifier.sandbox.job import Collect, Command, ExtraFile, Job, run_job

_SECONDS = 3600
_NODE_GYP = "node_modules/node-gyp/bin/node-gyp.js"  # within npm's own folder
_INTERMEDIATE = re.compile(r"(?:.*/)?(?:node_modules|obj|obj\.target|\.deps|__pycache__)/.*|.*\.(?:o|a|mk)")


class InstallScripts:
    """Runs each package's scripts once, however many plans have the package. `warnings` tell of those that failed."""

    def __init__(self, context: Context) -> None:
        self.warnings: list[str] = []
        self._context = context
        self._results: dict[tuple[str, str, Node], PackageFiles] = {}

    def run(
        self, closure: Closure, places: Mapping[str, Target | None], patched: ChangedFiles, node: Node, system: System
    ) -> ChangedFiles:
        """Return the files that the patches and the scripts change. `system` has the packages at these places."""
        system = dataclasses.replace(system, toolchain=True, build_folders=_tools_for_addons(node))
        changed = dict(patched)
        for location, package in places.items():
            if not isinstance(package, Pinned) or not closure.downloads[package].has_install_scripts:
                continue
            key = package.name, package.version
            if (*key, node) not in self._results:
                files = read_files(closure.downloads[package].file.read_bytes(), str(package)) | patched.get(key, {})
                self._results[*key, node] = self._install(package, files, _visible_from(location, places), system)
            changed[key] = patched.get(key, {}) | self._results[*key, node]
        return changed

    def _install(
        self, package: Pinned, files: PackageFiles, visible: Mapping[str, str], system: System
    ) -> PackageFiles:
        """Run the scripts on a writable copy of a package, and return the files that are new or changed."""
        self._context.progress.step(f"Running the install scripts of {package}")

        def command(instance: SandboxInstance) -> Command:
            return _command(instance, package, files, visible)

        job = Job(system, [as_tree(files)], command, seconds=_SECONDS, collect=Collect.SNAPSHOTS)
        output = run_job(self._context.sandbox, job)
        if output.status or output.stopped:
            log = self._context.cache.save_log("install-script", output.log)
            self.warnings.append(f"the install script of {package} failed, so it is packed as published; see {log}")
            return {}
        after = output.snapshots["work"]
        changed = {}
        for path, entry in after.files.items():
            if after.is_file(path) and not _INTERMEDIATE.fullmatch(path):
                content = after.read(path)
                if path not in files or files[path].content != content:
                    changed[path] = PackageFile(content, entry.mode == EXECUTABLE)
        return changed


def _tools_for_addons(node: Node) -> dict[str, Path]:
    """Return those folders of this machine that compiling an addon needs: Node's headers, and npm for its node-gyp."""
    prefix = node.program.parent.parent
    folders = {"node/include/node": prefix / "include/node"}
    npm = shutil.which("npm", path=node.program.parent) or shutil.which("npm")
    npm_folder = Path(npm).resolve().parent.parent if npm else None
    if npm_folder and (npm_folder / _NODE_GYP).is_file():
        folders["npm"] = npm_folder
    return {name: folder for name, folder in folders.items() if folder.is_dir()}


def _visible_from(location: str, places: Mapping[str, Target | None]) -> dict[str, str]:
    """Return the location that each name leads to from a package."""
    visible: dict[str, str] = {}
    holders = paths.folders_up_from(location)
    for place in sorted(places, key=len):  # for one name, a longer location is a nearer one
        holder, alias = split_location(place)
        if holder in holders:
            visible[alias] = place
    return visible


def _command(instance: SandboxInstance, package: Pinned, files: PackageFiles, visible: Mapping[str, str]) -> Command:
    places = instance.places
    node_gyp = f"{places.build_folders}/npm/{_NODE_GYP}"
    extra_files = [
        ExtraFile(f"{places.tools}/bin/node-gyp", f'#!/bin/sh\nexec node {node_gyp} "$@"\n'.encode(), EXECUTABLE)
    ]
    for alias, location in visible.items():
        if f"node_modules/{alias}/package.json" not in files:
            target = paths.to_bytes(f"{places.dependencies}/{location}")
            extra_files.append(ExtraFile(f"{places.work}/node_modules/{alias}", target, SYMLINK))
    holders = sorted({split_location(location)[0] for location in visible.values()}, key=len, reverse=True)
    program_folders = [paths.join(places.dependencies, holder, "node_modules/.bin") for holder in holders]
    variables = {
        **instance.variables,
        "PATH": ":".join([*program_folders, f"{places.tools}/bin", instance.variables["PATH"]]),
        "npm_config_nodedir": f"{places.build_folders}/node",
        "npm_config_node_gyp": node_gyp,
        "npm_package_name": package.name,
        "npm_package_version": package.version,
    }
    steps = [f"npm_lifecycle_event={name} sh -c {shlex.quote(text)}" for name, text in install_scripts(files).items()]
    return Command(["/bin/sh", "-c", " && ".join(steps)], variables, extra_files)
