"""Whole exhibits with a toolchain as a layer: their size, what they share, and what the release makes of one."""

import base64
import json
import shutil
import zipfile

import msgspec
import pytest

from exhibit_format.model.environment import LayersEnvironment
from tests.ecosystems.contract import needs
from tests.ecosystems.shops import NODE
from tests.helpers.cli import User
from tests.helpers.repos import make_repo
from tests.released.programs import ROOT, installed_release

pytestmark = needs("node")


@pytest.fixture(scope="module")
def author(tmp_path_factory, cache):
    """Return the author of `first.exf` and `second.exf`, two fixes in JavaScript, and their folder."""
    folder = tmp_path_factory.mktemp("sharing")
    user = User(folder / "author", cache)
    for name in ("first", "second"):
        own_file = {"README": name}
        make_repo(folder / name, NODE.buggy | own_file, NODE.fixed | own_file)
        done = user.pack(folder / name)
        assert done.code == 0, done
    return user, folder


def environment_of(exhibit):
    with zipfile.ZipFile(exhibit) as archive:
        envelope = json.loads(archive.read("statement.dsse.json"))
    statement = json.loads(base64.b64decode(envelope["payload"]))
    return msgspec.convert(statement["predicate"]["environment"], LayersEnvironment)


def test_a_collection_holds_the_toolchain_and_the_base_once(author, runtime):
    user, folder = author
    exhibits = [folder / "first.exf", folder / "second.exf"]
    first, second = (environment_of(path) for path in exhibits)
    assert first.layers == second.layers
    assert first.runtime == second.runtime == runtime.runtime  # which is that of a Python exhibit too
    assert exhibits[0].stat().st_size < 60_000_000

    done = user("collect", folder / "study", *exhibits)
    assert done.code == 0, done
    large_files = [path.name for path in (folder / "study").rglob("*") if path.stat().st_size > 1_000_000]
    assert sorted(large_files) == sorted([first.runtime.pack, first.layers[0].pack])


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="the release is installed from git history")
def test_the_release_says_that_it_cannot_run_one(author, shared_folder, tmp_path):
    shutil.copy(author[1] / "first.exf", tmp_path)
    release = installed_release(shared_folder / "released/program")
    answer = release.run(tmp_path, "verify", "first.exf", "--any-signer").last
    assert (answer["status"], answer["reason"]) == ("cannot-run", "unsupported-feature")
