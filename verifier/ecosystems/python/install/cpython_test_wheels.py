"""Make wheels of CPython's own modules for testing, which a runtime leaves out.

As wheels they are carried only by the exhibits that import them, and all exhibits still share one runtime. They also
come after the project on the import path, so a project's own package named `test` is not hidden.
"""

import re
import zipfile
from pathlib import Path

from verifier.ecosystems.python.install.facts import Facts
from verifier.ecosystems.python.install.python_releases import abi_tag
from verifier.ecosystems.python.install.relocation import PythonRelocation
from verifier.rootfs.filesystem import FileSystem

EXTENSIONS = "cpython_test_extensions"
SUPPORT = "cpython_test_support"
EXTENSION_NAME = r"_test(?:capi|limitedcapi|internalcapi|buffer|clinic\w*|\w*phase|importmultiple)|_ctypes_test"


def write_test_wheels(source: FileSystem, facts: Facts, folder: Path) -> None:
    """Write a wheel of `_testcapi` and its like, and one of `test.support`, if the installation has them."""
    from verifier.rootfs.elf import read_binary  # a warm cache needs no ELF reader

    stdlib = f"{facts.prefix}/{facts.stdlib}"
    version = facts.version.removesuffix("+")
    minor = int(version.split(".")[1])
    platform = facts.platform.replace("-", "_")

    extensions = {}
    relocation = PythonRelocation(facts)
    for path, real in source.walk(f"{stdlib}/lib-dynload", _is_no_test_extension):
        binary = read_binary(source.read(real))
        if binary:
            extensions[path] = relocation.binary(binary.stripped)
    _write_wheel(folder, EXTENSIONS, version, f"cp3{minor}-{abi_tag(minor)}-{platform}", extensions)

    found = source.walk(f"{stdlib}/test/support", lambda path: "__pycache__" in path)
    support = {f"test/support/{path}": source.read(real) for path, real in found if path.endswith(".py")}
    if support:
        _write_wheel(folder, SUPPORT, version, f"py3{minor}-none-any", {"test/__init__.py": b""} | support)


def _is_no_test_extension(path: str) -> bool:
    return not re.fullmatch(EXTENSION_NAME, path.partition(".")[0])


def _write_wheel(folder: Path, name: str, version: str, tag: str, files: dict[str, bytes]) -> None:
    """Write a wheel whose bytes depend only on the arguments. With no files, there is none."""
    if not files:
        return
    metadata = f"{name}-{version}.dist-info"
    members = files | {
        f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(),
        f"{metadata}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    record = f"{metadata}/RECORD"
    members[record] = "".join(f"{path},,\n" for path in (*members, record)).encode()
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
        for path, content in members.items():
            wheel.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
