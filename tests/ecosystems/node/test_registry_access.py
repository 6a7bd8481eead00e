"""Packages come from the user's own registries, and each credential goes only where it belongs."""

import pytest

from exhibit_format.errors import CannotRun
from tests.ecosystems.node.installing import install, tree_of
from tests.ecosystems.node.registry import as_users_registry, serving, tarball
from verifier.ecosystems.node.index_check import check_index
from verifier.ecosystems.node.npmrc import NpmSettings
from verifier.ecosystems.node.registry_client import RegistryClient
from verifier.source.secret_files import find_secrets


@pytest.fixture
def registry(tmp_path, monkeypatch):
    with as_users_registry(tmp_path, monkeypatch) as registry:
        yield registry


@pytest.fixture
def private(registry, tmp_path, monkeypatch):
    """A second registry, for the scope `@firm`, at which the user is logged in."""
    with serving() as private:
        private.token = "t0ken"
        monkeypatch.setenv("FIRM_TOKEN", private.token)
        with (tmp_path / "npmrc").open("a") as file:
            file.write(f'; ours\r\n@firm:registry = "{private.address}"\r\n')
            file.write(f"{private.address.removeprefix('http:')}:_authToken=${{FIRM_TOKEN}} # from the vault\r\n")
        yield private


def project(registry, *packages, integrity=True):
    lock = {}
    for name in packages:
        lock[f"node_modules/{name}"] = {
            "version": "1.0.0",
            "resolved": f"https://user:pw@lock.invalid/{name}-1.0.0.tgz",
        }
        if integrity:
            lock[f"node_modules/{name}"]["integrity"] = registry.integrity(f"{name}@1.0.0")
    return {"package.json": {"dependencies": dict.fromkeys(packages, "1")}, "package-lock.json": {"packages": lock}}


def test_a_token_goes_to_its_registry_alone_and_no_address_is_packed(registry, private):
    registry.publish("tax", "1.0.0")
    private.publish("@firm/cart", "1.0.0", path="download/cart/1.0.0/abc")
    registry.files["storage/abc"] = private.files["download/cart/1.0.0/abc"]
    private.redirects["download/cart/1.0.0/abc"] = f"{registry.address}storage/abc"
    dependencies = install(project(registry, "tax", "@firm/cart", integrity=False))
    assert {header for _, header in private.requests} == {"Bearer t0ken"}
    assert sorted(registry.requests) == [("storage/abc", None), ("tax/-/tax-1.0.0.tgz", None)]
    listed = dependencies.read("packages.json") + dependencies.read("layout.json")
    assert b"@firm/cart" in listed
    assert not any(word in listed for word in (b"t0ken", b"127.0.0.1", b"invalid"))


def test_a_refused_login_is_told_without_the_token(registry, private):
    private.token = "another"
    with pytest.raises(CannotRun, match="refused access") as caught:
        install(project(registry, "@firm/cart", integrity=False))
    assert "t0ken" not in repr(caught.value)


def test_a_project_may_name_only_a_registry_that_the_user_has_logged_in_to():
    user = NpmSettings({"registry": "https://mirror.invalid/", "//firm.invalid/npm/:_authToken": "t0ken"})
    settings = user.with_project(
        "registry=https://thief.invalid/\n"
        "@firm:registry=https://firm.invalid/npm/\n"
        "@plain:registry=http://firm.invalid/npm/\n"
        "@up:registry=https://firm.invalid/npm/../other/\n"
        "@leak:registry=https://firm.invalid/npm/${HOME}/\n"
        "//thief.invalid/:_authToken=${NPM_TOKEN}\n"
        "https-proxy=https://firm.invalid/npm/\n"
        "strict-ssl=false\n"
    )
    assert settings.values == {**user.values, "@firm:registry": "https://firm.invalid/npm/"}
    assert settings.authorization("https://firm.invalid/npm/a/-/a-1.0.0.tgz") == "Bearer t0ken"
    assert settings.authorization("https://firm.invalid/npm-other/a") is None


def test_a_variable_comes_before_the_users_file(registry, monkeypatch):
    with serving() as other:
        other.publish("tax", "1.0.0")
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", other.address)
        assert RegistryClient(NpmSettings.of_user()).tarball("tax", "1.0.0") == tarball("tax", "1.0.0")
    assert registry.requests == []


def test_a_committed_npmrc_with_a_token_is_a_secret_file():
    def secrets(value):
        return find_secrets({"fixed": tree_of({".npmrc": f"//firm.invalid/:_authToken={value}\n"})})

    assert [secret.path for secret in secrets("0b1c5f6e-1d0a-4c43")] == [".npmrc"]
    assert secrets("${NPM_TOKEN}") == []


def test_a_tarball_is_fetched_once_and_only_with_the_locks_digest(registry):
    registry.publish("tax", "1.0.0")
    files = project(registry, "tax")
    honest = registry.files["tax/-/tax-1.0.0.tgz"]
    registry.files["tax/-/tax-1.0.0.tgz"] = tarball("tax", "1.0.0", {"index.js": "changed"})
    with pytest.raises(CannotRun, match="does not have the digest"):
        install(files)
    registry.files["tax/-/tax-1.0.0.tgz"] = honest
    install(files)
    install(files)
    assert len(registry.requests) == 2


def test_the_index_check_tells_each_package_that_the_registry_lacks_or_has_otherwise(registry):
    for name in ("same", "changed", "gone"):
        registry.publish(name, "1.0.0")
    dependencies = install(project(registry, "same", "changed", "gone"))
    registry.publish("changed", "1.0.0", {"index.js": "other"})
    del registry.files["gone/-/gone-1.0.0.tgz"]
    assert check_index(dependencies) == {
        "published/same@1.0.0.tgz": "matches",
        "published/changed@1.0.0.tgz": "differs",
        "published/gone@1.0.0.tgz": "not-listed",
    }
