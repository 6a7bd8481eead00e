"""A submodule that is not checked out is looked for in a folder of clones."""

import pytest

from tests.helpers.repos import commit_all, git, make_repo
from tests.helpers.source import contents


@pytest.mark.parametrize(
    "address", ["https://example.org/owner/lib.git", "git@example.org:owner/lib", "../lib.git", "../../owner/lib/"]
)
def test_a_submodule_is_found_by_the_end_of_its_address(take, repo, tmp_path, address):
    make_repo(repo, {".gitmodules": f'[submodule "a.b"]\n\tpath = vendor\n\turl = {address}\n'})
    make_repo(repo / "vendor", {"lib.py": "code"})
    commit_all(repo)
    commit_all(repo)
    git(tmp_path, "clone", "--bare", repo, "bare")
    git(tmp_path, "clone", "--bare", repo / "vendor", "clones/lib.git")
    assert take("bare", "HEAD~", "HEAD").submodules == ()
    assert contents(take("bare", "HEAD~", "HEAD", clones=tmp_path / "clones"))["vendor/lib.py"] == b"code"
