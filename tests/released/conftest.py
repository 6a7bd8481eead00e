"""The release, and what each program stores. Each is made once for the whole run and all its workers."""

import json
from types import SimpleNamespace

import pytest

from tests.released import tour
from tests.released.programs import ROOT, TODAY, installed_release, made_once


@pytest.fixture(scope="session")
def release(shared_folder):
    if not (ROOT / ".git").exists():
        pytest.skip("the release is installed from git history, and this is not a git checkout")
    return installed_release(shared_folder / "released/program")


@pytest.fixture(scope="session")
def stored_by_release(release, shared_folder):
    def store(files):
        printed = tour.store_everything(release, files, shared_folder / "released/cache")
        tour.half_do_batch(release, files)
        return printed

    return _recorded(shared_folder / "released/stored", store)


@pytest.fixture(scope="session")
def toured_today(shared_folder):
    cache = shared_folder / "released/todays-cache"  # the tour prunes it, which exf refuses while others use it
    return _recorded(shared_folder / "released/toured", lambda files: tour.take_tour(TODAY, files, cache))


def _recorded(folder, run):
    """Return the `files` that `run` made, which tests must copy before they change them, and what it `printed`."""

    def make(folder):
        (folder / "files").mkdir()
        (folder / "printed.json").write_text(json.dumps(run(folder / "files")))

    made_once(folder, make)
    return SimpleNamespace(files=folder / "files", printed=json.loads((folder / "printed.json").read_text()))
