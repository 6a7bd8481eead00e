"""Find the Go toolchains of this machine, run their `go` command, and capture one as a layer."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import Origin
from verifier.ecosystems.go.guest.probe import UnknownTestingPackage, hooked_files
from verifier.rootfs.layers.capturing import CapturedLayer
from verifier.rootfs.layers.folders import Folder, capture_folders
from verifier.sandbox.context import Context
from verifier.support.files import real_path

RECIPE = "go"
OLDEST = "1.18"
INSTALL_HINT = "install it from https://go.dev/dl or with your system's package manager, or name one with --toolchain"

_SECONDS = 1800
# What no build reads: Go's own tests and documents, the source of its tools, and tools that only rewrite or profile.
_LEFT_OUT = (
    r"api|doc|misc|test|src/cmd|lib/(wasm|hg)|pkg/(obj|bootstrap|linux_\w+)"
    r"|pkg/tool/\w+/(addr2line|dist|distpack|doc|fix|nm|objdump|pprof|preprofile|trace)"
    r"|src/.*(/testdata|_test\.go)|src/runtime/race/(.*/)?race_(?!linux)\w+\.syso"
)


@dataclass(frozen=True)
class GoToolchain:
    """An installed Go. `root` is its GOROOT."""

    root: Path
    version: str

    def __str__(self) -> str:
        return f"Go {self.version} ({self.root})"

    def run(
        self, arguments: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        """Run `go` with the user's settings, and capture its output. It never turns into another version."""
        own = {"GOROOT": str(self.root), "GOTOOLCHAIN": "local", "GO111MODULE": "on"}
        return _run(self.root / "bin" / "go", arguments, folder, {**own, **(variables or {})})

    def setting(self, name: str) -> str:
        """Return one of the user's settings, as `go env` gives it."""
        return os.fsdecode(self.run(["env", name], Path("/")).stdout).strip()


def version_order(version: str) -> tuple[int, ...]:
    """Return a key by which Go's versions sort, as in 1.21 < 1.21rc1 < 1.21.0."""
    match = re.match(r"(\d+)(?:\.(\d+))?(?:\.(\d+)|(beta|rc)(\d+))?", version)
    if not match:
        return ()
    major, minor, patch, stage, number = match.groups()
    if patch:
        return int(major), int(minor), 3, int(patch)
    return int(major), int(minor or 0), {None: 0, "beta": 1, "rc": 2}[stage], int(number or 0)


def installed_toolchains() -> list[GoToolchain]:
    """Return the toolchain on PATH, and then those in the usual places, the newest first."""
    program = shutil.which("go")
    default = _toolchain_of_program(program) if program else None
    roots = [Path("/usr/local/go"), *Path.home().glob("sdk/go*"), *Path("/usr/lib").glob("go-*")]
    if default:
        roots += Path(default.setting("GOMODCACHE")).glob("golang.org/toolchain@*linux*")
    others = sorted(filter(None, map(_toolchain_at, roots)), key=lambda each: version_order(each.version), reverse=True)
    return list(dict.fromkeys([default, *others] if default else others))


def find_toolchain(wanted: str | None) -> GoToolchain:
    """Return the toolchain at a path or of a version, or else the usual one. Raise CannotRun if there is none."""
    if wanted and "/" in wanted:
        place = Path(wanted).expanduser()
        found = _toolchain_of_program(str(place.absolute())) if place.is_file() else _toolchain_at(place)
        if not found:
            raise CannotRun("no-toolchain", f"{wanted} is neither a go command nor a GOROOT", INSTALL_HINT)
        return found
    for toolchain in installed_toolchains():
        if not wanted or f"{toolchain.version}.".startswith(f"{wanted.removeprefix('go')}."):
            return toolchain
    name = f"Go {wanted}" if wanted else "Go"
    raise CannotRun("no-toolchain", f"{name} is not installed", INSTALL_HINT)


def toolchain_chosen_by_go(folder: Path) -> GoToolchain | None:
    """Return the toolchain that the user's `go` turns into in a module. It downloads one if GOTOOLCHAIN lets it."""
    program = shutil.which("go")
    if not program:
        return None
    root = os.fsdecode(_run(Path(program), ["env", "GOROOT"], folder, {}).stdout).strip()
    return _toolchain_at(Path(root)) if root else None


def capture_toolchain(toolchain: GoToolchain, context: Context) -> CapturedLayer:
    """Return the layer with a toolchain. Raise CannotRun if exf cannot watch its tests."""
    if version_order(toolchain.version) < version_order(OLDEST):
        raise CannotRun("no-toolchain", f"exf needs Go {OLDEST} or later, and not {toolchain}", INSTALL_HINT)
    try:
        hooked_files(toolchain.root)
    except UnknownTestingPackage:
        message = f"exf does not know the package testing of {toolchain}"
        raise CannotRun("no-toolchain", message, "name an earlier Go with --toolchain, or use a later exf") from None
    origin = Origin(recipe=RECIPE, version=toolchain.version)
    # Package managers keep the programs and the sources apart, and link to them.
    whole = Folder(str(toolchain.root), leave_out=_LEFT_OUT, follow=r"(bin|src|pkg|lib)/.*")
    return capture_folders(RECIPE, origin, [whole], context)


def _toolchain_of_program(program: str) -> GoToolchain | None:
    """Return the toolchain behind a `go` command, which may be a link or a version manager's script."""
    try:
        done = _run(Path(program), ["env", "GOROOT"], Path("/"), {"GOTOOLCHAIN": _without_switching()})
    except OSError:
        return None
    return _toolchain_at(Path(os.fsdecode(done.stdout).strip())) if done.returncode == 0 else None


def _without_switching() -> str:
    """Return a value of GOTOOLCHAIN that keeps any version which the user has named in it."""
    return os.environ.get("GOTOOLCHAIN", "local").partition("+")[0]


def _toolchain_at(root: Path) -> GoToolchain | None:
    version_file = root / "VERSION"
    if not version_file.is_file() or not (root / "bin" / "go").is_file():
        return None
    match = re.match(rb"go(\d[\w.]*)", version_file.read_bytes())
    return GoToolchain(real_path(root), match[1].decode()) if match else None


def _run(
    program: Path, arguments: Sequence[str], folder: Path, variables: Mapping[str, str]
) -> "subprocess.CompletedProcess[bytes]":
    env = {**os.environ, "PWD": str(folder), **variables}
    try:
        return subprocess.run(
            [program, *arguments], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        message = f"`go {arguments[0]}` did not finish within {_SECONDS} seconds"
        raise CannotRun("modules-unavailable", message, "run `go mod download` in the project first") from None
