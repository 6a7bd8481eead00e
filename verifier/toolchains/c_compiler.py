"""This machine's GCC as a layer: the compiler, the assembler and linker, and the C library's headers and link files.

The layer has one layout whatever the distribution's is. Its `cc`, `gcc`, `c++` and `g++` are scripts that tell the real
compiler where the rest lies, so a build needs no flags. Headers and link files of other libraries are not in it.
"""

import posixpath
import re
import subprocess
from pathlib import Path
from typing import Literal

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import EXECUTABLE
from exhibit_format.model.layers import TOOLCHAIN_ROLE, Origin
from verifier.rootfs.filesystem import FileSystem, HostFiles
from verifier.rootfs.layers.building import LayerFiles
from verifier.rootfs.layers.capturing import CapturedLayer, capture_layer
from verifier.rootfs.layers.folders import Folder, FolderLayer
from verifier.rootfs.program_names import find_program
from verifier.sandbox.base import LAYERS
from verifier.sandbox.context import Context
from verifier.support.cache import code_digest

# "linker" only links object files, as Rust needs.
CompilerKind = Literal["linker", "c", "c++"]

C_MOUNT = f"{LAYERS}/cc"
KINDS_BY_RECIPE: dict[str, CompilerKind] = {"gcc-linker": "linker", "gcc": "c", "gcc-cxx": "c++"}

_INSTALL_HINT = "install it with your system's package manager, as in `apt install build-essential`"
_HOST_VARIABLES = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LC_ALL": "C"}

_LINK_FILES = """
    crt1.o Scrt1.o crti.o crtn.o crtbegin.o crtbeginS.o crtend.o crtendS.o crtfastmath.o libgcc.a libgcc_eh.a
    libgcc_s.so libatomic.so libssp_nonshared.a libc.so libc_nonshared.a libm.so libmvec.so libmvec_nonshared.a
    libpthread_nonshared.a libresolv.so
"""
# Since glibc 2.34 these are empty archives, and the C library itself has their functions.
_SHARED_OR_EMPTY = ("libpthread", "libdl", "librt", "libutil", "libanl")
_CXX_LINK_FILES = ("libstdc++.so", "libstdc++fs.a")
_BINARY_TOOLS = ("ar", "ranlib", "nm", "objcopy", "strip")

# What the C library and the kernel put into the system's include folder, which every other library shares.
_SYSTEM_HEADERS = """
    aio aliases alloca ar argp argz assert byteswap complex cpio ctype dirent dlfcn elf endian envz err errno error
    execinfo fcntl features features-time64 fenv fmtmsg fnmatch fpu_control fstab fts ftw getopt glob gnu-versions grp
    gshadow iconv ieee754 ifaddrs inttypes langinfo lastlog libgen libintl limits link locale malloc math mcheck memory
    mntent monetary mqueue netdb nl_types nss obstack paths poll printf pthread pty pwd re_comp regex resolv sched
    search semaphore setjmp sgtty shadow signal spawn stdbit stdc-predef stdint stdio stdio_ext stdlib string strings
    syscall sysexits syslog tar termio termios tgmath threads time ttyent uchar ucontext ulimit unistd utime utmp utmpx
    values wait wchar wctype wordexp
"""
_SYSTEM_HEADER_FOLDERS = "arpa asm asm-generic bits gnu linux net netinet netpacket protocols rpc scsi sys"
_OTHER_HEADERS = "(?!(?:{files})\\.h$|(?:{folders})(?:/|$)).*".format(
    files="|".join(_SYSTEM_HEADERS.split()), folders="|".join(_SYSTEM_HEADER_FOLDERS.split())
)

_WRAPPER = """#!/bin/sh
own={mount}/include/gcc:{mount}/include
export C_INCLUDE_PATH="${{C_INCLUDE_PATH:+$C_INCLUDE_PATH:}}$own"
export CPLUS_INCLUDE_PATH="${{CPLUS_INCLUDE_PATH:+$CPLUS_INCLUDE_PATH:}}{mount}/include/c++:$own"
exec {mount}/libexec/{driver} "$@" -B{mount}/libexec/ -B{mount}/lib/
"""


def has_c_compiler(kind: CompilerKind = "c") -> bool:
    """Return whether this machine has the compiler that such a layer is made from."""
    return bool(find_program(HostFiles(), "g++" if kind == "c++" else "gcc"))


def capture_c_compiler(kind: CompilerKind, context: Context) -> CapturedLayer:
    """Return the layer at `C_MOUNT` with this machine's GCC, or raise CannotRun if it has none."""
    recipe = next(recipe for recipe, its_kind in KINDS_BY_RECIPE.items() if its_kind == kind)

    def gather(source: FileSystem) -> LayerFiles:
        return _CompilerFiles(source).gather(kind, recipe)

    inputs = [recipe, code_digest(Path(__file__))]
    return capture_layer(gather, inputs, context, name="gcc", role=TOOLCHAIN_ROLE, mount=C_MOUNT)


class _CompilerFiles:
    """Asks the system's GCC where its parts lie, and copies them into a layer."""

    def __init__(self, source: FileSystem) -> None:
        self._source = source
        self._layer = FolderLayer(source, C_MOUNT)
        self._gcc = self._driver("gcc")
        searched = dict(re.findall(r"^(\w+): =(.*)$", self._ask("-print-search-dirs").stdout, re.MULTILINE))
        self._program_folders = [*searched.get("programs", "").split(":"), *_HOST_VARIABLES["PATH"].split(":")]
        self._library_folders = searched.get("libraries", "").split(":")

    def gather(self, kind: CompilerKind, recipe: str) -> LayerFiles:
        self._add_linker()
        if kind != "linker":
            self._add_c()
        if kind == "c++":
            self._add_cxx()
        version = self._ask("-dumpfullversion", "-dumpversion").stdout.strip()
        return self._layer.finish(Origin(recipe=recipe, version=version))

    def _add_linker(self) -> None:
        self._add_driver(self._gcc, "gcc", "cc")
        self._add_program("bin", "ld")
        for name in ("collect2", "lto-wrapper", "liblto_plugin.so"):
            self._add_program("libexec", name, is_optional=True)
        for name in _LINK_FILES.split():
            self._add_link_file(name)
        for stem in _SHARED_OR_EMPTY:
            self._add_link_file(f"{stem}.so")
            if not self._layer.has(f"lib/{stem}.so"):
                self._add_link_file(f"{stem}.a")
        if not self._layer.has("lib/crti.o"):
            raise CannotRun("no-toolchain", "this machine lacks the C library's development files", _INSTALL_HINT)

    def _add_c(self) -> None:
        self._add_program("libexec", "cc1")
        self._add_program("bin", "as")
        for name in _BINARY_TOOLS:
            self._add_program("bin", name, is_optional=True)
        folders = []
        for folder in self._include_folders("c"):
            if "/gcc/" in folder:
                folders.append(Folder(folder, "include/gcc"))
            elif not folder.startswith("/usr/local/"):
                folders.append(Folder(folder, "include", leave_out=_OTHER_HEADERS))
        self._layer.add_folders(folders)

    def _add_cxx(self) -> None:
        self._add_driver(self._driver("g++"), "g++", "c++")
        self._add_program("libexec", "cc1plus")
        for name in _CXX_LINK_FILES:
            self._add_link_file(name)
        own_folders = [folder for folder in self._include_folders("c++") if "c++" in folder]
        self._layer.add_folders([Folder(folder, "include/c++") for folder in own_folders])

    def _driver(self, name: str) -> str:
        real = find_program(self._source, name)
        if real is None:
            raise CannotRun("no-toolchain", f"this machine has no {name}", _INSTALL_HINT)
        return real

    def _add_driver(self, real: str, name: str, alias: str) -> None:
        self._layer.add_file(f"libexec/{name}", real)
        self._layer.add_bytes(f"bin/{name}", _WRAPPER.format(mount=C_MOUNT, driver=name).encode(), EXECUTABLE)
        self._layer.add_link(f"bin/{alias}", f"bin/{name}")

    def _add_program(self, place: str, name: str, *, is_optional: bool = False) -> None:
        real = self._source.find_file(*(posixpath.join(folder, name) for folder in self._program_folders))
        if real:
            self._layer.add_file(f"{place}/{name}", real)
        elif not is_optional:
            raise CannotRun("no-toolchain", f"this machine's GCC has no {name}", _INSTALL_HINT)

    def _add_link_file(self, name: str) -> None:
        """Add a file for the linker, if there is one. In a linker script, each path becomes a name to search for."""
        real = self._source.find_file(*(posixpath.join(folder, name) for folder in self._library_folders))
        if real is None:
            return
        data = self._source.read(real)
        is_script = name.endswith(".so") and b"\0" not in data
        if is_script:
            data = re.sub(rb"(?<=[ (])/[\w/.+-]+/", b"", data)
        self._layer.add_bytes(f"lib/{name}", data)

    def _include_folders(self, language: str) -> list[str]:
        """Return the folders in which the compiler looks for the system's headers, in its order."""
        report = self._ask("-E", "-v", "-x", language, "-").stderr
        listed = report.partition("#include <...> search starts here:")[2].partition("End of search list.")[0]
        return [posixpath.normpath(line.strip()) for line in listed.splitlines() if line.strip()]

    def _ask(self, *options: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self._gcc, *options], input="", env=_HOST_VARIABLES, capture_output=True, text=True)
