import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import bagit
import pytest

from tests.helpers.chromium import chromium, open_page  # noqa: F401
from tests.helpers.cli import User
from tests.helpers.exports import collect, trusting
from verifier.publish.browser.packages import read_pins


@pytest.fixture
def registry(tmp_path):
    """A user with an empty cache, whose npm registry is a folder on loopback."""
    folder = tmp_path / "registry"
    folder.mkdir()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {"npm_config_registry": f"http://127.0.0.1:{server.server_port}/", "NO_PROXY": "127.0.0.1"}
        variables["NPM_CONFIG_REGISTRY"] = variables["npm_config_registry"]
        yield folder, variables
        server.shutdown()


def test_a_warm_cache_gives_the_same_page_with_no_registry(exf, complete_page, registry):
    _, variables = registry
    done = exf("page", "--json", env=variables)
    assert done.code == 0, done
    assert (exf.home / "verify.html").read_bytes() == complete_page.read_bytes()
    assert exf("page", "--json", env=variables).lines[0]["reason"] == "output-exists"


def test_the_page_without_replay_is_small_and_runs_its_libraries(exf, complete_page, open_page):  # noqa: F811
    assert exf("page", "--no-replay", "-o", "small.html").code == 0
    assert (exf.home / "small.html").stat().st_size < 1_000_000 < complete_page.stat().st_size
    tab = open_page(exf.home / "small.html")
    assert tab.evaluate("[fzstd.decompress, fflate.inflateSync, Diff.diffLines].every(Boolean)")
    assert (tab.errors, tab.requests) == ([], [tab.url])


@pytest.mark.slow
@pytest.mark.parametrize(("content", "problem"), [(None, "does not have"), (b"other", "not the file that exf pins")])
def test_only_the_pinned_package_is_taken(tmp_path, registry, content, problem):
    folder, variables = registry
    first = read_pins().libraries[0]
    if content:
        (folder / first.name / "-").mkdir(parents=True)
        (folder / first.name / "-" / f"{first.name}-{first.version}.tgz").write_bytes(content)
    user = User(tmp_path / "user")
    [result] = user("page", "--json", env=variables).lines
    assert (result["status"], result["reason"]) == ("cannot-run", "package-unavailable")
    assert problem in result["message"]
    assert not (user.home / "verify.html").exists()


def test_a_bag_can_hold_the_complete_page(exf, complete_page, tmp_path):
    bag = tmp_path / "bag"
    assert trusting("export", "bag", collect(tmp_path / "set", one={}), "-o", bag, "--replay-page").code == 0
    assert (bag / "data/verify.html").read_bytes() == complete_page.read_bytes()
    assert "It can also replay" in (bag / "README.md").read_text()
    assert bagit.Bag(str(bag)).validate()
