import shutil
from pathlib import Path

import pytest

from exhibit_format.errors import CannotRun
from tests.helpers.cli import BUGGY, FIXED, call
from tests.helpers.collections import CURATOR
from tests.helpers.exhibit_a import archive, write_zip
from tests.helpers.exhibits import small_exhibit
from tests.helpers.exports import collect
from tests.helpers.repos import make_repo
from verifier.keys.signing import generate_key

PATCH = "--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n"


@pytest.fixture(scope="session")
def desk_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("EXF_HOME", str(folder / "home"))
        for name in ("home/key", "my-key", "spare-key"):
            generate_key(folder / name)
        make_repo(folder / "shop", BUGGY, FIXED)
        small_exhibit(folder / "fix.exf", CURATOR)
        small_exhibit(folder / "partial.exf", CURATOR, fixed=None, expect="AssertionError")
        write_zip(folder / "case.eef", archive(4))
        collect(folder / "set", one={})
        Path("shop/shop.py").write_text(FIXED["shop.py"] + "# not committed\n")
        Path("fix.patch").write_text(PATCH)
        Path("fixes.csv").write_text("id,repo,fixed,requirements\nfix,shop,HEAD,needs.txt\n")
        Path("needs.txt").write_text("pytest\n")
        Path("agent.sh").write_text("true\n")
        Path("mission.toml").write_text('brief = "Mend it."\nstart = "shop"\n[[check]]\ntests = ["tests"]\n')
        for argv in (
            ["trust", "add", "curator", CURATOR.public_key.openssh],
            ["trust", "add", "curator", CURATOR.public_key.openssh, "--trust", "signers"],
            ["trust", "revoke", "spare-key.pub"],
            ["trust", "revoke", "spare-key.pub", "--revoked", "revoked"],
            ["witness", "fix.exf", "--no-replay", "-o", "witnessed.json"],
            ["mirror", "push", "set", "./mirror"],
        ):
            assert call(*argv).code == 0, argv
    return folder


@pytest.fixture
def desk(desk_once, tmp_path, monkeypatch):
    """The current folder, with an input for every command. A command stops where it would run code, serve or send."""

    def stop(*_, **__):
        raise CannotRun("would-run", "the checks have passed")

    for name in (
        "sandbox.context.choose_sandbox",
        "pack.packing.prove",
        "importers.exhibit_a.importing.prove",
        "agents.investigation.investigating.inquire",
        "batch.packing.run_batch",
        "cli.mcp.server.serve",
        "publish.dating.authority.Authority._post",
    ):
        monkeypatch.setattr(f"verifier.{name}", stop)
    monkeypatch.setattr("verifier.agents.investigation.investigating.check_agent", lambda *_: None)
    monkeypatch.setattr("verifier.agents.missions.running.check_agent", stop)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # `exf mcp` would reset the test run's handlers
    folder = shutil.copytree(desk_once, tmp_path / "desk")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("EXF_HOME", str(folder / "home"))
    return folder
