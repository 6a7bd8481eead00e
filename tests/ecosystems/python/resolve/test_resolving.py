import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from exhibit_format.errors import CannotRun, UsageError
from tests.helpers.index import LoopbackIndex, folder_index, make_wheel, releases, sha256_of, use_only
from verifier.support.cache import Cache


def test_wheels_are_stored_as_published(index, resolver):
    app, lib = index.wheel("app", requires=["lib<2"]), index.wheel("lib", "1.5")
    index.wheel("lib", "2.0")
    resolved = resolver().resolve(["app"])
    stored = {wheel.filename: resolved.blobs[wheel.sha256].path.read_bytes() for wheel in resolved.wheels}
    assert stored == {app.name: app.read_bytes(), lib.name: lib.read_bytes()}


def test_constraints_limit_without_adding(index, resolver):
    for name, version in [("lib", "1.0"), ("lib", "2.0"), ("unused", "1.0")]:
        index.wheel(name, version)
    resolved = resolver().resolve(["lib"], constraints=["lib[extra]==1.0", "unused==1.0", "lib==2; os_name=='nt'"])
    assert releases(resolved) == ["lib-1.0"]


def test_the_project_under_test_neither_appears_nor_steers(index, resolver):
    index.wheel("plugin", requires=["my-project>=9"])
    index.wheel("my-project", requires=["lib<2", "absent"])
    index.wheel("lib", "2.0")
    resolved = resolver().resolve(
        ["plugin", "lib", "My.Project==3.dev0"], constraints=["my-project==0.1"], leave_out=["My_Project"]
    )
    assert releases(resolved) == ["lib-2.0", "plugin-1.0"]


@pytest.mark.parametrize(
    ("version", "platform", "libc", "tag"),
    [
        ("3.9.2", "linux-x86_64", "glibc-2.41", "cp39-cp39-manylinux_2_28_x86_64"),
        ("3.9.2", "linux-x86_64", "glibc-2.27", "cp39-cp39-manylinux2014_x86_64"),
        ("3.13.0rc1", "linux-aarch64", "musl-1.2", "cp38-abi3-musllinux_1_1_aarch64"),
        ("3.13.0", "linux-aarch64", "glibc-2.36", "py3-none-any"),
    ],
)
def test_the_runtime_decides_tags_and_markers(index, resolver, version, platform, libc, tag):
    for offered in (
        "py3-none-any",
        "cp39-cp39-manylinux2014_x86_64",
        "cp39-cp39-manylinux_2_28_x86_64",
        "cp38-abi3-musllinux_1_1_aarch64",
        "cp39-cp39-macosx_11_0_arm64",
    ):
        index.wheel("fast", tag=offered, requires=["absent; sys_platform != 'linux'"])
    resolved = resolver(version=version, platform=platform, libc=libc).resolve(
        ["fast", f"absent; python_version != '{version.rpartition('.')[0]}'"]
    )
    assert [wheel.filename for wheel in resolved.wheels] == [f"fast-1.0-{tag}.whl"]


def test_a_warm_resolve_asks_nobody_and_a_damaged_blob_is_fetched_again(index, resolver):
    wheel = index.wheel("warm")
    first = resolver("2021-01-01").resolve(["warm"])
    index.requests.clear()
    assert resolver("2021-01-01").resolve(["warm"]) == first
    assert index.requests == []
    blob = first.blobs[sha256_of(wheel)]
    blob.path.write_bytes(b"damaged")
    assert resolver("2021-01-01").resolve(["warm"]) == first
    assert blob.path.read_bytes() == wheel.read_bytes()


def test_eight_at_once_agree(index, resolver, tmp_path):
    index.wheel("lib")
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: resolver(cache=Cache(tmp_path / "cache")).resolve(["lib"]), range(8)))
    assert [releases(result) for result in results] == [["lib-1.0"]] * 8


@pytest.mark.parametrize("kind", ["find-links", "index"])
def test_a_change_to_a_local_source_is_noticed(tmp_path, monkeypatch, resolver, kind):
    files, pages = tmp_path / "my wheels, é", tmp_path / "simple"
    if kind == "index":
        use_only(monkeypatch, PIP_INDEX_URL=pages.as_uri())
    else:
        use_only(monkeypatch, PIP_NO_INDEX="yes", PIP_FIND_LINKS=f"{files.as_uri()} {tmp_path / 'missing'}")
    for version in ("1.0", "2.0"):
        folder_index(pages, make_wheel(files, "lib", version))
        assert releases(resolver("2021-01-01").resolve(["lib"])) == [f"lib-{version}"]


def test_a_failure_names_its_culprit_and_is_not_remembered(index, resolver):
    index.wheel("fine")
    index.wheel("app", requires=["late"])
    with pytest.raises(CannotRun) as caught:
        resolver("2021-01-01").resolve(["fine", "app"])
    assert caught.value.reason == "unresolvable"
    assert set(caught.value.details["packages"]) == {"app", "late"}
    assert "late was not found" in Path(caught.value.details["log"]).read_text()
    assert "\n" not in caught.value.message
    index.wheel("late")
    assert releases(resolver("2021-01-01").resolve(["fine", "app"])) == ["app-1.0", "fine-1.0", "late-1.0"]


def test_an_index_that_is_down(tmp_path, monkeypatch, resolver):
    with LoopbackIndex(tmp_path) as stopped:
        use_only(monkeypatch, PIP_INDEX_URL=stopped.url, UV_HTTP_RETRIES=0)
    with pytest.raises(CannotRun, match="index-unreachable"):
        resolver().resolve(["lib"])


def test_a_file_that_is_not_what_was_listed(index, resolver):
    index.wheel("swapped")
    make_wheel(index.folder, "swapped", files={"swapped.py": "other"})
    with pytest.raises(CannotRun, match="download-mismatch"):
        resolver().resolve(["swapped"])


def test_wheels_named_by_path_or_address(index, resolver, tmp_path, monkeypatch):
    index.wheel("mine", "9.0")
    remote = index.wheel("remote", "0.5")
    index.wheel("lib")
    monkeypatch.chdir(tmp_path)
    address = index.url.replace("simple", f"files/{remote.name}")
    for requires, more in (([], []), (["lib"], ["lib-1.0"])):
        mine = make_wheel(tmp_path, "mine", requires=requires)
        resolved = resolver().resolve([mine.name, f"remote @ {address}"], constraints=["mine==9.0"])
        assert releases(resolved) == [*more, "mine-1.0", "remote-0.5"]


def test_a_repository_is_refused_until_a_release_replaces_it(index, resolver):
    index.wheel("lib")
    repository = f"lib @ git+{index.url}/lib.git@main"
    with pytest.raises(CannotRun, match="unsupported-requirement") as caught:
        resolver().resolve([repository])
    assert "--with lib==" in caught.value.hint
    assert index.requests == []
    assert releases(resolver().resolve([repository, "lib==1.0"])) == ["lib-1.0"]


@pytest.mark.parametrize(
    "text", ["--no-binary :all:", "-e .", "lib\n--no-index", "lib=1", "", "gone-1-py3-none-any.whl"]
)
def test_bad_requirements(index, resolver, text):
    with pytest.raises(UsageError, match="bad-requirement"):
        resolver().resolve([text])


def test_the_projects_own_uv_settings_are_ignored(index, resolver, tmp_path, monkeypatch):
    index.wheel("lib")
    make_wheel(tmp_path / "vendored", "lib", "2.0")
    (tmp_path / "uv.toml").write_text('find-links = ["vendored"]\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("UV_NO_BINARY", "1")
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    assert releases(resolver().resolve(["lib"])) == ["lib-1.0"]


@pytest.mark.parametrize("way", ["address", "netrc", "named", "wrong"])
def test_credentials_work_and_are_kept_nowhere(tmp_path, monkeypatch, resolver, way):
    cache = Cache(tmp_path / "cache")
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password dummy@secret\n")
    with LoopbackIndex(tmp_path / "files", login="me:dummy@secret") as private:
        private.wheel("lib")
        settings = {
            "address": {"PIP_INDEX_URL": private.url.replace("//", "//me:dummy%40secret@")},
            "netrc": {"PIP_INDEX_URL": private.url, "NETRC": tmp_path / "netrc"},
            "named": {
                "UV_DEFAULT_INDEX": f"in-house={private.url}",
                "UV_INDEX_IN_HOUSE_USERNAME": "me",
                "UV_INDEX_IN_HOUSE_PASSWORD": "dummy@secret",
            },
            "wrong": {"PIP_INDEX_URL": private.url.replace("//", "//dummy-token@")},
        }
        use_only(monkeypatch, **settings[way])
        if way == "wrong":
            with pytest.raises(CannotRun, match="index-unreachable") as caught:
                resolver(cache=cache).resolve(["lib"])
            assert "dummy" not in repr(caught.value.args)
        else:
            assert releases(resolver(cache=cache).resolve(["lib"])) == ["lib-1.0"]
    for path in filter(Path.is_file, cache.folder.rglob("*")):
        assert b"dummy" not in os.fsencode(path) + path.read_bytes(), path
