"""A driver comes with its bytecode, since every run would otherwise compile it again."""

from verifier.ecosystems.layered.jobs import DriverScript, driver_job
from verifier.ecosystems.python.install.layers import prepare_root
from verifier.sandbox.job import run_job
from verifier.support.progress import SILENT

DRIVER = """\
import os
from . import driver as shared


def main(driver):
    print(os.path.exists(__spec__.cached), os.path.exists(shared.__spec__.cached))
"""


def test_a_driver_and_the_shared_modules_have_bytecode(runtime, sandbox, cache, tmp_path):
    (tmp_path / "look.py").write_text(DRIVER)
    (tmp_path / "probe.go").write_text("package testing")
    system = prepare_root(runtime.runtime, runtime.blob, sandbox, cache, SILENT)
    output = run_job(sandbox, driver_job(system, DriverScript(folder=tmp_path, module="look")))
    assert output.log == b"True True\n"
