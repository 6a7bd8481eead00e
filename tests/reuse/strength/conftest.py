import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.cli import ROOT


@pytest.fixture
def example(exf):
    def run(name):
        env = exf.environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        done = subprocess.run(["sh", ROOT / "examples" / name / "run.sh"], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
