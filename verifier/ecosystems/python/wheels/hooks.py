"""Run a back end's hooks in the sandbox, once for any given inputs."""

import os
import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, folders_of
from exhibit_format.model.environment import Project
from exhibit_format.model.fields import WheelName
from exhibit_format.model.wheels import wheel_blob
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.jobs import GuestScript, guest_digest, script_job
from verifier.ecosystems.python.wheels import backends, failures
from verifier.ecosystems.python.wheels.compiled import (
    Compiled,
    cargo_target_folder,
    has_compiled_files,
    with_compiled_files,
)
from verifier.ecosystems.python.wheels.rust import rust_manifests
from verifier.sandbox.base import Sandbox, SandboxInstance, System
from verifier.sandbox.emulation import emulated_platform
from verifier.sandbox.job import Collect, Command, Job, run_job
from verifier.support.cache import Cache, cache_key, content_digest
from verifier.toolchains.cargo_builds import with_offline_cargo, with_toolchain
from verifier.toolchains.rustup import RustToolchain, find_toolchain, installed_name, wanted_channel

_Hook = Literal["requirements", "wheel"]

_SCRIPT = "build_hook"
_MAX_SECONDS = 1800
_STAND_IN_VERSION = "0.1.dev0"
_VARIABLES = {
    "SOURCE_DATE_EPOCH": "315532800",  # 1980, the first day that a ZIP file can express
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    # Debugging data names temporary folders and is most of an extension's size. CFLAGS would replace Python's flags.
    "CPPFLAGS": "-g0",
    "NO_COLOR": "1",
    # There is no network, so fail at once instead of retrying.
    "PIP_RETRIES": "0",
    "CARGO_NET_RETRY": "0",
    "MATURIN_NO_INSTALL_RUST": "1",
}


@dataclass(frozen=True)
class BuiltWheel:
    """A wheel in the cache, and what its author should know about how it was built."""

    path: Path
    warnings: tuple[str, ...]
    compiled: Compiled | None = None  # only if it was asked for, and the build compiled something


def dynamic_build_requirements(
    tree: Tree, project: Project, system: System, sandbox: Sandbox, cache: Cache, *, subject: str | None = None
) -> list[str]:
    """Return what the back end asks for once its static requirements, which `system` holds, are there."""
    folder = _HookCall("requirements", tree, project, system, sandbox, cache, subject).result()
    return msgspec.json.decode((folder / "requirements.json").read_bytes(), type=list[str])


def build_project(
    tree: Tree,
    project: Project,
    system: System,
    sandbox: Sandbox,
    cache: Cache,
    *,
    subject: str | None = None,
    earlier: Compiled | None = None,
    keep_compiled: bool = False,
) -> BuiltWheel:
    """Build the project's wheel, or find it in the cache. Raise BuildError if the build fails.

    With `keep_compiled`, the result has what the build compiled, which another side's build can take as `earlier`.
    """
    call = _HookCall("wheel", tree, project, system, sandbox, cache, subject, earlier, keep_compiled)
    folder = call.result()
    warnings = call.toolchain_warnings()
    if (folder / "stand-in-version").exists():
        warnings.append(f"no version is known for {call.subject}, so it was built as {_STAND_IN_VERSION}")
    compiler_error = failures.compiler_error((folder / "log").read_bytes())
    if compiler_error:
        warnings.append(f"{call.subject} may have been built without an extension module: {compiler_error}")
    compiled = None
    if keep_compiled and (folder / "compiled").exists():
        compiled = Compiled(folder.name, tree, call.outputs)
    return BuiltWheel(next(folder.glob("*.whl")), tuple(warnings), compiled)


@dataclass
class _HookCall:
    """One hook of one project's back end, with all that its result depends on."""

    hook: _Hook
    tree: Tree
    project: Project
    system: System
    sandbox: Sandbox
    cache: Cache
    given_subject: str | None
    earlier: Compiled | None = None
    keep_compiled: bool = False
    outputs: Tree | None = None  # set when the hook has run, and not when its result was in the cache

    @property
    def subject(self) -> str:
        """What messages call the code that is built. A caller gives another name for code that is not the author's."""
        if self.given_subject:
            return self.given_subject
        return f"the project in {self.project.path!r}" if self.project.path else "the project"

    def result(self) -> Path:
        """Return a cache entry with the hook's output and its log."""
        if self.project.path and self.project.path not in folders_of(self.tree.files):
            raise BuildError("build-bad-config", f"there is no folder {self.project.path!r} to build")
        script = self._script(self.project)
        key = cache_key(
            content_digest(self.tree),
            [self.project.path, script.request, script.env],
            [self.system.key, self.sandbox.name, self.system.toolchain and _host_compilers()],
            [self._rust and self._rust.version, sorted(folder.name for folder in self.system.build_folders.values())],
            # So that what one tree compiled never reaches a build in which that tree has no part.
            self.earlier and self.earlier.build_key,
            guest_digest([_SCRIPT, "compiler_cache"]),
        )
        return self.cache.entry("builds", key, lambda folder: self._fill(folder, script))

    def toolchain_warnings(self) -> list[str]:
        """Return a warning if the project asks for another Rust than the one that builds it."""
        if not self._rust:
            return []
        channel = wanted_channel(self.tree, self.project.path)
        if not channel or installed_name(channel):
            return []
        return [
            f"{self.subject} asks for Rust {channel!r}, which `rustup toolchain install` can add; "
            f"it is not installed, so {self._rust.version} was used"
        ]

    @cached_property
    def _manifests(self) -> list[str]:
        return rust_manifests(self.tree, [self.project])

    @cached_property
    def _rust(self) -> RustToolchain | None:
        """This machine's Rust, if the project needs one. Under Docker, only the image's tools are used."""
        if not self._manifests or not self.system.toolchain or self.sandbox.name == "docker":
            return None
        if emulated_platform(self.sandbox, self.system):
            return None
        return find_toolchain(wanted_channel(self.tree, self.project.path))

    def _script(self, project: Project) -> GuestScript:
        backend = backends.read_backend(self.tree, project)
        request = {
            "hook": self.hook,
            "backend": backend.name,
            "backend_path": backend.path,
            "version_files": backends.version_files(self.tree, project),
        }
        return GuestScript(_SCRIPT, request, env=_VARIABLES | backends.version_variables(project.version))

    def _fill(self, folder: Path, script: GuestScript) -> None:
        """Make the cache entry. If the build needs a version and the project has none, try again with a stand-in."""
        try:
            self._run(folder, script)
        except CannotRun as error:
            if error.reason != failures.NEEDS_VERSION or self.project.version:
                raise
            # A repository without tags has no version to give, and nearly any will do for running tests.
            self._run(folder, self._script(Project(path=self.project.path, version=_STAND_IN_VERSION)))
            (folder / "stand-in-version").touch()

    def _run(self, folder: Path, script: GuestScript) -> None:
        """Run the hook, and keep its output and its log in `folder`."""
        outcome = run_job(self.sandbox, self._job(script))
        log = outcome.log
        if outcome.status == 0 and not outcome.stopped:
            keep = _keep_wheel if self.hook == "wheel" else _keep_requirements
            try:
                keep(outcome.outputs, folder)
            except (ValueError, msgspec.DecodeError, Rejected) as error:
                log += f"\nerror: the back end's result is unusable: {error}\n".encode(errors="replace")
            else:
                (folder / "log").write_bytes(log)
                if has_compiled_files(outcome.outputs):
                    (folder / "compiled").touch()
                    self.outputs = outcome.outputs
                return
        saved = self.cache.save_log("build", log)
        emulated = emulated_platform(self.sandbox, self.system)
        raise failures.explain_failure(self.subject, log, outcome.stopped, saved, self.sandbox.name, emulated)

    def _job(self, script: GuestScript) -> Job:
        system = with_toolchain(self.system, self._rust) if self._rust else self.system
        seconds = min(_MAX_SECONDS, self.sandbox.ceilings.seconds)
        job = script_job(
            system, [self.tree], script, directory=self.project.path, seconds=seconds, collect=Collect.NEW_FILES
        )

        def command(instance: SandboxInstance) -> Command:
            places = instance.places
            result = job.command(instance)
            if self._manifests:
                target = cargo_target_folder(places)
                result = with_offline_cargo(result, system, places, self.tree, self._manifests, target)
            return with_compiled_files(result, places, self.tree, self.earlier, keep=self.keep_compiled)

        return replace(job, command=command)


def _keep_wheel(outputs: Tree, folder: Path) -> None:
    wheels = [path for path in outputs.files if path.endswith(".whl") and "/" not in path and outputs.is_file(path)]
    if len(wheels) != 1:
        raise ValueError(f"it made {len(wheels)} wheels")
    place = folder / msgspec.convert(paths.name(wheels[0]), WheelName)
    with place.open("wb") as file:
        file.writelines(outputs.objects.chunks(outputs.files[wheels[0]].oid))
    wheel_blob(place)  # refuses unsafe paths and sizes before the wheel is kept


def _keep_requirements(outputs: Tree, folder: Path) -> None:
    if not outputs.is_file("requirements.json"):
        raise ValueError("it ended without listing its requirements")
    listing = outputs.read("requirements.json")
    msgspec.json.decode(listing, type=list[str])
    (folder / "requirements.json").write_bytes(listing)


def _host_compilers() -> list[tuple[str, int, int]]:
    """Return the name, size and time of each compiler on this machine.

    They are part of the cache key, so that a build that did without an extension is done again once one is installed.
    """
    compilers = []
    for name in ("cc", "c++"):
        path = shutil.which(name, path=os.defpath)
        if path:
            status = os.stat(path)
            compilers.append((name, status.st_size, int(status.st_mtime)))
    return compilers
