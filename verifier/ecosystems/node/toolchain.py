"""Find the installations of Node.js on this machine, and capture one as a layer."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import TOOLCHAIN_ROLE, Origin
from verifier.ecosystems.node.versions import satisfies
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.layers.building import LayerFiles
from verifier.rootfs.layers.capturing import CapturedLayer, capture_layer
from verifier.rootfs.layers.folders import Folder, FolderLayer
from verifier.sandbox.base import LAYERS
from verifier.sandbox.context import Context
from verifier.support.cache import code_digest

RECIPE = "node"
INSTALL_HINT = "install it with a version manager such as nvm or fnm, or name its path with --toolchain"

# Where version managers keep their installations: a variable, the folder in the home that it replaces, and a pattern.
_MANAGED = (
    ("NVM_DIR", ".nvm", "versions/node/*/bin/node"),
    ("FNM_DIR", ".local/share/fnm", "node-versions/*/installation/bin/node"),
    ("VOLTA_HOME", ".volta", "tools/image/node/*/bin/node"),
    ("ASDF_DATA_DIR", ".asdf", "installs/nodejs/*/bin/node"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs/node/*/bin/node"),
    ("NODENV_ROOT", ".nodenv", "versions/*/bin/node"),
    ("N_PREFIX", "/usr/local", "n/versions/node/*/bin/node"),
)
_REPORT = re.compile(r"v(\d+\.\d+\.\d+)\S* (/.+)")
_PROBE_SECONDS = 30

_MOUNT = f"{LAYERS}/node"
_SYSTEM_MODULES = b"/usr/share/nodejs/"
_PACKED_MODULES = f"{_MOUNT}/modules/".encode()  # as long as the other, so that it can replace it in a binary
_OUTSIDE_MODULE = re.compile(re.escape(_SYSTEM_MODULES) + rb"([\w./-]+\.[cm]?js)")


@dataclass(frozen=True)
class Node:
    """An installed Node.js. `program` is the binary itself, and not a version manager's stand-in for it."""

    version: str
    program: Path


def installed_nodes() -> list[Node]:
    """Return the one that `node` starts, and then the others, the newest first."""
    on_path = [Path(folder, "node") for folder in os.get_exec_path() if os.path.isabs(folder)]
    managed: list[Path] = []
    for variable, default, pattern in _MANAGED:
        managed += Path(os.environ.get(variable) or Path.home() / default).glob(pattern)
    programs = [program for program in (*on_path, *managed) if os.path.isfile(program)]
    nodes = list(dict.fromkeys(filter(None, map(_probe, programs))))
    others = sorted(nodes[1:], key=lambda node: [int(part) for part in node.version.split(".")], reverse=True)
    return nodes[:1] + others


def find_node(wanted: str | None) -> Node:
    """Return the Node.js of a version or at a path, or by default the usual one. Raise CannotRun if there is none."""
    if wanted and not re.fullmatch(r"v?[\d.]+", wanted):
        path = Path(shutil.which(wanted) or wanted).expanduser().absolute()
        found = _probe(path / "bin/node" if path.is_dir() else path) or _probe(path / "node")
        if found is None:
            raise CannotRun("no-toolchain", f"{wanted} is not Node.js", "name its program, or a version such as 22")
        return found
    for node in installed_nodes():
        if not wanted or satisfies(node.version, wanted):
            return node
    name = f"Node.js {wanted}" if wanted else "Node.js"
    raise CannotRun("no-toolchain", f"{name} is not installed", INSTALL_HINT)


def capture_node(node: Node, context: Context) -> CapturedLayer:
    """Return the layer at /opt/node, with the binary and the libraries that it loads."""
    origin = Origin(recipe=RECIPE, version=node.version)
    program = str(node.program)

    def gather(source: FileSystem) -> LayerFiles:
        layer = FolderLayer(source, _MOUNT)
        layer.add_folders([Folder(program, "bin/node", strip=True)])
        libraries: dict[str, str] = {}
        layer.finder.fill_closure(program, [], libraries)
        for name, library in libraries.items():
            if name.startswith("libnode."):
                _add_with_outside_modules(layer, f"lib/{name}", source.read(library), source)
        return layer.finish(origin)

    inputs = [code_digest(Path(__file__)), ascii(program), origin]
    return capture_layer(gather, inputs, context, name="node", role=TOOLCHAIN_ROLE, mount=_MOUNT)


def _add_with_outside_modules(layer: FolderLayer, place: str, library: bytes, source: FileSystem) -> None:
    """Add Debian's libnode, which reads some of Node's own modules from files of the system, and those files."""
    for name in set(_OUTSIDE_MODULE.findall(library)):
        real = source.find_file(os.fsdecode(_SYSTEM_MODULES + name))
        if real:
            layer.add_file(os.fsdecode(_PACKED_MODULES + name).removeprefix(f"{_MOUNT}/"), real)
    layer.add_bytes(place, library.replace(_SYSTEM_MODULES, _PACKED_MODULES))


def tool_variables() -> dict[str, str]:
    """Return the variables for starting node on this machine, without those that make it load other code first."""
    return {name: value for name, value in os.environ.items() if name not in ("NODE_OPTIONS", "NODE_PATH")}


def _probe(program: Path) -> Node | None:
    try:
        return _probe_file(program, program.stat().st_mtime_ns)
    except (OSError, subprocess.TimeoutExpired):
        return None


@cache
def _probe_file(program: Path, modified: int) -> Node | None:
    """Ask a program what it is. It starts outside the project, whose files could make a version manager install."""
    argv = [str(program), "-p", "process.version + ' ' + process.execPath"]
    ended = subprocess.run(
        argv, cwd="/", env=tool_variables(), stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
    )
    report = _REPORT.fullmatch(os.fsdecode(ended.stdout).strip())
    return Node(report[1], Path(report[2])) if report else None
