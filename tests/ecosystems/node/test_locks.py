"""Every kind of lock, and none, gives the project the packages that its package manager would."""

import json
import subprocess

import pytest

from exhibit_format.errors import CannotRun
from tests.ecosystems.contract import needs
from tests.ecosystems.node.installing import install, required, tree_of
from tests.ecosystems.node.registry import as_users_registry
from tests.helpers.format import refused
from verifier.ecosystems.node.declarations import Declarations
from verifier.ecosystems.node.layout import read_layout
from verifier.ecosystems.node.plan.project_choice import project_folder

pytestmark = needs("node", "npm")

MANIFEST = {"name": "shop", "dependencies": {"@s/cart": "^1.0.0", "tax": "^2.0.0", "old-tax": "npm:tax@^1.0.0"}}
EXPECTED = ["@s/cart@1.0.0(tax@1.0.0)", "tax@2.0.0", "tax@1.0.0", "bin-linux-x64@1.0.0", "MODULE_NOT_FOUND"]
NAMES = ["@s/cart", "tax", "old-tax", "bin-linux-x64", "watch"]

# In these, <NAME@VERSION> stands for a package's integrity.
PNPM_9 = """\
lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      '@s/cart': {specifier: ^1.0.0, version: 1.0.0(peer@1.0.0)}
      tax: {specifier: ^2.0.0, version: 2.0.0}
      old-tax: {specifier: 'npm:tax@^1.0.0', version: tax@1.0.0}
packages:
  '@s/cart@1.0.0':
    resolution: {integrity: <@s/cart@1.0.0>}
    peerDependencies: {peer: '*'}
    peerDependenciesMeta: {peer: {optional: true}}
  peer@1.0.0: {resolution: {integrity: sha512-never-fetched}}
  tax@1.0.0: {resolution: {integrity: <tax@1.0.0>}}
  tax@2.0.0: {resolution: {integrity: <tax@2.0.0>}}
  bin-linux-x64@1.0.0: {resolution: {integrity: <bin-linux-x64@1.0.0>}, os: [linux]}
  watch@1.0.0: {resolution: {integrity: <watch@1.0.0>}, os: [darwin]}
snapshots:
  '@s/cart@1.0.0(peer@1.0.0)':
    dependencies: {tax: 1.0.0}
    optionalDependencies: {bin-linux-x64: 1.0.0, watch: 1.0.0, peer: 1.0.0}
  peer@1.0.0: {}
  tax@1.0.0: {}
  tax@2.0.0: {}
  bin-linux-x64@1.0.0: {optional: true}
  watch@1.0.0: {optional: true}
"""
PNPM_6 = """\
lockfileVersion: '6.0'
dependencies:
  '@s/cart': {specifier: ^1.0.0, version: 1.0.0(peer@1.0.0)}
  tax: {specifier: ^2.0.0, version: 2.0.0}
  old-tax: {specifier: 'npm:tax@^1.0.0', version: /tax@1.0.0}
packages:
  /@s/cart@1.0.0(peer@1.0.0):
    resolution: {integrity: <@s/cart@1.0.0>}
    dependencies: {tax: 1.0.0}
    optionalDependencies: {bin-linux-x64: 1.0.0, watch: 1.0.0}
  /tax@1.0.0: {resolution: {integrity: <tax@1.0.0>}}
  /tax@2.0.0: {resolution: {integrity: <tax@2.0.0>}}
  /bin-linux-x64@1.0.0: {resolution: {integrity: <bin-linux-x64@1.0.0>}}
  /watch@1.0.0: {resolution: {integrity: <watch@1.0.0>}, os: [darwin]}
"""
PNPM_5 = """\
lockfileVersion: 5.4
specifiers: {'@s/cart': ^1.0.0, tax: ^2.0.0, old-tax: 'npm:tax@^1.0.0'}
dependencies: {'@s/cart': 1.0.0_peer@1.0.0, tax: 2.0.0, old-tax: /tax/1.0.0}
packages:
  /@s/cart/1.0.0_peer@1.0.0:
    resolution: {integrity: <@s/cart@1.0.0>}
    dependencies: {tax: 1.0.0}
    optionalDependencies: {bin-linux-x64: 1.0.0, watch: 1.0.0}
  /tax/1.0.0: {resolution: {integrity: <tax@1.0.0>}}
  /tax/2.0.0: {resolution: {integrity: <tax@2.0.0>}}
  /bin-linux-x64/1.0.0: {resolution: {integrity: <bin-linux-x64@1.0.0>}}
  /watch/1.0.0: {resolution: {integrity: <watch@1.0.0>}, os: [darwin]}
"""
YARN_CLASSIC = """\
# yarn lockfile v1

"@s/cart@^1.0.0":
  version "1.0.0"
  resolved "https://registry.invalid/@s/cart/-/cart-1.0.0.tgz"
  integrity <@s/cart@1.0.0>
  dependencies:
    tax "^1.0.0"
  optionalDependencies:
    bin-darwin-x64 "1.0.0"
    bin-linux-x64 "1.0.0"
    watch "1.0.0"

bin-darwin-x64@1.0.0:
  version "1.0.0"
  resolved "https://registry.invalid/bin-darwin-x64/-/bin-darwin-x64-1.0.0.tgz"

bin-linux-x64@1.0.0:
  version "1.0.0"
  resolved "https://registry.invalid/bin-linux-x64/-/bin-linux-x64-1.0.0.tgz"

"old-tax@npm:tax@^1.0.0", tax@^1.0.0:
  version "1.0.0"
  resolved "https://registry.invalid/tax/-/tax-1.0.0.tgz"
  integrity <tax@1.0.0>

tax@^2.0.0:
  version "2.0.0"
  resolved "https://registry.invalid/tax/-/tax-2.0.0.tgz"
  integrity <tax@2.0.0>

watch@1.0.0:
  version "1.0.0"
  resolved "https://registry.invalid/watch/-/watch-1.0.0.tgz"
"""
YARN_BERRY = """\
__metadata:
  version: 8
"@s/cart@npm:^1.0.0":
  version: 1.0.0
  resolution: "@s/cart@npm:1.0.0"
  dependencies: {tax: "npm:^1.0.0", bin-linux-x64: "npm:1.0.0", watch: "npm:1.0.0"}
  dependenciesMeta: {bin-linux-x64: {optional: true}, watch: {optional: true}}
"bin-linux-x64@npm:1.0.0": {version: 1.0.0, resolution: "bin-linux-x64@npm:1.0.0", conditions: os=linux & cpu=x64}
"old-tax@npm:tax@^1.0.0, tax@npm:^1.0.0": {version: 1.0.0, resolution: "tax@npm:1.0.0"}
"shop@workspace:.": {version: 0.0.0-use.local, resolution: "shop@workspace:."}
"tax@npm:^2.0.0": {version: 2.0.0, resolution: "tax@npm:2.0.0"}
"watch@npm:1.0.0": {version: 1.0.0, resolution: "watch@npm:1.0.0", conditions: os=darwin}
"""


@pytest.fixture
def registry(tmp_path, monkeypatch):
    with as_users_registry(tmp_path, monkeypatch) as registry:
        optional = {"bin-linux-x64": "1.0.0", "bin-darwin-x64": "1.0.0", "watch": "1.0.0"}
        registry.publish("@s/cart", "1.0.0", dependencies={"tax": "^1.0.0"}, optionalDependencies=optional)
        registry.publish("tax", "1.0.0")
        registry.publish("tax", "2.0.0")
        registry.publish("bin-linux-x64", "1.0.0", os=["linux"])
        registry.publish("bin-darwin-x64", "1.0.0", os=["darwin"])
        registry.publish("watch", "1.0.0", os=["darwin"])
        yield registry


def filled_in(lock, registry):
    while "<" in lock:
        package = lock.partition("<")[2].partition(">")[0]
        lock = lock.replace(f"<{package}>", registry.integrity(package))
    return lock


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "lock"),
    [
        *[("pnpm-lock.yaml", lock) for lock in (PNPM_5, PNPM_6, PNPM_9)],
        *[("yarn.lock", lock) for lock in (YARN_CLASSIC, YARN_BERRY)],
    ],
    ids=["pnpm-5", "pnpm-6", "pnpm-9", "yarn-classic", "yarn-berry"],
)
def test_a_lock_of_pnpm_or_yarn_is_followed(registry, tmp_path, name, lock, line_end):
    registry.publish("tax", "2.1.0")
    dependencies = install({"package.json": MANIFEST, name: filled_in(lock, registry).replace("\n", line_end)})
    assert required(dependencies, tmp_path / "out", *NAMES) == EXPECTED
    assert all(path.endswith(".tgz") for path, _ in registry.requests), "nothing had to be resolved"
    assert not registry.fetched() & {"bin-darwin-x64-1.0.0", "peer-1.0.0"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "version"), [("npm-shrinkwrap.json", 1), ("package-lock.json", 2), ("package-lock.json", 3)]
)
def test_a_lock_that_npm_wrote_is_followed(registry, tmp_path, name, version):
    (tmp_path / "package.json").write_text(json.dumps(MANIFEST))
    argv = ["npm", "install", "--package-lock-only", "--no-audit", f"--lockfile-version={version}"]
    subprocess.run(argv, cwd=tmp_path, check=True, capture_output=True)
    lock = (tmp_path / "package-lock.json").read_text().replace(registry.address, "https://registry.invalid/")
    registry.publish("tax", "2.1.0")
    assert required(install({"package.json": MANIFEST, name: lock}), tmp_path / "out", *NAMES) == EXPECTED


@pytest.mark.slow
def test_without_a_lock_the_date_and_the_overrides_decide(registry, tmp_path):
    registry.publish("tax", "1.5.0")
    registry.publish("tax", "2.1.0", date="2022-01-01")
    manifest = {
        **MANIFEST,
        "overrides": {"@s/cart": {"tax": "1.0.0"}},
        "scripts": {"preinstall": f"touch {tmp_path}/ran"},
    }
    dependencies = install({"package.json": manifest, "bun.lockb": "binary"})
    assert required(dependencies, tmp_path / "out", *NAMES[:3]) == [*EXPECTED[:2], "tax@1.5.0"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_stale_lock_keeps_the_pins_that_still_fit(registry, tmp_path):
    registry.publish("tax", "1.5.0")
    registry.publish("tax", "3.0.0")
    manifest = {"dependencies": {**MANIFEST["dependencies"], "@s/cart": ">=1", "tax": "^3.0.0"}}
    dependencies = install({"package.json": manifest, "pnpm-lock.yaml": filled_in(PNPM_9, registry)})
    assert required(dependencies, tmp_path / "out", "@s/cart", "tax") == [EXPECTED[0], "tax@3.0.0"]


def yarn_lock(**entries):
    """Return a lock of Yarn 1. Each entry, such as `tax_1`, pins version N.0.0 and has its dependencies as a value."""
    text = ""
    for entry, dependencies in entries.items():
        name, major = entry.split("_")
        text += (
            f'{name}@{major}:\n  version "{major}.0.0"\n  resolved "https://registry.invalid/{name}-{major}.0.0.tgz"\n'
        )
        text += "  dependencies:\n" + "".join(f'    {alias} "{wanted}"\n' for alias, wanted in dependencies.items())
    return text


def test_a_package_that_was_left_out_does_not_give_way_to_another_version(registry, tmp_path):
    registry.publish("cart", "1.0.0", dependencies={"tax": "1"})
    files = {
        "package.json": {"workspaces": ["packages/*"], "dependencies": {"cart": "1"}},
        "packages/a/package.json": {"name": "a", "devDependencies": {"tax": "2"}},
        "yarn.lock": yarn_lock(cart_1={"tax": "1"}, tax_1={}, tax_2={}),
    }
    found = required(install(files, needs=[]), tmp_path / "out", "cart", "tax", "tax/index.js", member="packages/a")
    assert found == ["cart@1.0.0(tax@1.0.0)", "MODULE_NOT_FOUND", "MODULE_NOT_FOUND"]


def test_a_peer_is_the_very_copy_that_the_dependent_has(registry, tmp_path):
    registry.publish("plugin", "1.0.0", {"index.js": "module.exports = require('tax')"}, peerDependencies={"tax": "*"})
    registry.publish("tool", "1.0.0", dependencies={"plugin": "1", "tax": "1"})
    files = {
        "package.json": {"dependencies": {"tool": "1", "tax": "2"}},
        "yarn.lock": yarn_lock(tool_1={"plugin": "1", "tax": "1"}, plugin_1={}, tax_1={}, tax_2={}),
    }
    assert required(install(files), tmp_path / "out", "tool") == ["tool@1.0.0(tax@1.0.0)(tax@1.0.0)"]


def test_a_published_copy_of_the_project_serves_only_the_tool_that_depends_on_it(registry):
    registry.publish("tool", "1.0.0", dependencies={"tax": "1"})
    registry.publish("plugin", "1.0.0", peerDependencies={"tax": "*"})
    files = {
        "package.json": {"name": "tax", "devDependencies": {"tool": "1", "plugin": "1", "tax": "1"}},
        "yarn.lock": yarn_lock(tool_1={"tax": "1"}, plugin_1={}, tax_1={}),
    }
    layout = read_layout(install(files), "")
    assert layout.links == {"node_modules/tax": ""}
    assert layout.resolve("node_modules/plugin", "tax") == "node_modules/tax"
    assert layout.packages[layout.resolve("node_modules/tool", "tax")] == "published/tax@1.0.0.tgz"


def test_what_only_the_buggy_side_depends_on_is_packed_too(registry, tmp_path):
    buggy = {"package.json": {"dependencies": {"tax": "1"}}, "yarn.lock": yarn_lock(tax_1={})}
    assert required(install({"package.json": {}}, buggy, needs=[]), tmp_path / "out", "tax") == ["tax@1.0.0"]


def test_sides_that_pin_different_versions_are_refused_at_once(registry):
    sides = [{"package.json": {"dependencies": {"tax": n}}, "yarn.lock": yarn_lock(tax_1={}, tax_2={})} for n in "21"]
    with pytest.raises(CannotRun, match="no one version of tax"):
        install(*sides)


@pytest.mark.parametrize("specifier", ["git+ssh://git@example.invalid/a.git", "user/repo#main", "file:vendor/a.tgz"])
def test_a_dependency_from_elsewhere_is_refused_unless_it_is_for_development(registry, specifier):
    with refused("unsupported-dependency", CannotRun):
        install({"package.json": {"dependencies": {"a": specifier}}})
    manifest = {"dependencies": {"tax": "1"}, "devDependencies": {"a": specifier}}
    dependencies = install({"package.json": manifest, "yarn.lock": yarn_lock(tax_1={})})
    assert [package.name for package in dependencies.packages] == ["tax"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("package-lock.json", "<<<<<<< HEAD\n{}"),
        ("package-lock.json", "[" * 100_000),
        ("package-lock.json", '{"lockfileVersion": 4}'),
        ("pnpm-lock.yaml", "a: " + "[" * 100_000),
        ("pnpm-lock.yaml", "lockfileVersion: '12.0'"),
        ("yarn.lock", "<<<<<<< HEAD\n"),
    ],
    ids=range(6),
)
def test_a_lock_that_cannot_be_read_pins_nothing_and_says_why(name, text):
    side = Declarations.of(tree_of({"package.json": MANIFEST, name: text}), "")
    assert side.lock is None
    assert side.lock_problem


@pytest.mark.parametrize(
    ("root_files", "expected"),
    [
        ({"package.json": {"workspaces": ["packages/*"]}}, ""),
        ({"package.json": {"workspaces": {"packages": ["./**"]}}}, ""),
        ({"package.json": {}, "pnpm-workspace.yaml": "packages: ['packages/*']"}, ""),
        ({"package.json": {}, "pnpm-workspace.yaml": "packages: ['packages/*', '!**/a']"}, "packages/a"),
        ({"package.json": {"devDependencies": {"tax": "1"}}}, "packages/a"),
    ],
)
def test_the_project_is_the_workspace_that_lists_the_package(root_files, expected):
    files = {"packages/a/package.json": MANIFEST, "packages/a/test/package.json": {"type": "module"}, **root_files}
    assert project_folder(tree_of(files), "packages/a/test") == expected
