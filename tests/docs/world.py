"""What the manual's examples take for granted: the repository `shop`, with exhibits, keys and other inputs in it."""

import json
import os
import shutil
from contextlib import chdir

import pytest

from tests.helpers import exhibit_a
from tests.helpers.cli import ROOT, User
from tests.helpers.repos import commit_all, git, make_repo, write_files
from verifier.cli.main import run

_SETTINGS = {"pyproject.toml": "[tool.exf]\nreruns = 1\n"}
_SHELF = "def shelf(sku):\n    return sku.upper()\n\n\ndef stock(levels, sku):\n"
_FIRST = {"shop.py": _SHELF + "    return levels.get(shelf(sku), 0)\n"}
_BUGGY = {"shop.py": _SHELF + "    return levels[shelf(sku)]\n"}
_FIXED = {"shop.py": _SHELF + "    if shelf(sku) not in levels:\n        return 0\n    return levels[shelf(sku)]\n"}
_LATER = {"shop.py": _FIXED["shop.py"].replace("sku.upper()", "sku.strip().upper()")}
_TEST = {
    "tests/test_shop.py": 'from shop import stock\n\n\ndef test_unknown_sku():\n    assert stock({}, "tea") == 0\n'
}
_LARGE = 1 << 20


class World:
    def __init__(self, folder, cache):
        self.shop, self.cache = folder / "shop", cache
        self.homes = {name: User(folder / name, cache).home for name in ("author", "ada", "bob")}
        _commit_history(self.shop)
        _write_inputs(self.shop)
        with chdir(self.shop):
            self._pack_and_witness()

    def _pack_and_witness(self):
        for name, home in self.homes.items():
            self._run(name, "keygen")
            shutil.copy(home / "key.pub", f"{name}.pub")
        self._run("author", "pack -o fix.exf")
        self._run("author", "pack --buggy report --test tests/test_shop.py --expect KeyError -o report.exf")
        for name in ("ada", "bob"):
            self._run(name, "witness fix.exf --signer author.pub")
        self._run("author", "collect study fix.exf")

    def _run(self, user, command):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EXF_HOME", str(self.homes[user]))
            assert run(command.split()) == 0, command

    def copy(self, folder, *, without):
        """exf replaces a file rather than write into it, so copies can share the large ones."""
        return shutil.copytree(
            self.shop,
            folder / "shop",
            ignore=lambda parent, _: without if parent == str(self.shop) else (),
            copy_function=lambda old, new: (os.link if os.path.getsize(old) > _LARGE else shutil.copy2)(old, new),
        )

    def new_home(self, folder, *, as_author):
        home = User(folder, self.cache).home
        for name in ("key", "key.pub") if as_author else ():
            shutil.copy(self.homes["author"] / name, home)
        return home


def _commit_history(shop):
    """`main` has v1.0, the bug and the fix. `report` has the bug with its test, and v2 comes after the fix."""
    first, _ = make_repo(shop, _SETTINGS | _FIRST, _SETTINGS | _BUGGY)
    git(shop, "tag", "v1.0", first)
    for branch, files, subject in (
        ("report", _TEST, "Show that an unknown SKU raises"),
        ("main", _TEST | _FIXED, "An unknown SKU has no stock\n\nFixes #1"),  # so that `exf mine` chooses it
        ("v2", _LATER, "Ignore spaces around a SKU"),
    ):
        git(shop, "checkout", "-B", branch, "main")
        commit_all(write_files(shop, files), subject)
    git(shop, "checkout", "main")
    write_files(shop, {".git/info/exclude": "*\n"})


def _write_inputs(shop):
    patch = git(shop, "diff", "HEAD~", "HEAD", "--", "shop.py") + "\n"
    commits = {"base_commit": git(shop, "rev-parse", "HEAD~"), "target_commit": git(shop, "rev-parse", "HEAD")}
    files = {
        "fix.patch": patch,
        "predictions.jsonl": json.dumps({"instance_id": "fix", "model_patch": patch}),
        "case.json": json.dumps(exhibit_a.CASE | commits),
        "shared.key": exhibit_a.HMAC_KEY,
    }
    write_files(shop, files)
    sources = {"target": _SETTINGS | _BUGGY, "base": _SETTINGS | _FIXED}
    for version in (2, 4):
        exhibit_a.write_zip(shop / f"v{version}.eef", exhibit_a.archive(version, sources=sources))
    exhibit_a.trust_files(shop)
    shutil.copytree(ROOT / "examples" / "mission", shop, dirs_exist_ok=True)
