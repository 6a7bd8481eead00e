"""Crates come from the user's own registry, and are held to Cargo.lock."""

import hashlib
import tomllib

import pytest

from exhibit_format.errors import Rejected
from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.rules.rust.runs import cargo_test_files
from exhibit_format.rules.sides import derive_sides
from tests.ecosystems.contract import Project, assert_verified
from tests.ecosystems.rust.projects import BUGGY_ADD, FIXED_ADD, needs_rust
from tests.helpers.cli import call
from tests.helpers.crates import TOKEN, make_crate, manifest, registry, tree_of
from verifier.ecosystems.layered.packages import Package, pack_dependencies
from verifier.ecosystems.rust.language import RustLanguage
from verifier.ecosystems.rust.manifests import with_test_settings
from verifier.support.cache import Cache
from verifier.toolchains.crate_index import compare_with_registry

ANSWERS = make_crate("answers", "pub const THREE: i32 = 3;")
GATED_TEST = '#![cfg(feature = "adding")]\n#[test]\nfn adds() { assert_eq!(calc::add(1, 2), answers::THREE); }\n'


def sides_of(buggy, fixed, manifests=()):
    states = {"buggy": tree_of(buggy), "fixed": tree_of(fixed)}
    states["buggy"].objects.add("blob", fixed.get("Cargo.toml", "").encode())
    return derive_sides(states, "fixed", [], None, rule=cargo_test_files(manifests))


@needs_rust
def test_a_new_development_dependency_from_a_private_registry_and_a_feature(exf, tmp_path, monkeypatch):
    features = "[features]\nadding = []\n"
    new_dependency = '[dev-dependencies]\nanswers = { version = "1", registry = "private" }\n'
    project = Project(
        buggy={"Cargo.toml": manifest("calc", features), "src/lib.rs": BUGGY_ADD},
        fix={
            "Cargo.toml": manifest("calc", features + new_dependency),
            "src/lib.rs": FIXED_ADD,
            "tests/a.rs": GATED_TEST,
        },
        false_fixes={},
    )
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    monkeypatch.setenv("CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS", "cargo:token")
    monkeypatch.setenv("CARGO_REGISTRIES_PRIVATE_TOKEN", TOKEN)
    with registry({"answers": ANSWERS}) as address:
        monkeypatch.setenv("CARGO_REGISTRIES_PRIVATE_INDEX", address)
        assert assert_verified(project, tmp_path)["tests"] == ["tests/a.rs::adds"]

        monkeypatch.setenv("CARGO_REGISTRY_DEFAULT", "private")
        checked = call("verify", tmp_path / "fix.exf", "--check-index", "--no-replay", "--json")
        assert checked.data["index"] == {"answers-1.0.0.crate": "matches"}
        others = {"answers-1.0.0.crate": make_crate("answers", ""), "answers-2.0.0.crate": ANSWERS}
        assert list(compare_with_registry(others).values()) == ["differs", "not-listed"]
    # The dependency tree is the only part that exf makes from what the registry said.
    packs = [path.read_bytes() for path in (exf.home / "cache").rglob("dependencies/*/Cargo.lock")]
    assert packs
    assert not any(TOKEN.encode() in lock or b"127.0.0.1" in lock for lock in packs)


def test_a_crate_with_other_bytes_than_a_side_pins_is_rejected(tmp_path):
    def lock(content):
        pin = hashlib.sha256(content).hexdigest()
        return {"Cargo.lock": f'[[package]]\nname = "answers"\nversion = "1.0.0"\nsource = "x"\nchecksum = "{pin}"\n'}

    package = Package(name="answers", version="1.0.0", path="answers-1.0.0.crate")
    dependencies = pack_dependencies([package], {package.path: ANSWERS}, Cache(tmp_path)).opened()
    environment = LayersEnvironment(ecosystem="rust", runtime=None)
    RustLanguage().check_pins(dependencies, environment, sides_of(lock(ANSWERS), lock(ANSWERS)), exact=True)
    with pytest.raises(Rejected) as caught:
        RustLanguage().check_pins(dependencies, environment, sides_of(lock(b"other"), lock(ANSWERS)), exact=True)
    assert caught.value.reason == "pin-mismatch"


def test_a_side_takes_only_the_test_settings_from_the_manifest_with_the_tests():
    def files(version, more=""):
        tables = ("dependencies", "dev-dependencies", "target.unix.dev-dependencies", "workspace.dependencies")
        tables = ("profile.test", "profile.release", *tables)
        return {"Cargo.toml": "".join(f'[{name}]\na = "{version}"\n' for name in tables) + more}

    sides = sides_of(files(1), files(2, 'b = "2"\n[[test]]\nname = "new"\n'), ["Cargo.toml"])
    built = with_test_settings(sides.trees["buggy"], ["Cargo.toml"])
    assert tomllib.loads(built.read("Cargo.toml").decode()) == {
        "dependencies": {"a": "1"},
        "dev-dependencies": {"a": "2"},
        "target": {"unix": {"dev-dependencies": {"a": "2"}}},
        "workspace": {"dependencies": {"a": "1", "b": "2"}},
        "profile": {"test": {"a": "2"}, "release": {"a": "1"}},
        "test": [{"name": "new"}],
    }
