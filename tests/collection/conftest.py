import pytest

from tests.helpers.collections import CURATOR
from tests.helpers.exhibits import small_exhibit
from verifier.collection import add_to_collection


@pytest.fixture
def make(tmp_path):
    def make(name, signer=CURATOR, **changes):
        (path := tmp_path / f"{name}.exf").parent.mkdir(exist_ok=True)
        small_exhibit(path, signer, text=f"bug {name}", **changes)
        return path

    return make


@pytest.fixture
def folder(tmp_path, make):
    """Members a and b under a first index, and c under a second."""
    for names in ("ab", "c"):
        add_to_collection(tmp_path / "collection", [(make(name), name) for name in names], CURATOR)
    return tmp_path / "collection"


@pytest.fixture
def own_key(private_home):
    """The curator is the user."""
    (private_home / "key").write_bytes(CURATOR.to_file_bytes())
    (private_home / "key").chmod(0o600)
    (private_home / "key.pub").write_text(CURATOR.public_key.openssh + "\n")
