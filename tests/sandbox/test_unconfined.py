"""With no sandbox, a job still runs on the exhibit's runtime and not on this machine's libraries."""

import os
import subprocess
from dataclasses import replace

import pytest

from verifier.sandbox import unconfined
from verifier.sandbox.choose import choose_sandbox
from verifier.sandbox.loader import find_loader

CHILD = """
import sqlite3, ssl, sys
print(sys.prefix, *{line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if ".so" in line}, sep="\\n")
"""


def test_a_virtual_environment_and_its_children_use_the_runtime(system, tmp_path):
    loader, venv = find_loader(system.root, system.main_program.path), tmp_path / "café au lait"
    if not loader.sets_argv0:
        pytest.skip("the loader of glibc before 2.33 cannot start a virtual environment")
    (venv / "bin").mkdir(parents=True)
    (venv / "pyvenv.cfg").write_text(f"home = {loader.program.parent}\n")
    (venv / "bin/python").write_text(loader.launcher())
    (venv / "bin/python").chmod(0o755)
    parent = "import subprocess, sys; subprocess.run([sys.executable, '-B', '-c', sys.argv[1]], check=True)"
    output = subprocess.check_output([venv / "bin/python", "-B", "-c", parent, CHILD], env={"HOME": str(tmp_path)})
    prefix, *libraries = os.fsdecode(output).splitlines()
    assert prefix == str(venv)
    assert libraries and all(library.startswith(str(system.root.resolve())) for library in libraries)


def test_each_box_has_fresh_places_that_go_with_it(system):
    sandbox = choose_sandbox("none")
    with sandbox.open(system) as one, sandbox.open(system) as other:
        assert one.places.work != other.places.work and len(one.places.work) == len(other.places.work)
        assert not any(os.listdir(place) for place in one.places.writable)
        os.mkdir(f"{one.places.work}/locked", 0)
    assert not any(os.path.exists(place) for place in one.places.writable)


def test_with_an_old_loader_the_interpreter_starts_directly(system, monkeypatch):
    monkeypatch.setattr(unconfined, "find_loader", lambda *where: replace(find_loader(*where), sets_argv0=False))
    with choose_sandbox("none").open(system) as box:
        assert box.launcher(system.main_program.path) is None
        output = subprocess.check_output([system.root / system.main_program.path, "-B", "-c", CHILD], env=box.variables)
    assert all(str(system.root.resolve()) in line for line in os.fsdecode(output).splitlines() if "libpython" in line)
