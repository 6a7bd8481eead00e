"""A guest script runs on the Python under test, which need not be the supervisor's."""

import sys
from dataclasses import replace

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from verifier.ecosystems.python.install.capture import capture_runtime
from verifier.ecosystems.python.install.interpreters import choose_interpreter, installed_minors
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.ecosystems.python.jobs import GuestScript, script_job
from verifier.sandbox.job import run_job
from verifier.support.progress import SILENT

REPORT = """
import sys, mine
print(sys.version_info.minor, sys.prefix)
print(open("/proc/1/cmdline").read().split(chr(0))[0])
"""


def add_missing_files(source, target):
    for path in sorted(source.rglob("*")):
        place = target / path.relative_to(source)
        if place.is_symlink() or place.exists():
            continue
        if path.is_symlink():
            place.symlink_to(path.readlink())
        elif path.is_dir():
            place.mkdir()
        else:
            place.write_bytes(path.read_bytes())
            place.chmod(path.stat().st_mode)


def test_the_tested_python_may_differ_from_the_supervisors(runtime, sandbox, cache, tmp_path):
    others = [minor for minor in installed_minors(None) if minor != sys.version_info.minor]
    if not others:
        pytest.skip("only one version of Python is installed")
    other = capture_runtime(choose_interpreter(f"3.{others[0]}"), cache, SILENT)
    ours, theirs = (
        prepare_system(each.runtime, [], {each.blob.blob.sha256: each.blob}, sandbox, cache, SILENT)
        for each in (runtime, other)
    )
    tmp_path.chmod(0o755)  # under root, a job runs as nobody
    add_missing_files(ours.root, tmp_path)
    add_missing_files(theirs.root, tmp_path)
    system = replace(ours, key=ours.key + theirs.key, root=tmp_path, main_program=theirs.main_program)
    objects = ObjectStore()
    tree = Tree(objects, {"src/mine.py": Entry(FILE, objects.add("blob", b""))})
    request = {"command": ["python", "-c", REPORT], "config": None, "directory": "", "args": []}

    output = run_job(sandbox, script_job(system, [tree], GuestScript("shell", request, import_paths=["src"])))

    assert output.log.decode().splitlines() == [f"{others[0]} /exf/venv", f"/{ours.supervisor_python}"]
