"""What a runtime holds: Python, and the little of a Linux system that ordinary tests take for granted."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, write_tree
from verifier.ecosystems.python.install.facts import Facts
from verifier.ecosystems.python.install.relocation import PythonRelocation
from verifier.rootfs.builder import NotDynamicallyLinked, RootBuilder, Toolchain
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.programs import add_programs
from verifier.rootfs.system_data import add_system_data
from verifier.sandbox.base import LAYERS, PYTHON_PREFIX

# Paths in the standard library's folder that a runtime does without.
_LEFT_OUT = re.compile(
    r"""(.*/)?(__pycache__|tests?|\.git|[^/]*\.(py[co]|a|o|exe|orig))
    | (site|dist)-packages | (site|user)customize(\.py)? | EXTERNALLY-MANAGED
    | idlelib | tkinter | turtle\.py | turtledemo | ensurepip/_bundled
    | config-[^/]*/(?!Makefile$).*
    | lib-dynload/(_test|_xxtest|_ctypes_test|xx|_tkinter\.|nis\.).*  # the last two would bring X11 and Kerberos
    """,
    re.VERBOSE,
)
# The files that record how and where Python was built.
_SETTINGS = re.compile(r"_sysconfig[^/]*|build-details\.json|config-[^/]*/Makefile")
_PROGRAMS = """
    sh basename cat chmod coreutils cp cut date dirname echo env false grep head id kill ln ls mkdir mktemp mv printf
    pwd readlink rm rmdir sed seq sleep sort stty tail tee test touch tr true uname uniq wc which whoami yes
"""
# What the manylinux standard lets a wheel assume, less the graphical libraries.
_LIBRARIES = """
    libstdc++.so.6 libgcc_s.so.1 libz.so.1 libm.so.6 libpthread.so.0 libdl.so.2 librt.so.1 libutil.so.1 libresolv.so.2
    libanl.so.1 libmvec.so.1 libatomic.so.1 libexpat.so.1 libnss_files.so.2
"""
# How ldconfig tags a library, for the machines on which `ctypes.util` looks for more than "libc6".
_LIBRARY_TAGS = {"x86_64": "libc6,x86-64", "ppc64": "libc6,64bit", "s390x": "libc6,64bit", "sparc64": "libc6,64bit"}
# Layers are mounted long after the runtime was made, so their libraries are looked for when the script runs.
_LIST_LIBRARIES_OF_LAYERS = r"""for library in {layers}/*/lib/lib*.so*; do
  case $library in {python}/*|*\*) continue;; esac
  printf '\t%s ({tag}) => %s\n' "${{library##*/}}" "$library"
done
"""


def assemble(source: FileSystem, facts: Facts, programs: Sequence[str] = ()) -> tuple[ObjectStore, str, str]:
    """Gather a runtime's files, and return their objects, the id of their tree and the interpreter's path in it."""
    relocation = PythonRelocation(facts)
    root = new_root(source, facts)
    python = _add_interpreter(root, facts)
    _add_standard_library(root, facts, relocation)
    _add_headers(root, facts, relocation)
    for name in _LIBRARIES.split():
        root.add_library(name)
    _add_system_programs(root)
    add_programs(root, programs)
    root.link_libraries()
    _add_ldconfig(root, facts)
    add_system_data(root)
    return root.objects, write_tree(root.objects, root.files), python.lstrip("/")


def new_root(source: FileSystem, facts: Facts) -> RootBuilder:
    """Return an empty root for the interpreter that `facts` describes."""
    toolchain = Toolchain(facts.executable, PythonRelocation(facts), facts.libc, facts.multiarch, ("libpython",))
    try:
        return RootBuilder(source, toolchain)
    except NotDynamicallyLinked:
        message = f"{facts.executable} is not a dynamically linked Linux program"
        raise CannotRun("bad-python", message, "name another interpreter with --python") from None


def _add_interpreter(root: RootBuilder, facts: Facts) -> str:
    """Add the interpreter and its usual aliases, and return its absolute path in the runtime."""
    python = f"{PYTHON_PREFIX}/bin/{posixpath.basename(facts.stdlib)}"
    if not root.add_program(python, facts.executable, of_toolchain=True):
        message = f"{facts.executable} loads a library that is in none of the usual places"
        raise CannotRun("bad-python", message, "use a Python that starts without LD_LIBRARY_PATH")
    for alias in ("python", "python3"):
        root.add_link(f"{PYTHON_PREFIX}/bin/{alias}", python)
    return python


def _add_standard_library(root: RootBuilder, facts: Facts, relocation: PythonRelocation) -> None:
    stdlib = f"{PYTHON_PREFIX}/{facts.stdlib}"
    for path, real in root.source.walk(f"{facts.prefix}/{facts.stdlib}", lambda path: bool(_LEFT_OUT.fullmatch(path))):
        if path.endswith(".so"):
            root.add_program(f"{stdlib}/{path}", real, of_toolchain=True)
        else:
            rewrite = relocation.settings if _SETTINGS.fullmatch(path) else relocation.script
            root.add_bytes(f"{stdlib}/{path}", rewrite(root.source.read(real)))
    # Python finds its prefix by this folder, and a tree cannot hold an empty one.
    root.add_bytes(f"{stdlib}/lib-dynload/.keep", b"")


def _add_headers(root: RootBuilder, facts: Facts, relocation: PythonRelocation) -> None:
    # Debian's pyconfig.h only points to the one for the architecture, so that one goes in first.
    by_architecture = f"include/{facts.multiarch}/{posixpath.basename(facts.include)}"
    for folder in (by_architecture, facts.include):
        for path, real in root.source.walk(f"{facts.prefix}/{folder}", _is_not_pythons_header):
            root.add_bytes(f"{PYTHON_PREFIX}/{facts.include}/{path}", relocation.settings(root.source.read(real)))


def _is_not_pythons_header(path: str) -> bool:
    """Return whether a path in the include folder is an installed package's, which has a folder of its own."""
    return not path.endswith(".h") and path.partition("/")[0] not in ("cpython", "internal")


def _add_system_programs(root: RootBuilder) -> None:
    """Add the shell and those of the core utilities that the source has, in both /bin and /usr/bin."""
    places: dict[bytes, str] = {}  # by content: one program can serve under many names, as BusyBox does
    for name in _PROGRAMS.split():
        real = root.source.find_file(f"/usr/bin/{name}", f"/bin/{name}")
        if not real:
            continue
        content = root.source.read(real)
        place = places.setdefault(content, f"/bin/{name}")
        is_script = re.match(rb"#! ?(/usr)?/bin/(sh|coreutils)\b", content)
        if is_script:
            root.add_bytes(place, content, EXECUTABLE)
        elif not root.add_program(place, real):
            continue
        root.add_link(f"/bin/{name}", place)
        root.add_link(f"/usr/bin/{name}", place)


def _add_ldconfig(root: RootBuilder, facts: Facts) -> None:
    """Add a script that lists the libraries as `ldconfig -p` does, for `ctypes.util.find_library`.

    The real program would add a megabyte to print the same list.
    """
    tag = _LIBRARY_TAGS.get(facts.platform.partition("-")[2], "libc6")
    lines = [shlex.quote(f"\t{name} ({tag}) => {place}") for name, place in sorted(root.libraries.items())]
    script = " \\\n".join(["#!/bin/sh\nprintf '%s\\n'", *lines]) + "\n"
    script += _LIST_LIBRARIES_OF_LAYERS.format(layers=LAYERS, python=PYTHON_PREFIX, tag=tag)
    root.add_bytes("/sbin/ldconfig", script.encode(errors="surrogateescape"), EXECUTABLE)
