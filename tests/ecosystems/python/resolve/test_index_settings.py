from urllib.parse import urlsplit

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.index import LoopbackIndex, use_only
from verifier.ecosystems.python.index.settings import read_index_settings

PIP_CONF = """\
[global]
index-url = file:///global
extra-index-url =
    file:///a%20b
    file:///c
[install]
index_url = file:///install
"""


@pytest.mark.parametrize(
    "text",
    [
        PIP_CONF,
        "\ufeff" + PIP_CONF.replace("\n", "\r\n"),
        PIP_CONF.replace("index", "Index"),
        PIP_CONF.replace("file:///install", '"file:///install"  # quoted'),
    ],
)
def test_pip_conf(tmp_path, monkeypatch, text):
    (tmp_path / "pip.conf").write_bytes(text.encode())
    use_only(monkeypatch, PIP_CONFIG_FILE=tmp_path / "pip.conf")
    settings = read_index_settings()
    assert (settings.index, settings.extra_indexes) == ("file:///install", ("file:///a%20b", "file:///c"))
    assert settings.strategy == "unsafe-best-match"
    monkeypatch.setenv("PIP_INDEX_URL", "file:///variable")
    assert read_index_settings().index == "file:///variable"


def test_uv_wins_over_pip_and_keeps_its_own_strategy(tmp_path, monkeypatch):
    (tmp_path / "uv.toml").write_text(
        'index = [{url = "file:///main", default = true}, {url = "file:///private"},'
        ' {name = "x", url = "file:///explicit", explicit = true}]\n[pip]\nfind-links = ["wheels"]\n'
    )
    pip = {"PIP_INDEX_URL": "file:///pip", "PIP_EXTRA_INDEX_URL": "file:///extra", "PIP_FIND_LINKS": "/links"}
    use_only(monkeypatch, UV_CONFIG_FILE=tmp_path / "uv.toml", **pip)
    settings = read_index_settings()
    assert (settings.index, settings.extra_indexes) == ("file:///main", ("file:///private",))
    assert settings.find_links == ((tmp_path / "wheels").as_uri(), "file:///links")
    assert settings.strategy == "first-index"


@pytest.mark.parametrize(
    ("variable", "text"),
    [
        ("PIP_CONFIG_FILE", "index-url = file://me:dummy@/"),
        ("UV_CONFIG_FILE", "index-url = file://me:dummy@/"),
        ("UV_CONFIG_FILE", 'find-links = "dummy"'),
        ("UV_CONFIG_FILE", 'index = ["dummy"]'),
    ],
)
def test_a_malformed_file_is_named_but_not_quoted(tmp_path, monkeypatch, variable, text):
    (tmp_path / "settings").write_text(text)
    use_only(monkeypatch, **{variable: tmp_path / "settings"})
    with pytest.raises(UsageError, match="bad-index-settings") as caught:
        read_index_settings()
    assert str(tmp_path / "settings") in caught.value.message
    assert "dummy" not in repr(caught.value.args)


def test_pips_proxy_carries_every_request(index, resolver, tmp_path, monkeypatch):
    index.wheel("far")
    with LoopbackIndex(tmp_path / "empty") as direct:
        # The proxy answers from its own files, and the index behind it has none.
        answer = index.answer
        monkeypatch.setattr(index, "answer", lambda url: answer(urlsplit(url).path))
        use_only(monkeypatch, PIP_INDEX_URL=direct.url, PIP_PROXY=urlsplit(index.url).netloc)
        assert [wheel.filename for wheel in resolver().resolve(["far"]).wheels] == ["far-1.0-py3-none-any.whl"]
        assert direct.requests == []


@pytest.mark.parametrize("variable", ["PIP_KEYRING_PROVIDER", "UV_KEYRING_PROVIDER"])
def test_a_keyring_gives_the_password(index, resolver, tmp_path, monkeypatch, variable):
    index.wheel("locked")
    index.login = "me:p@ss word"
    use_only(monkeypatch, PIP_INDEX_URL=index.url.replace("://", "://me@"), **{variable: "subprocess"})
    keyring = tmp_path / "bin" / "keyring"
    keyring.parent.mkdir()
    keyring.write_text(f'#!/bin/sh\n[ "$*" = "get {urlsplit(index.url).netloc} me" ] && echo "p@ss word"\n')
    keyring.chmod(0o755)
    monkeypatch.setenv("PATH", str(keyring.parent))
    assert len(resolver().resolve(["locked"]).wheels) == 1
    keyring.unlink()
    with pytest.raises(UsageError, match="`keyring` command is missing"):
        read_index_settings()
