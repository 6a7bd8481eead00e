import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.model.environment import Runtime, Wheel
from verifier.ecosystems.python.wheels.tags import check_tags

RUNTIME = Runtime(pack="0" * 64, tree="0" * 40, python="bin/python3.11", version="3.11.7", platform="linux-x86_64")


def refusal_of(filename):
    try:
        check_tags([Wheel(filename=filename, sha256="0" * 64)], RUNTIME, RUNTIME)
    except CannotRun as error:
        return error.reason
    return None


@pytest.mark.parametrize(
    ("filename", "reason"),
    [
        ("a-1-py2.py3-none-any.whl", None),
        ("a-1-2-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl", None),
        ("a-1-cp38-abi3-linux_x86_64.whl", None),
        ("a-1-cp312-abi3-linux_x86_64.whl", "wrong-python"),
        ("a-1-cp312-cp312-linux_x86_64.whl", "wrong-python"),
        ("a-1-cp311-cp311-manylinux2014_aarch64.whl", "wrong-platform"),
        ("a.whl", "wrong-python"),
    ],
)
def test_a_wheel_must_suit_the_interpreter_and_the_processor(filename, reason):
    assert refusal_of(filename) == reason
