import pytest

from tests.helpers.collections import CURATOR
from tests.helpers.exhibits import small_exhibit
from tests.helpers.trust import line
from tests.helpers.tsa import Authority


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"), use_rsa=True)


@pytest.fixture(scope="module")
def tsa(authority):
    """The options that ask the authority."""
    with authority.serving() as url:
        yield "--tsa", url


@pytest.fixture
def root(authority):
    """The options that trust the authority."""
    return "--tsa-root", authority.root


@pytest.fixture
def exhibit(tmp_path):
    small_exhibit(tmp_path / "fix.exf", CURATOR)
    return tmp_path / "fix.exf"


@pytest.fixture
def after_expiry(tmp_path):
    """The options of a reader in 2085, who trusted the signer's key until 2080."""
    (tmp_path / "signers").write_text(f'ada namespaces="exf-author",valid-before="20800101Z" {line("curator")}\n')
    return "--trust", tmp_path / "signers", "--trust-at", "2085-01-01"
