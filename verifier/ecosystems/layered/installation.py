"""Install a `layers` environment: as it was packed, or with this machine's base and toolchain."""

import dataclasses
import inspect
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree, tree_id
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.rules.sides import Sides
from verifier.ecosystems import registry
from verifier.ecosystems.interfaces import BuildError, FindBlobs, Rebuilt
from verifier.ecosystems.layered.language import Language
from verifier.ecosystems.layered.once import Once
from verifier.ecosystems.layered.packages import Dependencies
from verifier.rootfs.layers.installing import with_layers
from verifier.rootfs.space import disk_errors
from verifier.sandbox.base import LAYERS, MountedLayer, System
from verifier.sandbox.context import Context
from verifier.sandbox.job import Collect, Job, run_job
from verifier.sandbox.job_output import JobOutput
from verifier.support import guest_files
from verifier.support.cache import cache_key, code_digest, content_digest
from verifier.support.wording import counted

_ANSWER = "answer"
_KEPT_BUILDS = 32  # several for each side, traced and not. A bisection makes many more


@dataclass(frozen=True, kw_only=True)
class LayeredInstallation:
    """The `Installation` of a `layers` environment. Its runner builds each side, with `build_once`."""

    environment: LayersEnvironment
    system: System
    toolchain_system: System  # `system` without the dependencies, for what all exhibits of a toolchain can share
    dependencies: Dependencies
    language: Language
    context: Context
    exact_pins: bool = True
    _builds: Once[JobOutput] = field(default_factory=lambda: Once(_KEPT_BUILDS))
    _answers: Once[bytes] = field(default_factory=lambda: Once(_KEPT_BUILDS))
    _prebuilt: Once[Path] = field(default_factory=lambda: Once(_KEPT_BUILDS))

    def for_side(self, side: str) -> "LayeredInstallation":
        return self

    def for_other_code(self) -> "LayeredInstallation":
        return dataclasses.replace(self, exact_pins=False)

    def build(self, sides: Sides, *, keep_environment: bool = False, exact_pins: bool = False) -> Rebuilt:
        """Return the installation for these sides. Nothing is built yet, since a compile error belongs in a record."""
        return Rebuilt(dataclasses.replace(self, exact_pins=exact_pins), {})

    def check_builds(self, sides: Sides, builds: Mapping[str, Tree]) -> None:
        """Raise Rejected if the dependencies are not those that the sides pin."""
        self.language.check_pins(self.dependencies, self.environment, sides, exact=self.exact_pins)

    def build_once(self, key: Hashable, make_job: Callable[[], Job]) -> JobOutput:
        """Return the output of a side's build, whether or not it failed. It runs once, however many threads ask.

        The job's system and trees are part of its identity already. `key` names whatever else its result depends on.
        """
        job = make_job()
        return self._builds.get(_identity(key, job), lambda: run_job(self.context.sandbox, job))

    def ask_once(self, key: Hashable, job: Job, read_answer: Callable[[JobOutput], bytes]) -> bytes:
        """Return the answer of a job that only reads a side. It stays in the cache, so no verdict may depend on it.

        `key` is as for `build_once`, encodes as JSON, and includes `guest_digest`.
        """

        def make(folder: Path) -> None:
            (folder / _ANSWER).write_bytes(read_answer(run_job(self.context.sandbox, job)))

        def find() -> bytes:
            entry_key = cache_key(key, job.system.key, job.directory, list(map(content_digest, job.trees)))
            with disk_errors(self.context.cache):
                return (self.context.cache.entry("answers", entry_key, make) / _ANSWER).read_bytes()

        return self._answers.get(_identity(key, job), find)

    def prebuilt(self, name: str, key: object, make_job: Callable[[], Job]) -> MountedLayer:
        """Return the outputs of a job as a layer at /opt/NAME, for `system_with`. Raise BuildError if the job fails.

        The layer stays in the cache for other exhibits, so the job gets no exhibit's source. The job's system is part
        of its identity already. `key` encodes as JSON and names all else that it depends on, such as `guest_digest`.
        """
        job = dataclasses.replace(make_job(), collect=Collect.NEW_FILES)
        assert not any(tree.files for tree in job.trees), "a shared build must not see an exhibit's source"
        entry_key = cache_key(name, key, job.system.key)

        def make(folder: Path) -> None:
            self.context.progress.step(f"Preparing {name}")
            output = run_job(self.context.sandbox, job)
            if output.status or output.stopped:
                raise self._failed(name, output)
            guest_files.writer_for(folder).tree(output.outputs)

        def find() -> Path:
            with disk_errors(self.context.cache):
                return self.context.cache.entry("prebuilt", entry_key, make)

        return MountedLayer(name, f"{LAYERS}/{name}", self._prebuilt.get(entry_key, find))

    def system_with(self, *layers: MountedLayer) -> System:
        """Return `system` with prebuilt layers added. Each replaces any layer of the exhibit's at its mount path."""
        mounts = {layer.mount for layer in layers}
        kept = [layer for layer in self.system.layers if layer.mount not in mounts]
        key = cache_key(self.system.key, [(layer.mount, layer.folder.name) for layer in layers])
        return dataclasses.replace(self.system, key=key, layers=(*kept, *layers))

    def _failed(self, name: str, output: JobOutput) -> BuildError:
        log = self.context.cache.save_log(name, output.log)
        return BuildError("build-failed", f"preparing {name} failed: it {output.ending}", f"its log is in {log}")


def install(
    language: Language,
    packed: LayersEnvironment,
    find_blobs: FindBlobs,
    context: Context,
    *,
    own_toolchain: str | None = None,
) -> LayeredInstallation:
    """Lay out the base, the layers and the dependencies. With `own_toolchain`, only the last are the exhibit's."""
    dependency_packs = {packed.dependencies.pack} if packed.dependencies else set()
    if own_toolchain:
        blobs = dict(find_blobs(dependency_packs))
        environment, own_blobs = _of_this_machine(packed, language, own_toolchain, context)
        blobs |= own_blobs
    else:
        context.sandbox.require_platform(packed.runtime.platform)
        environment = packed
        blobs = dict(find_blobs({packed.runtime.pack, *(layer.pack for layer in packed.layers), *dependency_packs}))
    base = registry.base_system(environment.runtime, blobs[environment.runtime.pack], context)
    toolchain_system = with_layers(base, environment.layers, blobs, context)
    dependencies = Dependencies(environment.dependencies, blobs.__getitem__)
    return LayeredInstallation(
        environment=environment,
        system=_with_dependencies(toolchain_system, language, dependencies, environment, context),
        toolchain_system=toolchain_system,
        dependencies=dependencies,
        language=language,
        context=context,
    )


def _identity(key: Hashable, job: Job) -> Hashable:
    """Return what tells a job from the others of this process."""
    tree_ids = tuple(tree_id(tree.objects.hash_format, tree.files) for tree in job.trees)
    return key, job.system.key, job.directory, tree_ids


def _of_this_machine(
    packed: LayersEnvironment, language: Language, toolchain: str, context: Context
) -> tuple[LayersEnvironment, dict[str, BlobFile]]:
    """Return the environment with this machine's base and layers, and their blobs. Any of them could fake a flip."""
    from verifier.ecosystems.layered.capturing import (  # a sealed replay captures nothing
        capture_base,
        capture_own_layers,
    )

    captured = capture_own_layers(packed.layers, language, toolchain, context)
    base = capture_base(packed.runtime.programs, context)
    blobs = {each.layer.pack: each.blob for each in captured}
    blobs[base.runtime.pack] = base.blob
    layers = tuple(dict.fromkeys(each.layer for each in captured))  # two layers of one recipe may give the same one
    if len({layer.name for layer in layers}) < len(layers) or len({layer.mount for layer in layers}) < len(layers):
        message = "two of its layers would have one name or one place if they were made from this machine's files"
        raise CannotRun("no-toolchain", message, "replay it with its own toolchain")
    return replace(packed, runtime=base.runtime, layers=layers), blobs


def _with_dependencies(
    system: System, language: Language, dependencies: Dependencies, environment: LayersEnvironment, context: Context
) -> System:
    """Return the system with the dependencies as the language lays them out."""
    if environment.dependencies is None:
        return system

    def make(folder: Path) -> None:
        context.progress.step(f"Installing {counted(len(dependencies.packages), 'package')}")
        language.lay_out(dependencies, environment, folder)

    language_folder = Path(inspect.getfile(type(language))).parent
    code = code_digest(*sorted(language_folder.glob("*.py")))
    key = cache_key(code, environment.ecosystem, environment.project, environment.dependencies)
    with disk_errors(context.cache):
        folder = context.cache.entry("dependencies", key, make)
    return dataclasses.replace(system, key=cache_key(system.key, key), dependencies=folder)
