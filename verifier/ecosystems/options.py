"""What an author may say about the environment. An ordinary project needs none of it."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

from verifier.rootfs.services.requests import ServiceDescription
from verifier.support.declared_options import Kind, Option, Place

_option = partial(Option, panel="Environment (an ordinary project needs none of these)")
_python_option = partial(_option, only_for=("python",))


@dataclass(frozen=True, kw_only=True)
class EnvironmentOptions:
    """The options of `pack` that shape the environment. Each field is the one declaration of its option.

    `projects` and `requirement_files` are paths inside the repository. A `Path` among the latter is on the host.
    """

    toolchain: Annotated[
        str | None,
        _option(
            "toolchain",
            Kind.TOOLCHAIN,
            Place.EVERYWHERE,
            "The installed Python, Node.js, Go, Rust or JDK to pack. By default, one that suits the project.",
            placeholder="VERSION|PATH",
            mcp_help="The version of an installed toolchain, such as 22 or 1.26.",
        ),
    ] = None
    python: Annotated[
        str | None,
        _python_option(
            "python",
            Kind.TOOLCHAIN,
            Place.EVERYWHERE,
            "The interpreter to pack, as with --toolchain.",
            placeholder="VERSION|PATH",
            mcp_help="The version of an installed Python, such as 3.12.",
            instead="use --toolchain",
        ),
    ] = None
    image: Annotated[
        str | None,
        _python_option(
            "image",
            Kind.IMAGE,
            Place.OPERATOR,
            "Take the interpreter from a local Docker image, and build there.",
            placeholder="NAME",
        ),
    ] = None
    with_: Annotated[
        tuple[str, ...],
        _python_option(
            "with",
            Kind.REQUIREMENTS,
            Place.EVERYWHERE,
            "Install this too.",
            placeholder="REQUIREMENT",
            adds_to_setting=True,
            mcp_help="More packages from the index, such as `pytest<9`.",
        ),
    ] = ()
    programs: Annotated[
        tuple[str, ...],
        _option(
            "program",
            Kind.PROGRAMS,
            Place.EVERYWHERE,
            "Carry this program, such as git or bash, for the tests to start.",
            placeholder="NAME|PATH",
            adds_to_setting=True,
            mcp_help="System programs that the tests start, by name, such as git.",
        ),
    ] = ()
    services: Annotated[
        tuple[str | ServiceDescription, ...],
        _option(
            "service",
            Kind.SERVICES,
            Place.EVERYWHERE,
            "Carry your installed postgres or redis, and start it afresh for each run.",
            placeholder="NAME[=PATH]",
            adds_to_setting=True,
            mcp_help="Servers to start for the tests: postgres or redis.",
        ),
    ] = ()
    extras: Annotated[
        tuple[str, ...],
        _python_option("extra", Kind.NAMES, Place.EVERYWHERE, "Extras of the project to install.", placeholder="NAME"),
    ] = ()
    groups: Annotated[
        tuple[str, ...],
        _python_option("group", Kind.NAMES, Place.EVERYWHERE, "Dependency groups to install.", placeholder="NAME"),
    ] = ()
    requirement_files: Annotated[
        tuple[str | Path, ...],
        _python_option(
            "requirements",
            Kind.FILES,
            Place.OPERATOR | Place.SETTINGS,
            "Install what this file lists.",
            placeholder="FILE",
            short_flag="-r",
            setting_alias="r",
        ),
    ] = ()
    projects: Annotated[
        tuple[str, ...],
        _python_option(
            "project",
            Kind.TREE_PATHS,
            Place.OPERATOR | Place.SETTINGS,
            "A folder of the repository to build.",
            placeholder="PATH",
        ),
    ] = ()
    from_venv: Annotated[
        Path | None,
        _python_option(
            "from-venv",
            Kind.HOST_FOLDER,
            Place.OPERATOR,
            "Use the versions in this virtual environment.",
            placeholder="DIR",
        ),
    ] = None
    exclude_newer: Annotated[
        datetime | None,
        _option(
            "exclude-newer",
            Kind.DATE,
            Place.OPERATOR | Place.SETTINGS,
            "Choose versions as of this date, and not the date of the fix.",
            placeholder="DATE",
        ),
    ] = None
    no_build: Annotated[
        bool,
        _option(
            "no-build",
            Kind.FLAG,
            Place.EVERYWHERE,
            "Run the sources as they are, without building the project.",
            only_for=("python", "node"),
        ),
    ] = False
    install_scripts: Annotated[
        bool,
        _option(
            "install-scripts",
            Kind.FLAG,
            Place.EVERYWHERE,
            "Run the install scripts of npm packages, in the sandbox.",
            only_for=("node",),
        ),
    ] = False
