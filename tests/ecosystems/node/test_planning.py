"""Whole packs of small projects whose tests need more than the first guess gives them."""

import json

import pytest

from tests.ecosystems.contract import Project, assert_verified, needs
from tests.ecosystems.node.registry import as_users_registry
from tests.helpers.cli import call

pytestmark = needs("node")

BUGGY_CODE = "exports.total = (n) => n\n"
FIXED_CODE = "exports.total = (n) => n + 1\n"


@pytest.fixture
def registry(exf, tmp_path, monkeypatch):
    with as_users_registry(tmp_path, monkeypatch) as registry:
        yield registry


def checks(expression):
    return f"require('node:test')('total', () => require('node:assert').strictEqual({expression}, 2))\n"


def manifests(*packages, **fields):
    """Return a manifest that has these packages for development, and a lock that pins them."""
    manifest = {"name": "shop", "devDependencies": dict.fromkeys(packages, "1"), **fields}
    manifest["scripts"] = {"test": "node --test", **manifest.get("scripts", {})}
    lock = {"packages": {f"node_modules/{name}": {"version": "1.0.0"} for name in packages}}
    return {"package.json": json.dumps(manifest), "package-lock.json": json.dumps(lock)}


def test_a_package_that_no_file_names_is_added_and_an_unused_one_is_never_fetched(registry, tmp_path):
    registry.publish("one", "1.0.0", {"index.js": "module.exports = 1"})
    registry.publish("linter", "1.0.0")
    fix = {"index.js": FIXED_CODE, "test/a.test.js": checks("require('..').total(require('on' + 'e'))")}
    assert_verified(Project({**manifests("one", "linter"), "index.js": BUGGY_CODE}, fix, {}), tmp_path)
    assert registry.fetched() == {"one-1.0.0"}
    registry.publish("one", "1.0.0", {"index.js": "module.exports = 2"})
    checked = call("verify", tmp_path / "fix.exf", "--check-index", "--no-replay", "--json")
    assert checked.data["reason"] == "index-mismatch"
    assert "one@1.0.0" in checked.stdout


def test_a_package_that_was_left_out_is_not_taken_for_the_bug(registry, tmp_path):
    registry.publish("one", "1.0.0", {"index.js": "module.exports = 1"})
    buggy = {**manifests("one"), "index.js": "exports.total = (n) => n + require('on' + 'e')\n"}
    fix = {"index.js": FIXED_CODE, "test/a.test.js": checks("require('..').total(1)")}
    done = Project(buggy, fix, {}).pack(tmp_path, fix)
    assert (done.code, done.data["reason"]) == (1, "passes-on-buggy")


def test_a_member_is_built_and_a_plugin_gets_each_sides_own_copy_of_it(registry, tmp_path):
    registry.publish(
        "plugin", "1.0.0", {"index.js": "module.exports = require('core')"}, peerDependencies={"core": "*"}
    )
    builder = "#!/usr/bin/env node\nrequire('fs').cpSync('src', process.argv[2], {recursive: true})"
    registry.publish("builder", "1.0.0", {"cli.js": builder}, bin="cli.js")
    registry.publish("core", "1.0.0", {"index.js": FIXED_CODE})
    core = {"name": "core", "main": "dist/index.js", "scripts": {"build": "npm run copy", "copy": "builder dist"}}
    buggy = {
        **manifests("plugin", "builder", workspaces=["packages/*"]),
        "packages/core/package.json": json.dumps(core),
        "packages/core/src/index.js": BUGGY_CODE,
    }
    fix = {"packages/core/src/index.js": FIXED_CODE, "test/a.test.js": checks("require('plugin').total(1)")}
    assert_verified(Project(buggy, fix, {}), tmp_path)
    assert registry.fetched() == {"plugin-1.0.0", "builder-1.0.0"}


def test_a_patch_is_applied_and_an_install_script_runs_only_on_request(registry, tmp_path):
    script = f"touch {tmp_path}/ran; cp value.txt made.json"
    files = {"index.js": "module.exports = require('./made.json')", "value.txt": "0\n"}
    registry.publish("addon", "1.0.0", files, scripts={"postinstall": script})
    file = "node_modules/addon/value.txt"
    buggy = {
        **manifests("addon", scripts={"postinstall": "patch-package"}),
        "patches/addon+1.0.0.patch": f"diff --git a/{file} b/{file}\n--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-0\n+1\n",
        "index.js": BUGGY_CODE,
    }
    fix = {"index.js": FIXED_CODE, "test/a.test.js": checks("require('..').total(require('addon'))")}
    without = Project(buggy, fix, {}).pack(tmp_path, fix)
    assert without.code == 1
    assert "--install-scripts" in without.data["hint"]
    packed = Project(buggy, fix, {}).pack(tmp_path, fix, "--install-scripts")
    assert packed.data["verdict"] == "VERIFIED"
    assert any("changed in addon is packed on your word" in warning for warning in packed.data["warnings"])
    assert not (tmp_path / "ran").exists()
    assert "some built or changed by the author" in call("show", tmp_path / "fix.exf").stdout
