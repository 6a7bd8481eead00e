"""Plan the environment of an author's own commands, from the programs that they start and that the author names."""

import dataclasses
import re
import shutil

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.rules.junit.runs import CommandRun
from verifier.ecosystems.junit import toolchains
from verifier.ecosystems.layered.plan.planner import layered_plan
from verifier.ecosystems.planning import Conclusion, PlanRequest, Plans
from verifier.sandbox.context import Context
from verifier.toolchains.c_compiler import capture_c_compiler

_OF_CMAKE = {"cmake", "ctest"}
_OF_CXX = {"c++", "g++"}
_OF_C = {"cc", "gcc", "as", "ld", "ar", "ranlib"}
_OF_JAVA = {"java", "javac", "jar"}
_BUILD_TOOLS = {"make", "ninja"}
_CXX_ENDINGS = (".cc", ".cpp", ".cxx")
_CMAKE_PROJECT = re.compile(rb"^\s*project\s*\(([^)]*)\)", re.IGNORECASE | re.MULTILINE)


def command_plans(request: PlanRequest, context: Context) -> Plans:
    """Yield the one plan. Compilers, CMake and a JDK become layers, and other programs go into the base."""
    run = request.run
    assert isinstance(run, CommandRun)
    started = [argv[0] for argv in (*run.build, run.command) if "/" not in argv[0]]
    wanted = {*started, *request.options.programs}
    if wanted & _OF_CMAKE:
        uses_ninja = any("Ninja" in word for argv in run.build for word in argv)
        started.append("ninja" if uses_ninja else "make")
        started.append("uname")

    if request.options.toolchain and not wanted & _OF_JAVA:
        message = "with --command, --toolchain chooses a JDK, and these commands use none"
        raise UsageError("bad-option", message, "leave it out; other programs are taken from PATH")
    layers = []
    if wanted & _OF_JAVA:
        layers.append(toolchains.capture_jdk(toolchains.find_jdks(request.options.toolchain)[0], context))
    has_c = any(path.endswith((".c", *_CXX_ENDINGS)) for path in request.tree.files)
    if wanted & (_OF_C | _OF_CXX | _OF_CMAKE) or (has_c and wanted & _BUILD_TOOLS):
        needs_cxx = bool(wanted & _OF_CXX) or _uses_cxx(request, with_cmake=bool(wanted & _OF_CMAKE))
        layers.append(capture_c_compiler("c++" if needs_cxx else "c", context))
    if wanted & _OF_CMAKE:
        layers.append(toolchains.capture_cmake(context))

    in_layers = _OF_CMAKE | _OF_CXX | _OF_C | _OF_JAVA
    named = tuple(program for program in request.options.programs if program not in in_layers)
    request = dataclasses.replace(request, options=dataclasses.replace(request.options, programs=named))
    # The base has exf's own Python already, and a program that this machine lacks may be made by the build.
    programs = [name for name in started if name not in in_layers and shutil.which(name) and "python" not in name]
    plan = layered_plan(request, context, layers=layers, programs=programs)
    yield plan
    return Conclusion(plan)


def _uses_cxx(request: PlanRequest, *, with_cmake: bool) -> bool:
    """Return whether the project has C++ sources, or has CMake ask for a C++ compiler, as it does by default."""
    tree = request.tree
    if any(path.endswith(_CXX_ENDINGS) for path in tree.files):
        return True
    lists = [path for path in tree.files if paths.name(path) == "CMakeLists.txt" and tree.is_file(path)]
    projects = [found for path in lists for found in _CMAKE_PROJECT.findall(tree.read(path))]
    return with_cmake and any(b"CXX" in words or b"C" not in words for words in map(bytes.split, projects))
