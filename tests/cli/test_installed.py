"""exf as people get it: installed outside the checkout, and run by someone who is not root."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.helpers.cli import ROOT

NOBODY = 65534


@pytest.fixture
def place():
    """Unlike pytest's own folders, it is open to other users."""
    with tempfile.TemporaryDirectory(prefix="exf-installed-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def uv(*args):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, args)], check=True, cwd=ROOT)


def install(place, what, python):
    uv("venv", "--no-project", "--python", python, place / "venv")
    uv("pip", "install", "--link-mode=copy", "--python", place / "venv", what)


def python_for_anyone():
    check = ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
    for python in filter(None, (os.path.realpath(sys.executable), shutil.which("python3", path=os.defpath))):
        try:
            if subprocess.run([python, *check], user=NOBODY, cwd="/").returncode == 0:
                return python
        except OSError:
            continue
    pytest.skip("no Python 3.11 here can be run by another user")


@pytest.mark.slow
def test_the_demo_works_from_a_wheel_with_no_sandbox_and_says_so(place):
    uv("build", "--wheel", "--out-dir", place / "dist")
    install(place, next((place / "dist").glob("exhibit_format-*.whl")), sys.executable)
    bare = {
        "PATH": str(place / "venv/bin"),
        "DOCKER_HOST": f"unix://{place}/none.sock",
        "EXF_HOME": str(place / "home"),
    }
    done = subprocess.run(["exf", "demo"], env=os.environ | bare, cwd=place, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "own example with no sandbox" in done.stderr
    for expected in ("\nVERIFIED  ", "with NO sandbox", "\nREJECTED"):
        assert expected in done.stdout


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
@pytest.mark.slow
def test_an_ordinary_user_runs_the_first_example_from_a_git_install(place):
    is_root = os.getuid() == 0
    install(place, f"git+file://{ROOT}", python_for_anyone() if is_root else sys.executable)
    (home := place / "home").mkdir()
    script = shutil.copy(ROOT / "examples/first-fix/run.sh", place)
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "UV_CACHE"))}
    variables |= {
        "HOME": str(home),
        "PATH": f"{place}/venv/bin:{os.defpath}" + ("" if is_root else f":{os.environ['PATH']}"),
    }
    if is_root:
        os.chown(home, NOBODY, NOBODY)
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if is_root else {}
    done = subprocess.run(["sh", script], env=variables, cwd=home, capture_output=True, text=True, **identity)
    assert done.returncode == 0, done.stderr
    assert "made your signing key" in done.stderr
    assert "Proven?   yes" in done.stdout


def test_the_library_example_reads_an_exhibit(packed):
    example = [sys.executable, ROOT / "examples/library/read_exhibit.py", packed.file, packed.signer]
    printed = subprocess.check_output(example, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert printed.startswith("VERIFIED on record: An unknown SKU has no stock\nfrom shop import stock")
