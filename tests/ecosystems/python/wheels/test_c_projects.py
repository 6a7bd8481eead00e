"""Fixes to C code in projects that meson-python, scikit-build-core and an old setuptools build."""

import shutil
import sysconfig
from pathlib import Path

import pytest

from tests.helpers.old_pythons import old_python
from tests.helpers.repos import make_repo

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("cc") and Path(sysconfig.get_path("include"), "Python.h").exists()),
        reason="no C compiler or no Python headers",
    ),
]

EXTENSION = """\
#include <Python.h>
#include "answer.h"
static PyObject *answer(PyObject *self, PyObject *none) { return Py_BuildValue("ii", ANSWER, __LINE__); }
static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS}, {0}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", 0, -1, methods};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""
SOURCES = {
    "src/demo/__init__.py": "from demo.fast import answer\n",
    "fast.c": EXTENSION,
    "answer.h": "#define ANSWER 41\n",
}
PYPROJECT = "[build-system]\nrequires = ['{}']\nbuild-backend = '{}'\n[project]\nname = 'demo'\nversion = '1'\n"
MESON = {
    "pyproject.toml": PYPROJECT.format("meson-python", "mesonpy"),
    "meson.build": """\
project('demo', 'c')
python = import('python').find_installation(pure: false)
python.extension_module('fast', 'fast.c', subdir: 'demo', install: true)
python.install_sources('src/demo/__init__.py', subdir: 'demo')
""",
}
CMAKE = {
    "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.18)
project(demo LANGUAGES C)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
python_add_library(fast MODULE fast.c WITH_SOABI)
install(TARGETS fast DESTINATION demo)
""",
}
TEST = "from demo import answer\n\n\ndef test_it():\n    assert answer() == {}\n"


def test_a_fix_to_a_header_is_verified_under_meson(exf, tmp_path):
    fix = {"answer.h": "#define ANSWER 42\n", "tests/test_demo.py": TEST.format((42, 3))}
    make_repo(tmp_path / "demo", SOURCES | MESON, SOURCES | MESON | fix)
    done = exf.pack(tmp_path / "demo")
    assert (done.code, done.data["verdict"]) == (0, "VERIFIED"), done


def test_a_comment_that_changes_what_cmake_builds_is_vacuous(exf, tmp_path):
    fix = {"fast.c": "/* Fixed. */\n" + EXTENSION, "tests/test_demo.py": TEST.format((41, 4))}
    make_repo(tmp_path / "demo", SOURCES | CMAKE, SOURCES | CMAKE | fix)
    assert exf.pack(tmp_path / "demo").result == (1, "not-proven", "vacuous")


@pytest.mark.parametrize(("changed", "is_offered"), [("answer.h", False), ("src/demo/__init__.py", True)])
def test_no_build_is_offered_only_if_no_compiled_code_changed(exf, tmp_path, changed, is_offered):
    broken = {"pyproject.toml": "[build-system]\nrequires = 1\n[project]\nname = 'demo'\nversion = '1'\n"}
    fix = {changed: "\n", "tests/test_demo.py": TEST.format(0)}
    make_repo(tmp_path / "demo", SOURCES | broken, SOURCES | broken | fix)
    done = exf.pack(tmp_path / "demo")
    assert done.data["reason"] == "build-bad-config"
    assert ("--no-build" in done.data["hint"]) == is_offered


def test_an_old_set_up_script_gets_pythons_library_and_its_late_requirements(exf, tmp_path):
    script = (
        "import sys\nfrom setuptools import Extension, setup\n"
        "setup(name='demo', version='1', packages=['demo'], package_dir={'': 'src'},\n"
        "      ext_modules=[Extension('demo.fast', ['fast.c'])],\n"
        "      setup_requires=['six'] * ('bdist_wheel' in sys.argv))\n"
    )
    buggy = SOURCES | {"setup.py": script}
    fix = {"answer.h": "#define ANSWER 42\n", "tests/test_demo.py": TEST.format((42, 3))}
    make_repo(tmp_path / "demo", buggy, buggy | fix)
    done = exf.pack(tmp_path / "demo", "--python", old_python("3.7"))
    assert done.code == 0, done
