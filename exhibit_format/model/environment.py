"""How an exhibit's tests are run, and in what (spec §4.4, §4.5)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from exhibit_format.model.fields import (
    Argument,
    Count,
    GitId,
    ModuleName,
    Platform,
    ProgramName,
    PythonVersion,
    Sha256,
    VariableName,
    WheelName,
)
from exhibit_format.model.layers import MAX_PROGRAMS as MAX_PROGRAMS
from exhibit_format.model.layers import Commands, Name, WithLayers


class TreeRef(Struct, frozen=True):
    """A tree, and the blob whose pack holds it."""

    pack: Sha256
    tree: GitId


class PytestRun(Struct, frozen=True, kw_only=True, tag_field="kind", tag="pytest"):
    """What the verifier builds its pytest command from."""

    directory: str = ""
    config: str | None = None
    args: tuple[Argument, ...] = ()
    env: dict[VariableName, Argument] = {}
    timeout_seconds: Annotated[int, Meta(ge=1, le=86_400)]


class PytestRun2(PytestRun, frozen=True, kw_only=True, tag_field="kind", tag="pytest/2"):
    """A run of pytest that gives the records of `flip/2` and `mission/2`.

    `doctest_modules` are the paths of modules from which only doctests run. Naming a test in one does not make it a
    test file. Every side gets a copy of it from the state that gives the tests, and the doctests are read from that
    copy, while they run against the side's own module. That state must have each of them as a file.
    """

    doctest_modules: tuple[str, ...] = ()


class UnittestRun(Struct, frozen=True, kw_only=True, tag_field="kind", tag="unittest"):
    """A run of unittest's tests under the project's own entry point, with the records of `flip/2` and `mission/2`.

    The command is `python SCRIPT ARGS... LABELS...`, started in `directory`. Whatever it loads, only the wanted tests
    run, once each and in one process. All paths are taken from the top of the tree.

    - `script` is the entry point, such as `manage.py` or `tests/runtests.py`. None stands for `-m unittest`.
    - `args` follow it, such as `test` and `--noinput`.
    - `labels` is `modules` if the entry point takes the dotted names of the modules that hold the wanted tests, and
      `none` if it finds its tests by itself.
    - `label_root` is the folder from which modules are named, and is on the import path. With `tests`, the file
      `tests/shop/test_tax.py` has the label `shop.test_tax`. None stands for `directory`.
    - `doctest_modules` are as in `PytestRun2`.
    - `config` is always None, since unittest has no configuration file.
    """

    script: str | None = None
    labels: Literal["modules", "none"] = "modules"
    label_root: str | None = None
    directory: str = ""
    config: None = None
    args: tuple[Argument, ...] = ()
    env: dict[VariableName, Argument] = {}
    timeout_seconds: Annotated[int, Meta(ge=1, le=86_400)]
    doctest_modules: tuple[str, ...] = ()


class ToolRun(Struct, frozen=True, kw_only=True, tag_field="kind", tag="tool"):
    """The settings that every run in a `layers` environment has. Only its subclasses are kinds of run.

    The commands of `build` run once for each side, in `directory`, before its first test.
    """

    directory: str = ""
    config: str | None = None
    args: tuple[Argument, ...] = ()
    env: dict[VariableName, Argument] = {}
    timeout_seconds: Annotated[int, Meta(ge=1, le=86_400)]
    build: Commands = ()


class Runtime(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A root file system around one CPython. `programs` are those that the author added to it for the tests."""

    pack: Sha256
    tree: GitId
    python: str
    version: PythonVersion
    platform: Platform
    programs: Annotated[tuple[ProgramName, ...], Meta(max_length=MAX_PROGRAMS)] = ()

    @property
    def minor_version(self) -> str:
        return ".".join(self.version.split(".")[:2])


class Wheel(Struct, frozen=True, kw_only=True):
    """`built` marks a wheel that the author made from an sdist, so that no index lists its hash."""

    filename: WheelName
    sha256: Sha256
    built: bool = False


class Project(Struct, frozen=True, kw_only=True):
    """A folder that is built. `version` is given to back ends that would ask git for it."""

    path: str
    version: Argument | None = None


class PythonEnvironment(WithLayers, Struct, frozen=True, kw_only=True, tag_field="kind", tag="cpython"):
    """Everything but the build trees is shared by all states."""

    runtime: Runtime
    wheels: tuple[Wheel, ...]
    build_wheels: tuple[Wheel, ...] = ()
    projects: tuple[Project, ...] = ()
    import_paths: tuple[str, ...] = ("",)
    package_folders: dict[ModuleName, str] = {}
    builds: dict[str, TreeRef] = {}
    crates: TreeRef | UnsetType = UNSET  # the Rust crates that building the projects needs, as they were published


class PerSidePythonEnvironment(PythonEnvironment, frozen=True, kw_only=True, tag_field="kind", tag="cpython-per-side"):
    """For a fix that changes which versions a project pins. The buggy side has `buggy_wheels` in place of `wheels`."""

    buggy_wheels: tuple[Wheel, ...]

    def of_buggy_side(self) -> PythonEnvironment:
        """Return the environment as the buggy side sees it."""
        fields = structs.asdict(self)
        fields["wheels"] = fields.pop("buggy_wheels")
        return PythonEnvironment(**fields)


def has_crates(environment: object) -> bool:
    """Return whether an environment of any kind carries Rust crates."""
    return isinstance(environment, PythonEnvironment) and environment.crates is not UNSET


class DependencyTree(TreeRef, frozen=True):
    """A tree of dependencies as they were published, which its file `packages.json` lists.

    `count` is the length of that list. `built` says whether it has any that the author made, and no registry lists.
    """

    count: Count
    built: bool = False


class LayersEnvironment(WithLayers, Struct, frozen=True, kw_only=True, tag_field="kind", tag="layers"):
    """A toolchain in layers on one base, and the dependencies in one tree. The verifier builds each side itself.

    `ecosystem` says how the dependencies are laid out and checked. `runtime` is the base: a C library, a shell, and a
    CPython for the supervisor. `project` is the folder whose manifest and lock file name the dependencies.
    """

    ecosystem: Name
    runtime: Runtime
    project: str = ""
    dependencies: DependencyTree | None = None


class NoEnvironment(Struct, frozen=True, tag_field="kind", tag="none"):
    """For a claim that was settled before anything had to run."""


# Each member of these two has an entry in `rules.kinds`.
RunSettings = PytestRun | UnittestRun | ToolRun
Environment = PythonEnvironment | LayersEnvironment | NoEnvironment


@dataclass(frozen=True)
class References:
    """What an environment of any kind names outside itself.

    `packs` and `wheels` are the digests of blobs that a thin exhibit leaves out. `builds` has each side's build tree,
    which every exhibit carries. `paths` must be safe relative paths.
    """

    packs: frozenset[str] = frozenset()
    wheels: frozenset[str] = frozenset()
    builds: Mapping[str, TreeRef] = field(default_factory=dict)
    paths: tuple[str, ...] = ()
