"""`--fetch` gets what a thin exhibit leaves out from the user's own registries, by hash."""

import json
import shutil

import pytest
from msgspec.structs import replace

from exhibit_format import TrustPolicy
from exhibit_format.writer import write_exhibit
from tests.ecosystems.contract import needs
from tests.ecosystems.go.projects import Proxy
from tests.ecosystems.node.registry import as_users_registry, tarball
from tests.ecosystems.shops import NODE
from tests.helpers.cli import call
from tests.helpers.crates import TOKEN, make_crate, registry
from tests.helpers.exhibits import CREATED, key, small_draft
from tests.helpers.index import LoopbackIndex, make_wheel, use_only
from tests.helpers.repos import make_repo
from tests.helpers.trials import Lab
from verifier.ecosystems.go.language import GoLanguage
from verifier.ecosystems.layered import packages
from verifier.ecosystems.layered.packages import Package
from verifier.ecosystems.rust.language import RustLanguage
from verifier.pack.leaving_out import has_built_packages, leave_out
from verifier.sandbox.context import Context
from verifier.support.cache import Cache
from verifier.toolchains.crates import pack_crates, read_crates
from verifier.verify.blobs import gather_blobs
from verifier.verify.fetching import fetch_blobs
from verifier.verify.verifying import open_verified

PASSWORD = "s3cret-word"


@pytest.fixture
def index(lab, tmp_path, monkeypatch):
    """The user's only index, which wants a login. The lab has its wheels by then."""
    with LoopbackIndex(tmp_path / "index", login=f"ann:{PASSWORD}") as served:
        use_only(monkeypatch, PIP_INDEX_URL=served.url.replace("://", f"://ann:{PASSWORD}@"))
        yield served


@pytest.fixture
def wheel(tmp_path):
    """A wheel that no cache has."""
    return make_wheel(tmp_path, "rare", files={"rare.py": f"# {tmp_path}\n"})


@pytest.fixture
def thin(exf, lab, wheel, tmp_path):
    return lab.exhibit(tmp_path / "thin.exf", wheels=[lab.extra_wheel(wheel)], thin=True)


def verify(file, *options):
    done = call("verify", file, "--json", *options)
    assert PASSWORD not in done.stdout + done.stderr
    return done


def test_wheels_are_fetched_only_on_request_and_for_a_trusted_signer_and_only_once(thin, index, wheel):
    index.publish(wheel)
    refused = verify(thin, "--any-signer")
    assert refused.result == (5, "cannot-run", "missing-blob")
    assert refused.data["hint"].startswith("add --fetch")
    assert verify(thin, "--fetch").result == (4, "untrusted", "unknown-signer")
    assert verify(thin, "--fetch", "--any-signer", "--no-replay").result == (2, "usage", "bad-option")
    assert index.requests == []

    assert verify(thin, "--any-signer", "--fetch").data["replay"] == "reproduced"
    assert index.requests == ["/simple/rare/", f"/files/{wheel.name}"]
    witnessed = call("witness", thin, "--any-signer", "--fetch", "--json").data
    assert witnessed["attestation"]["outcome"] == "reproduced"
    assert len(index.requests) == 2


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-1] + b"!", lambda data: data[:-1], lambda data: data + bytes(3_000_000)],
    ids=["altered", "cut", "too-long"],
)
def test_other_bytes_are_never_kept(lab, cache, thin, index, wheel, damage):
    signed, _ = lab.extra_wheel(wheel)
    index.publish(wheel)
    wheel.write_bytes(damage(wheel.read_bytes()))
    done = verify(thin, "--any-signer", "--fetch")
    assert done.result == (5, "cannot-run", "download-mismatch")
    assert wheel.name in done.data["message"]
    assert not cache.blob_path(signed.sha256).exists()


def test_a_wheel_that_the_index_lacks_or_refuses_is_named(thin, index, wheel):
    done = verify(thin, "--any-signer", "--fetch")
    assert (done.data["reason"], done.data["message"]) == ("missing-blob", f"your registry does not have {wheel.name}")
    index.login = "ann:another"
    done = verify(thin, "--any-signer", "--fetch")
    assert done.data["reason"] == "index-unreachable"
    assert "401" in done.data["message"]


def test_a_wheel_that_the_author_built_is_not_asked_for(exf, lab, index, wheel, tmp_path):
    published, blob = lab.extra_wheel(wheel)
    file = lab.exhibit(tmp_path / "thin.exf", wheels=[(replace(published, built=True), blob)], thin=True)
    done = verify(file, "--any-signer", "--fetch")
    assert done.data["reason"] == "missing-blob"
    assert done.data["hint"].startswith(f"--fetch cannot get {wheel.name}, which the author built")
    assert index.requests == []


def test_the_smallest_file_keeps_what_no_index_has(tmp_path):
    published, published_blob = Lab.extra_wheel(make_wheel(tmp_path, "published"))
    built, built_blob = Lab.extra_wheel(make_wheel(tmp_path, "built"))
    usual = small_draft(tmp_path)
    environment = replace(usual.environment, wheels=(published, replace(built, built=True)))
    draft = small_draft(tmp_path, environment=environment, blobs=[*usual.blobs, published_blob, built_blob])
    assert (has_built_packages(usual), has_built_packages(draft)) == (False, True)
    runtime = environment.runtime.pack
    assert leave_out(draft, tmp_path, thin=False, no_runtime=True)[1] == {runtime}
    assert leave_out(draft, tmp_path, thin=True, no_runtime=True)[1] == {runtime, published.sha256}
    assert leave_out(draft, tmp_path, thin=True, no_runtime=False)[1] == {runtime, published.sha256, built.sha256}


@needs("node")
def test_a_tree_of_packages_is_put_together_from_its_outline(exf, cache, tmp_path, monkeypatch):
    manifest = json.loads(NODE.files["package.json"]) | {"dependencies": {"rare": "1.0.0"}}
    product = f'require("rare");\n{NODE.product}'
    buggy = {"package.json": json.dumps(manifest), NODE.product_path: product}
    make_repo(
        tmp_path / "repo", buggy, buggy | {NODE.product_path: product.replace("-1", "0"), NODE.test_path: NODE.test}
    )
    file = tmp_path / "thin.exf"
    with as_users_registry(tmp_path, monkeypatch) as served:
        served.publish("rare", "1.0.0", {"notes.txt": str(tmp_path) * 2000})
        packed = call("pack", "--repo", tmp_path / "repo", "--reruns", 1, "--thin", "--no-runtime", "-o", file)
        assert packed.code == 0, packed
        assert "--fetch" in packed.stdout
        assert "--fetch" in call("show", file, "--markdown").stdout

        # Forget the dependencies, and have the next pack of them come out with other bytes, as with another zstd.
        tree = call("show", file, "--json").data["statement"]["environment"]["dependencies"]
        cache.blob_path(tree["pack"]).unlink()
        shutil.rmtree(packages.find_pack_of(tree["tree"], cache).path.parent)
        monkeypatch.setattr(packages, "_ZSTD_LEVEL", -5)
        assert verify(file).data["hint"].startswith("add --fetch")

        path = "rare/-/rare-1.0.0.tgz"
        published, served.files[path] = served.files[path], tarball("rare", "1.0.0")
        assert verify(file, "--fetch").result == (5, "cannot-run", "download-mismatch")
        del served.files[path]
        assert verify(file, "--fetch").data["message"] == "your registry does not have published/rare@1.0.0.tgz"
        served.files[path] = published
        fetched = verify(file, "--fetch", "--check-index").data
    assert (fetched["replay"], fetched["index"]) == ("reproduced", {"published/rare@1.0.0.tgz": "matches"})
    assert packages.find_pack_of(tree["tree"], cache).blob.sha256 != tree["pack"]


def copies_of(language, path):
    """Return the bytes of each file that a language downloads for the package at a path."""
    download = language.downloader()
    return [b"".join(chunks) for chunks in download(Package(name="unused", version="unused", path=path))]


@needs("go")
def test_go_asks_only_the_users_proxy(tmp_path, monkeypatch):
    proxy = Proxy(tmp_path, monkeypatch)
    proxy.publish("example.org/Tax", "v1.0.0", {})
    path = "example.org/!tax/@v/v1.0.0.zip"
    assert copies_of(GoLanguage(), path) == [(proxy.folder / path).read_bytes()]
    assert copies_of(GoLanguage(), path.replace("v1.0.0", "v1.1.0")) == []
    assert copies_of(GoLanguage(), "-x") == []


@needs("cargo")
def test_crates_come_through_the_users_cargo(tmp_path, monkeypatch):
    crate = make_crate("answers", "")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    monkeypatch.setenv("CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS", "cargo:token")
    monkeypatch.setenv("CARGO_REGISTRIES_PRIVATE_TOKEN", TOKEN)
    monkeypatch.setenv("CARGO_REGISTRY_DEFAULT", "private")
    with registry({"answers": crate}) as address:
        monkeypatch.setenv("CARGO_REGISTRIES_PRIVATE_INDEX", address)
        assert copies_of(RustLanguage(), "answers-1.0.0.crate") == [crate]
        assert copies_of(RustLanguage(), "answers-2.0.0.crate") == []
        assert copies_of(RustLanguage(), "../answers-1.0.0.crate") == []


def test_the_crates_of_a_python_extension_are_fetched_by_their_outline(tmp_path, monkeypatch):
    crates = {"answers-1.0.0.crate": make_crate("answers", "")}
    reference, pack = pack_crates(crates, Cache(tmp_path / "author"))
    usual = small_draft(tmp_path)
    draft = small_draft(tmp_path, environment=replace(usual.environment, crates=reference), blobs=[*usual.blobs, pack])
    draft, left_out = leave_out(draft, tmp_path, thin=True, no_runtime=True)
    write_exhibit(draft, tmp_path / "thin.exf", tmp_path, signer=key("author"), left_out=left_out)
    opened = open_verified(tmp_path / "thin.exf", TrustPolicy(any_signer=True), CREATED)
    assert reference.pack not in opened.blobs

    downloads = tmp_path / "cargo/registry/cache/any"
    downloads.mkdir(parents=True)
    (downloads / "answers-1.0.0.crate").write_bytes(crates["answers-1.0.0.crate"])
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    context = Context(cache=Cache(tmp_path / "stranger"))
    fetch_blobs(opened, {reference.pack}, (), context)
    fetched = gather_blobs(opened, {reference.pack}, (), context.cache)
    assert read_crates(reference, fetched[reference.pack]) == crates
