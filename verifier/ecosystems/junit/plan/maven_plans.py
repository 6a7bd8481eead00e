"""Plan the environment of a Maven project: a JDK that can build it, Maven, and the files that the build asks for."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.rules.junit.runs import MavenRun
from exhibit_format.rules.junit.test_files import POM
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.junit import toolchains
from verifier.ecosystems.junit.jobs import GUEST
from verifier.ecosystems.junit.languages import MavenLanguage
from verifier.ecosystems.junit.plan import poms
from verifier.ecosystems.junit.plan.fetching import Fetched, fetch
from verifier.ecosystems.junit.plan.file_source import FileSource
from verifier.ecosystems.junit.plan.skipped_plugins import CHECKING_PLUGINS
from verifier.ecosystems.junit.toolchains import Jdk
from verifier.ecosystems.layered.installation import install
from verifier.ecosystems.layered.jobs import guest_digest
from verifier.ecosystems.layered.plan.planner import layered_plan
from verifier.ecosystems.planning import Conclusion, PlanRequest, Plans
from verifier.rootfs.layers.capturing import CapturedLayer
from verifier.sandbox.context import Context
from verifier.support.cache import cache_key

_SOURCE_FOLDER = re.compile(r"(.*/)?src/\w+/\w+/")
# How javac and the JVM say that they are too old or too new for a project.
_WRONG_JDK = re.compile(
    r"release version \d+ not supported|invalid (target|source) release|invalid flag: --release"
    r"|(Source|Target) option \S+ is no longer supported|UnsupportedClassVersionError|class file has wrong version"
    r"|compiled by a more recent version|Unsupported class file major version"
)


class _NotKept(Exception):
    """Carries the result of a build that is not to be kept in the cache."""

    def __init__(self, fetched: Fetched) -> None:
        self.fetched = fetched


def maven_plans(request: PlanRequest, context: Context) -> Plans:
    """Yield the one plan, with the first JDK that can build the project."""
    assert isinstance(request.run, MavenRun)
    run = _with_modules_of(request.run, request)
    maven = toolchains.capture_maven(context)
    source = FileSource(poms.own_artifacts(request.tree), context)
    for jdk in _jdks_to_try(request, run):
        layers = [toolchains.capture_jdk(jdk, context), maven]
        fetched = _fetch_once(request, run, layers, source, context)
        if not fetched.fault or not _WRONG_JDK.search(fetched.log):
            break
    if fetched.fault:
        raise _build_error(fetched, jdk, context)
    dependencies = source.pack(fetched.paths)
    if dependencies is None:
        message = "a file that this project's build once got is no longer in any repository"
        raise CannotRun("build-failed", message, "run `exf cache prune --days 0`, and pack again")
    run = replace(run, skipped_plugins=tuple(fetched.skipped_plugins))
    plan = layered_plan(request, context, layers=layers, dependencies=dependencies, project=run.directory, run=run)
    yield plan
    return Conclusion(plan)


def _with_modules_of(run: MavenRun, request: PlanRequest) -> MavenRun:
    """Return the settings with the module of every test that has to run, and with all checks to be skipped."""
    found = {poms.module_of(request.tree, file) for file in request.modules}
    modules = sorted({*run.modules, *(module for module in found if module is not None)})
    directory = poms.reactor_of(request.tree, modules)
    if directory is None:
        message = f"no one pom builds all of {', '.join(module or '.' for module in modules)}"
        raise UsageError("several-projects", message, "name the tests of one project with --test")
    return replace(run, directory=directory, modules=tuple(modules), skipped_plugins=CHECKING_PLUGINS)


def _jdks_to_try(request: PlanRequest, run: MavenRun) -> list[Jdk]:
    """Return the JDKs that are late enough for the poms, the usual one first."""
    jdks = toolchains.find_jdks(request.options.toolchain)
    release = poms.release_needed(request.tree, run.modules) or 0
    late_enough = [jdk for jdk in jdks if jdk.release >= release]
    if not late_enough:
        message = (
            f"the project needs Java {release}, and the latest JDK to be had is {max(jdk.release for jdk in jdks)}"
        )
        raise CannotRun("no-toolchain", message, f"install JDK {release}, and name it with --toolchain if need be")
    return late_enough


def _fetch_once(
    request: PlanRequest, run: MavenRun, layers: Sequence[CapturedLayer], source: FileSource, context: Context
) -> Fetched:
    """Return what the build asks for. The cache remembers it for the same poms, if the build succeeded."""

    def make(folder: Path) -> None:
        context.progress.step("Building with Maven to see which files it needs")
        plan = layered_plan(request, context, layers=layers, run=run)
        assert isinstance(plan.environment, LayersEnvironment)
        installation = install(MavenLanguage(), plan.environment, lambda digests: plan.blobs, context)
        tree = list(plan.sides.trees.values())[-1]
        fetched = fetch(installation, run, tree, plan.sides, request.modules, source)
        can_change = any("SNAPSHOT" in path or path.endswith(".xml") for path in fetched.paths)
        if fetched.fault or not fetched.is_complete or can_change:
            raise _NotKept(fetched)
        (folder / "fetched.json").write_bytes(msgspec.json.encode(fetched))

    inputs = _build_inputs(run, request.tree)
    key = cache_key(inputs, [each.layer.pack for each in layers], guest_digest(GUEST), source.key)
    try:
        entry = context.cache.entry("maven-builds", key, make)
    except _NotKept as result:
        return result.fetched
    return msgspec.json.decode((entry / "fetched.json").read_bytes(), type=Fetched)


def _build_inputs(run: MavenRun, tree: Tree) -> list[object]:
    """Return all that decides, in an ordinary project, which files its build asks for."""
    digests = {}
    source_folders = set()  # a module with no sources of some kind has no use for what compiles them
    for path in sorted(filter(tree.is_file, tree.files)):
        if paths.name(path) == POM or "/.mvn/" in f"/{path}":
            digests[path] = hashlib.sha256(tree.read(path)).hexdigest()
        source_folder = _SOURCE_FOLDER.match(path)
        if source_folder:
            source_folders.add(source_folder[0])
    return [digests, sorted(source_folders), run.directory, run.modules, run.args, run.env, run.skipped_plugins]


def _build_error(fetched: Fetched, jdk: Jdk, context: Context) -> BuildError:
    log = context.cache.save_log("maven", fetched.log.encode())
    hint = f"its log is in {log}"
    if _WRONG_JDK.search(fetched.log):
        hint = f"install the JDK that the project needs, and name it with --toolchain; {hint}"
    elif fetched.missing and re.search("Could not (find|resolve)|could not be resolved|Non-resolvable", fetched.log):
        advice = "if the pom names a repository of its own, add that to a profile of ~/.m2/settings.xml"
        hint = f"none of your repositories has {fetched.missing[-1]}; {advice}; {hint}"
    reason = (fetched.fault or "").removeprefix("[ERROR] ")[:400]
    return BuildError("build-failed", f"Maven could not build the project with JDK {jdk.version}: {reason}", hint)
