import pytest

from conformance.suite import load_vectors


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """Each vector with its arguments, less the level."""
    scratch = tmp_path_factory.mktemp("vectors")
    return [(vector, vector.unpack(2, scratch)[1:]) for vector in load_vectors()]
