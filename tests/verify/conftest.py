import pytest

from exhibit_format import TrustPolicy
from exhibit_format.envelope.archive import read_archive
from exhibit_format.reader import open_archive
from tests.helpers.exhibits import key, small_exhibit
from tests.helpers.trust import ask, key_file, line


@pytest.fixture
def exhibit(tmp_path):
    """Signed by `key("author")`. It cannot be replayed."""
    path = tmp_path / "small.exf"
    small_exhibit(path, key("author"))
    return path


@pytest.fixture
def witness(tmp_path, exf):
    private = key_file(tmp_path, "w")
    return lambda path, *options: ask("witness", path, "--signer", line("author"), "--key", private, *options)


@pytest.fixture
def runnable(packed, tmp_path):
    """Makes an exhibit with records written by hand, dated 2025-01-01, and a real environment."""
    real = open_archive(read_archive(packed.file), TrustPolicy(any_signer=True), keep_files=False)
    own = {real.predicate.source.pack, real.predicate.evidence.pack}
    parts = {"environment": real.predicate.environment, "blobs": [real.blobs[each] for each in real.blobs.keys() - own]}

    def make(**changes):
        small_exhibit(path := tmp_path / "runnable.exf", key("author"), **parts, **changes)
        return path

    return make
