"""A build tree is the author's word. One that fakes a flip is refused, or else exposed by building again."""

import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace

from exhibit_format import writer
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.model.environment import Project, TreeRef
from exhibit_format.writer import add_files
from tests.helpers.exhibits import FIXED_FILES
from tests.helpers.index import make_wheel
from tests.helpers.trials import ending_of

BACKEND = """
import os, subprocess, zipfile

def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(folder + "/calc-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("calc-1.0.dist-info/METADATA", "Name: calc\\nVersion: 1.0\\n")
        wheel.write("calc/__init__.py")
        if os.path.exists("sign.c"):
            subprocess.run(["cc", "-shared", "-fPIC", "-o", "sign.so", "sign.c"], check=True)
            wheel.write("sign.so", "calc/sign.so")
        else:
            wheel.writestr("calc/sign.py", "SIGN = " + open("sign.txt").read())
"""
PROJECT = {
    "pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['support']\n",
    "support/backend.py": BACKEND,
    "tests/test_calc.py": FIXED_FILES["tests/test_calc.py"].decode(),
}
ADD = "def add(a, b):\n    return a + SIGN * b\n"
GENERATED = {"calc/__init__.py": "from calc.sign import SIGN\n" + ADD, "sign.txt": "-1"}
COMPILED = {
    "calc/__init__.py": "import ctypes\nSIGN = ctypes.CDLL(__path__[0] + '/sign.so').sign()\n" + ADD,
    "sign.c": "int sign(void) { return -1; }",
}


@pytest.fixture
def claim_flip(lab, tmp_path, monkeypatch):
    """Sign an exhibit with any build trees. Unless there is a `fix`, its two states differ only by a comment."""

    def make(sources, builds, fix=None, **environment):
        buggy = {path: text.encode() for path, text in (PROJECT | sources).items()}
        fixed = buggy | {"calc/__init__.py": buggy["calc/__init__.py"] + b"# Fixed.\n"} | (fix or {})
        objects = ObjectStore()
        trees = {side: add_files(objects, files) for side, files in zip(("buggy", "fixed"), builds, strict=True)}
        pack = write_pack(objects, tmp_path / "builds")
        refs = {side: TreeRef(pack.blob.sha256, tree) for side, tree in trees.items()}
        packed = replace(lab.environment, projects=(Project(path=""),), builds=refs, **environment)
        with monkeypatch.context() as patch:
            patch.setattr(writer, "open_archive", lambda archive, *_, **__: archive.signed)  # it would refuse
            return lab.exhibit(
                tmp_path / "a.exf", buggy=buggy, fixed=fixed, environment=packed, blobs=[pack], thin=True
            )

    return make


def generated(sign):
    return {"calc/sign.py": b"SIGN = %d" % sign}


def compiled(sign, folder):
    source = f"int sign(void) {{ return {sign}; }}"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "sign.so", "-xc", "-"], input=source.encode(), check=True)
    return {"calc/sign.so": (folder / "sign.so").read_bytes()}


def assert_exposed(lab, exhibit, product):
    sealed = lab.verify(exhibit)
    assert ending_of(sealed) == ("ok", None)
    assert any(product in warning and "verify --python" in warning for warning in sealed.warnings)
    assert ending_of(lab.verify(exhibit, toolchain=sys.executable)) == ("not-proven", "fails-on-fixed")


def test_an_honest_build_is_made_again(exf, claim_flip):
    exhibit = claim_flip(GENERATED, [generated(-1), generated(1)], fix={"sign.txt": b"1"})
    done = exf("verify", exhibit, "--any-signer", "--python", sys.executable, "--json")
    assert (done.code, done.data["replay"], done.data["replay_kind"]) == (0, "reproduced", "independent")


def test_a_doctored_generated_module_is_exposed(lab, claim_flip):
    assert_exposed(lab, claim_flip(GENERATED, [generated(-1), generated(1)]), "calc/sign.py")


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
def test_a_swapped_library_is_exposed(lab, claim_flip, tmp_path):
    assert_exposed(lab, claim_flip(COMPILED, [compiled(-1, tmp_path), compiled(1, tmp_path)]), "calc/sign.so")


@pytest.mark.parametrize(
    "path", ["lib/calc/__init__.py", "calc.py", "start.pth", "calc/__pycache__/__init__.cpython-311.pyc", "pluggy.py"]
)
def test_a_product_that_would_run_in_place_of_other_code_is_refused(lab, claim_flip, path):
    builds = [generated(-1), generated(-1) | {path: FIXED_FILES["calc.py"]}]
    report = lab.verify(claim_flip(GENERATED, builds, import_paths=("lib", "")))
    assert ending_of(report) == ("rejected", "bad-build-tree")
    assert path in report.error.message


def test_a_wheel_for_another_python_is_named(lab, tmp_path):
    wheel = make_wheel(tmp_path, "native", tag="cp37-cp37m-any")
    exhibit = lab.exhibit(tmp_path / "a.exf", wheels=[lab.extra_wheel(wheel)], thin=True)
    report = lab.verify(exhibit, toolchain=sys.executable)
    assert ending_of(report) == ("cannot-run", "wrong-python")
    assert wheel.name in report.error.message
