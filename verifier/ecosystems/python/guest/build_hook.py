"""Call one hook of a project's build back end (PEP 517), in the project's folder.

The outputs folder receives `requirements.json` or a wheel. Standard library only, Python 3.6 and later.
"""

import importlib
import json
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_MAX_KEPT_BYTES = 512 << 20
_EARLIER_TIME = 1_000_000_000  # the year 2001: after the crates' files, and before the project's


def load_backend(name: str, backend_path: "list[str]") -> Any:
    """Import the back end that `name`, such as `package.module:object`, stands for."""
    sys.path[:0] = [os.path.abspath(folder) for folder in backend_path]
    module, _, attributes = name.partition(":")
    backend = importlib.import_module(module.strip())
    for attribute in filter(None, attributes.strip().split(".")):
        backend = getattr(backend, attribute)
    return backend


def name_setup_script_as_main() -> None:
    """Make `setup.py` the main module's file, as old projects expect. Some packages check that when it imports them."""
    if os.path.isfile("setup.py"):
        sys.modules["__main__"].__file__ = os.path.abspath("setup.py")


def choose_compilers() -> None:
    """Use `cc` and `c++` if this machine lacks the compilers that the interpreter was built with."""
    for variable, usual in (("CC", "cc"), ("CXX", "c++")):
        remembered = (sysconfig.get_config_var(variable) or "").split()
        if not (remembered and shutil.which(remembered[0])) and shutil.which(usual):
            os.environ.setdefault(variable, usual)


def link_python_library() -> None:
    """Give the linker CPython's shared library under its plain name. Before 3.8, extensions are linked against it."""
    plain_name, full_name = sysconfig.get_config_vars("LDLIBRARY", "INSTSONAME")
    library = Path(sys.base_prefix, "lib", full_name or "")
    if plain_name != full_name and library.is_file():
        folder = Path(sys.prefix, "libraries")
        folder.mkdir()
        (folder / plain_name).symlink_to(library)
        os.environ["LIBRARY_PATH"] = str(folder)


def use_compiler_cache(objects: Path) -> None:
    """Put a stand-in for each C and C++ compiler first on PATH, which keeps its objects in this folder."""
    objects.mkdir(parents=True, exist_ok=True)
    stand_ins = Path(sys.prefix, "compilers")
    stand_ins.mkdir()
    remembered = [word for name in ("CC", "CXX") for word in (sysconfig.get_config_var(name) or "").split()[:1]]
    script = str(Path(__file__).with_name("compiler_cache.py"))
    for name in (*_COMPILERS, *remembered):
        compiler = shutil.which(name)
        if compiler and "/" not in name:
            command = " ".join(map(shlex.quote, [sys.executable, "-I", "-S", script, str(objects), compiler]))
            (stand_ins / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n', encoding="utf-8")
            (stand_ins / name).chmod(0o755)
    os.environ["PATH"] = f"{stand_ins}:{os.environ['PATH']}"


def files_below(folder: Path) -> "list[Path]":
    return [path for path in folder.rglob("*") if path.is_file()]


def build_sharing_compiled(backend: Any, outputs: Path) -> None:
    """Build the wheel with what an earlier build compiled, and leave what this one compiles if the host wants it."""
    compiled = Path(os.environ.pop("EXF_COMPILED"))
    keep = os.environ.pop("EXF_KEEP_COMPILED", None)
    for path in files_below(compiled):
        os.utime(str(path), (_EARLIER_TIME, _EARLIER_TIME))
    if keep or (compiled / "objects").is_dir():
        use_compiler_cache(compiled / "objects")
    build_wheel(backend, outputs)
    if not keep or sum(path.stat().st_size for path in files_below(compiled)) > _MAX_KEPT_BYTES:
        shutil.rmtree(str(compiled), ignore_errors=True)


def add_missing_files(files: "dict[str, str]") -> None:
    """Write each of these files unless the project has it."""
    for name, text in files.items():
        if not os.path.lexists(name):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")


def name_missing_setup_requirements() -> None:
    """Have setuptools name a script's `setup_requires` when it fails to download them.

    Some scripts leave them out while they are only asked for information, so the host learns of them no earlier.
    """
    module = sys.modules.get("setuptools.dist")
    if module is None or not hasattr(module.Distribution, "fetch_build_eggs"):
        return
    fetch = module.Distribution.fetch_build_eggs

    def fetch_or_name(distribution: Any, requirements: Any) -> Any:
        try:
            return fetch(distribution, requirements)
        except Exception:
            lines = requirements.splitlines() if isinstance(requirements, str) else requirements
            for requirement in filter(None, lines):
                print(f"error: setup_requires names {requirement}", file=sys.stderr)
            raise

    module.Distribution.fetch_build_eggs = fetch_or_name


def list_requirements(backend: Any, outputs: Path) -> None:
    hook = getattr(backend, "get_requires_for_build_wheel", None)
    requirements = [str(requirement) for requirement in hook(None)] if hook else []
    (outputs / "requirements.json").write_text(json.dumps(requirements), encoding="utf-8")


def build_wheel(backend: Any, outputs: Path) -> None:
    scratch = Path("build").absolute()
    scratch_is_ours = not os.path.lexists(scratch)
    name_missing_setup_requirements()
    backend.build_wheel(str(outputs))
    if scratch_is_ours:  # it holds a copy of the project, which would be sent back for nothing
        shutil.rmtree(scratch, ignore_errors=True)


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    del sys.argv[1:]  # setup.py scripts read it
    add_missing_files(request["version_files"])
    name_setup_script_as_main()
    choose_compilers()
    link_python_library()
    hooks = {"requirements": list_requirements, "wheel": build_sharing_compiled}
    backend = load_backend(request["backend"], request["backend_path"])
    hooks[request["hook"]](backend, Path(request["outputs"]))


if __name__ == "__main__":
    main()
