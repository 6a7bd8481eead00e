import pytest

from exhibit_format.packs import read_pack
from exhibit_format.trees import read_tree
from verifier.progress import SILENT
from verifier.runtime.layers import prepare_system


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
            ended = box.run([*box.python, "-c", code], (), output.extend, 120)
        assert ended.status == 0, ended.stderr.decode()
        return output.decode().strip()

    return run
