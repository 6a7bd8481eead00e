"""What a verifier makes of a dependency tree that its author forged."""

import json
from types import SimpleNamespace

import pytest

from tests.ecosystems.node.installing import tree_of
from tests.ecosystems.node.registry import integrity_of, tarball
from tests.helpers.format import refused
from verifier.ecosystems.layered.packages import Package, pack_dependencies
from verifier.ecosystems.node.language import NodeLanguage
from verifier.support.cache import Cache

TARBALLS = {
    "cart@1.0.0": tarball("cart", "1.0.0", dependencies={"tax": "^1"}),
    "tax@1.0.0": tarball("tax", "1.0.0"),
    "tax@1.1.0": tarball("tax", "1.1.0"),
    "tax@2.0.0": tarball("tax", "2.0.0"),
    "lint@1.0.0": tarball("lint", "1.0.0", scripts={"install": "make"}),
    "shop@1.0.0": tarball("shop", "1.0.0"),
}
MANIFEST = {
    "name": "shop",
    "workspaces": ["lib"],
    "dependencies": {"cart": "^1", "lib": "*"},
    "devDependencies": {"lint": "^1"},
}
LOCK = {
    "lockfileVersion": 3,
    "packages": {
        "node_modules/cart": {"version": "1.0.0", "dependencies": {"tax": "^1"}},
        "node_modules/tax": {"version": "1.0.0", "integrity": integrity_of(TARBALLS["tax@1.0.0"])},
        "node_modules/lint": {"version": "1.0.0"},
        "node_modules/lib": {"link": True, "resolved": "lib"},
    },
}
UNLOCKED = {"package.json": MANIFEST, "lib/package.json": {"name": "lib"}, "old/package.json": {"name": "lib"}}
SIDE = {**UNLOCKED, "package-lock.json": LOCK}
PACKAGES = {"node_modules/cart": "cart@1.0.0", "node_modules/tax": "tax@1.0.0"}
LINKS = {"node_modules/lib": "lib"}


def check(packages=PACKAGES, *, links=LINKS, overlays=None, contents=None, sides=(SIDE,), exact=True, **more):
    """Check a layout, in which a tarball's path is its name and version."""
    overlays = overlays or {}
    listed = [Package(name=path.split("@")[0], version=path.split("@")[1], path=path) for path in packages.values()]
    listed += [Package(name="built", version="1.0.0", path=path, built=True) for path in overlays.values()]
    files = {package.path: TARBALLS.get(package.path, TARBALLS["tax@2.0.0"]) for package in listed} | (contents or {})
    files["layout.json"] = json.dumps({"packages": packages, "links": links, "overlays": overlays, **more}).encode()
    trees = SimpleNamespace(trees=dict(enumerate(map(tree_of, sides))))
    dependencies = pack_dependencies(listed, files, Cache()).opened()
    NodeLanguage().check_pins(dependencies, SimpleNamespace(project=""), trees, exact=exact)
    return True


def test_an_honest_layout_passes_with_or_without_what_is_only_for_development():
    assert check()
    assert check({**PACKAGES, "node_modules/lint": "lint@1.0.0"}, overlays={"lint@1.0.0": "made"})
    assert check({"node_modules/cart": "cart@1.0.0", "node_modules/cart/node_modules/tax": "tax@1.0.0"})


@pytest.mark.parametrize("exact", [True, False])
def test_other_bytes_than_the_lock_pins_are_rejected(exact):
    with refused("pin-mismatch"):
        check(contents={"tax@1.0.0": TARBALLS["tax@2.0.0"]}, exact=exact)


@pytest.mark.parametrize(
    "forged",
    [
        {"packages": {**PACKAGES, "node_modules/tax": "tax@1.1.0"}},
        {"packages": {**PACKAGES, "node_modules/cart/node_modules/tax": "tax@1.1.0"}},
        {"packages": {**PACKAGES, "node_modules/lint": "tax@1.0.0"}},
        {"packages": {"node_modules/cart": "cart@1.0.0"}},
        {"packages": {"node_modules/tax": "tax@1.0.0"}},
        {"absent": ["node_modules/cart/node_modules/tax"]},
        {"links": {"node_modules/lib": "old"}},
        {"links": {**LINKS, "node_modules/cart/node_modules/tax": "lib"}},
    ],
    ids=["version", "nested", "name", "omitted", "omitted-direct", "hidden", "other-folder", "link-for-package"],
)
def test_a_layout_that_gives_something_other_than_the_lock_is_rejected(forged):
    with refused("pin-mismatch"):
        check(**forged)
    assert check(**forged, exact=False), "other code than the exhibit's runs with what is at hand"


def test_each_side_is_held_to_its_own_lock_or_range():
    bumped = {"packages": {**LOCK["packages"], "node_modules/tax": {"version": "1.1.0"}}}
    with refused("pin-mismatch"):
        check(sides=[SIDE, {**SIDE, "package-lock.json": bumped}])
    assert check(sides=[UNLOCKED])
    with refused("pin-mismatch"):
        check(sides=[{**UNLOCKED, "package.json": {**MANIFEST, "dependencies": {"cart": "^2"}}}])


@pytest.mark.parametrize("location", ["node_modules/shop", "lib/node_modules/shop"])
def test_a_published_copy_never_stands_in_for_the_project(location):
    with refused("pin-mismatch"):
        check({**PACKAGES, location: "shop@1.0.0"}, exact=False)


@pytest.mark.parametrize(
    "forged",
    [
        {"packages": {**PACKAGES, "src/node_modules/cart": "tax@2.0.0"}},
        {"packages": {**PACKAGES, "src/cart": "tax@2.0.0"}},
        {"packages": {**PACKAGES, "node_modules/cart/index.js": "tax@2.0.0"}},
        {"packages": {**PACKAGES, "node_modules/.bin": "tax@2.0.0"}},
        {"packages": {**PACKAGES, "node_modules/lib/node_modules/tax": "tax@2.0.0"}},
        {"links": {**LINKS, "node_modules/helper": "old"}},
        {"absent": ["node_modules/tax"]},
        {"overlays": {"tax@1.0.0": "made"}},
        {"scripts": ["make"]},
    ],
    ids=["not-a-member", "in-tree", "in-package", "bin", "below-link", "link", "twice", "overlay", "field"],
)
def test_a_layout_that_reaches_beyond_its_places_is_rejected(forged):
    with refused("bad-dependencies"):
        check(**forged)


@pytest.mark.parametrize("forged", [{"absent": ["../node_modules/a"]}, {"links": {"node_modules/lib": "../exf"}}])
def test_a_path_that_leaves_the_tree_is_rejected(forged):
    with refused("unsafe-path"):
        check(**forged)
