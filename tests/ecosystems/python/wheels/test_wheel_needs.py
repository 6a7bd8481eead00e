import zipfile

import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.model.environment import Runtime, Wheel
from exhibit_format.model.wheels import wheel_blob
from verifier.ecosystems.python.wheels.wheel_needs import check_needs


def check(folder, header):
    path = folder / "tool-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("tool-1.dist-info/METADATA", f"Name: tool\n{header}\n")
    blob = wheel_blob(path)
    here, packed = (
        Runtime(pack="0" * 64, tree="0" * 40, python="python", version=version, platform="linux-x86_64")
        for version in ("3.9.1", "3.12.0")
    )
    check_needs([Wheel(filename=path.name, sha256=blob.blob.sha256)], {blob.blob.sha256: blob}, here, packed)


@pytest.mark.parametrize(
    ("header", "need"),
    [("Requires-Python: >=3.10", "Python >=3.10"), ("Requires-Dist: Back_Port; python_version < '3.11'", "back-port")],
)
def test_what_a_wheel_needs_on_another_python_is_named(tmp_path, header, need):
    with pytest.raises(CannotRun, match=f"it needs {need}") as refusal:
        check(tmp_path, header)
    assert (refusal.value.reason, refusal.value.hint) == ("wrong-python", "use --python 3.12")


def test_what_the_other_python_does_not_change_is_no_obstacle(tmp_path):
    harmless = ["project", "tool; python_version < '3.11'", "docs; python_version < '3.11' and extra == 'docs'", "a b"]
    check(tmp_path, "\n".join(["Requires-Python: >=3.8", *(f"Requires-Dist: {line}" for line in harmless)]))
