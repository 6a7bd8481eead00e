"""The example of a fix in JavaScript works as it is written."""

import os
import subprocess
import sys
from pathlib import Path

from tests.ecosystems.contract import needs
from tests.helpers.cli import ROOT


@needs("node")
def test_the_example(exf):
    env = exf.environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    done = subprocess.run(["sh", ROOT / "examples/javascript/run.sh"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "shop.test.js::an unknown SKU has no stock" in done.stdout
    assert "Proven?   yes" in done.stdout
