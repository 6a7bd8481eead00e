import pytest

from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import read_tree
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.support.progress import SILENT


@pytest.fixture(scope="session")
def runtime_tree(runtime):
    return read_tree(read_pack(runtime.blob), runtime.runtime.tree)


@pytest.fixture(scope="session")
def run_python(sandbox, cache):
    """Run code with a captured runtime, or in a prepared system, and return what it printed."""

    def run(code, *, captured=None, system=None):
        if captured:
            system = prepare_system(
                captured.runtime, [], {captured.runtime.pack: captured.blob}, sandbox, cache, SILENT
            )
        output = bytearray()
        with sandbox.open(system) as box:
            ended = box.run([*box.program_argv(system.supervisor_python), "-c", code], (), output.extend, 120)
        assert ended.status == 0, ended.stderr.decode()
        return output.decode().strip()

    return run
