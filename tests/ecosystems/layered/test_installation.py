"""Installing a `layers` environment, for a small language whose toolchain is one shell script."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from msgspec.structs import replace

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.model.layers import Origin
from exhibit_format.rules.sides import Sides
from tests.helpers.docker import needs_docker
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.layered.capturing import capture_base
from verifier.ecosystems.layered.ecosystem import LayeredEcosystem
from verifier.ecosystems.layered.packages import Package, pack_dependencies, pin_mismatch
from verifier.ecosystems.registry import ecosystem_for
from verifier.rootfs.layers.folders import capture_folders
from verifier.sandbox.context import Context
from verifier.sandbox.engine import connect
from verifier.sandbox.job import Command, Job, run_job


def toolchain(version, context):
    script = f"#!/bin/sh\necho toy {version}\n".encode()
    return capture_folders("toy", Origin(recipe="toy", version=version), [], context, files={"bin/toy": script})


class Toy:
    """A side's file `lock` has the version of `lib` that it pins."""

    title = "Toy"
    recipes = ("toy",)

    def capture_own(self, packed, wanted, context):
        return toolchain(wanted or "9", context)

    def lay_out(self, dependencies, environment, folder):
        for package in dependencies.packages:
            (folder / package.name).write_bytes(dependencies.read(package.path))

    def check_pins(self, dependencies, environment, sides, *, exact):
        for tree in sides.trees.values():
            if exact and tree.read("lock").decode() != dependencies.packages[0].version:
                raise pin_mismatch("lib", "lock")

    def check_index(self, dependencies):
        is_same = dependencies.digest("lib.txt") == hashlib.sha256(b"lib 1\n").digest()
        return {"lib.txt": "matches" if is_same else "differs"}


TOY = LayeredEcosystem(Toy())


@dataclass
class Packed:
    environment: LayersEnvironment
    blobs: dict
    context: Context

    def install(self, *, without=(), **options):
        present = {digest: blob for digest, blob in self.blobs.items() if digest not in without}
        return TOY.install(
            self.environment, lambda wanted: {each: present[each] for each in wanted}, self.context, **options
        )


def pack(context, version="1", library=b"lib 1\n"):
    base, layer = capture_base([], context), toolchain(version, context)
    package = Package(name="lib", version="1", path="lib.txt")
    dependencies = pack_dependencies([package], {"lib.txt": library}, context.cache)
    environment = LayersEnvironment(
        ecosystem="toy", runtime=base.runtime, layers=(layer.layer,), dependencies=dependencies.reference
    )
    return Packed(environment, {each.blob.blob.sha256: each.blob for each in (base, layer, dependencies)}, context)


@pytest.fixture
def context(cache):
    return Context("bwrap", cache=cache)


def tree(**contents):
    objects = ObjectStore("sha256")
    return Tree(objects, {name: Entry(FILE, objects.add("blob", data)) for name, data in contents.items()})


def shell(system, script, work=None):
    return Job(system, [work or tree()], lambda box: Command(["/bin/sh", "-c", script], box.variables))


def printed(installation, script, system=None):
    return run_job(installation.context.sandbox, shell(system or installation.system, script)).log


def test_a_job_sees_the_toolchain_and_the_dependencies(context):
    packed = pack(context)
    assert printed(packed.install(), "toy; cat /wheels/lib") == b"toy 1\nlib 1\n"
    summary = TOY.describe(packed.environment)
    assert (summary.toolchain, summary.version, summary.dependency_count, summary.additions) == ("Toy", "1", 1, [])
    assert set(summary.blob_names) == set(packed.blobs) == TOY.blobs_for_replay(packed.environment, independent=False)
    assert TOY.check_index(packed.environment, lambda wanted: packed.blobs) == {"lib.txt": "matches"}


@pytest.mark.parametrize(("wanted", "version"), [("local", "9"), ("2", "2")])
def test_an_independent_replay_needs_only_the_dependencies(context, wanted, version):
    packed = pack(context)
    packed.environment = replace(packed.environment, runtime=replace(packed.environment.runtime, platform="linux-vax"))
    with pytest.raises(CannotRun, match="packed for linux-vax"):
        packed.install()
    not_needed = packed.blobs.keys() - TOY.blobs_for_replay(packed.environment, independent=True)
    assert len(not_needed) == 2
    installation = packed.install(without=not_needed, own_toolchain=wanted)
    assert printed(installation, "toy; cat /wheels/lib") == f"toy {version}\nlib 1\n".encode()
    assert TOY.describe(installation.environment).version == version


def test_what_this_exf_does_not_know_cannot_run(context):
    packed = pack(context)
    with pytest.raises(CannotRun, match="does not know the ecosystem 'toy'"):
        ecosystem_for(packed.environment)
    layer = replace(packed.environment.layers[0], origin=Origin(recipe="later"))
    packed.environment = replace(packed.environment, layers=(layer,))
    with pytest.raises(CannotRun, match="by the recipe later"):
        packed.install(own_toolchain="local")


def test_only_the_exhibits_own_sides_are_held_to_exact_pins(context):
    installation = pack(context).install()
    sides = Sides({"buggy": tree(lock=b"2")}, lambda path: False, None)
    installation.for_other_code().check_builds(sides, {})
    installation.build(sides).installation.check_builds(sides, {})
    for strict in (installation, installation.build(sides, exact_pins=True).installation):
        with pytest.raises(Rejected, match="lib is not what lock pins"):
            strict.check_builds(sides, {})


def test_each_tree_is_built_once_and_by_itself(context):
    installation = pack(context).install()

    def build(name):
        job = shell(installation.system, "ls; exit 3", tree(**{name: b""}))
        return installation.build_once("the same key", lambda: job)

    with ThreadPoolExecutor(3) as threads:
        buggy, fixed, buggy_again = threads.map(build, ["buggy", "fixed", "buggy"])
    assert buggy is buggy_again
    assert (buggy.log, buggy.status, fixed.log) == (b"buggy\n", 3, b"fixed\n")


@pytest.mark.parametrize("sandbox_name", ["bwrap", pytest.param("docker", marks=needs_docker)])
def test_a_prebuilt_layer_is_shared_only_by_the_same_toolchain(cache, sandbox_name):
    context = Context(sandbox_name, cache=cache)

    def prebuilt(installation):
        job = shell(installation.toolchain_system, "toy > /exf/outputs/built; ls /wheels >> /exf/outputs/built")
        return installation.prebuilt("std", sandbox_name, lambda: job)

    first = pack(context).install()
    layer = prebuilt(first)
    assert printed(first, "cat /opt/std/built /wheels/lib", first.system_with(layer)) == b"toy 1\nlib 1\n"
    assert prebuilt(pack(context, library=b"other").install()).folder == layer.folder
    assert (prebuilt(pack(context, version="2").install()).folder / "built").read_text() == "toy 2\n"


def test_a_prebuilt_layer_that_fails_names_its_log_and_is_not_kept(context):
    installation = pack(context).install()
    for _ in range(2):
        with pytest.raises(BuildError, match="exited with 3") as raised:
            installation.prebuilt("std", "fails", lambda: shell(installation.system, "echo broken; exit 3"))
    assert Path(raised.value.hint.rpartition(" ")[2]).read_text() == "broken\n"


@needs_docker
def test_docker_stores_a_toolchain_once_for_all_its_exhibits(cache):
    context = Context("docker", cache=cache)

    def image_layers(library):
        installation = pack(context, library=library).install()
        assert printed(installation, "toy; cat /wheels/lib") == b"toy 1\n" + library
        with context.sandbox.open(installation.system) as box, connect() as api:
            return api.inspect_image(box.image)["RootFS"]["Layers"]

    *shared, dependencies = image_layers(b"first")
    *shared_again, other_dependencies = image_layers(b"second")
    assert len(shared) == 2 and shared == shared_again
    assert dependencies != other_dependencies
