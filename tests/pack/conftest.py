import pytest

from tests.helpers.repos import make_repo


@pytest.fixture
def repo_of(tmp_path):
    """A repository with a commit for each mapping. Each is laid over the one before, and None deletes a file."""

    def make(*changes):
        states, files = [], {}
        for change in changes:
            files = {path: text for path, text in (files | change).items() if text is not None}
            states.append(files)
        make_repo(tmp_path / "shop", *states)
        return tmp_path / "shop"

    return make
