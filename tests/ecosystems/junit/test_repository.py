"""Fetching from Maven repositories with the user's settings, and comparing an exhibit's files with them."""

import base64
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from exhibit_format.errors import CannotRun, Rejected
from tests.ecosystems.contract import needs
from tests.helpers.repos import write_files
from verifier.ecosystems.junit.languages import MavenLanguage
from verifier.ecosystems.junit.layout import Artifact
from verifier.ecosystems.junit.maven_settings import MavenSettings
from verifier.ecosystems.junit.plan.file_source import FileSource
from verifier.ecosystems.layered.packages import Package, pack_dependencies
from verifier.support.cache import Cache

pytestmark = needs("mvn")

JAR = "example/lib/1.0/lib-1.0.jar"
OWN_JAR = "example/shop/1.0/shop-1.0.jar"
SECRET = "s3cret-word"


class WithLogin(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode():
            super().do_GET()
        else:
            self.send_error(401)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """Return a function that writes the user's settings.xml."""

    def write(inside):
        local = f"<localRepository>{tmp_path}/local</localRepository>"
        (tmp_path / "settings.xml").write_text(f'<settings xmlns="urn:settings">{local}{inside}</settings>')

    monkeypatch.setenv("MAVEN_ARGS", f"-s {tmp_path}/settings.xml")
    return write


@pytest.fixture
def mirror(tmp_path, monkeypatch, settings):
    """Serve two jars behind a login, as the mirror of everything."""
    write_files(tmp_path / "served", {JAR: "published", OWN_JAR: "published"})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(WithLogin, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MIRROR_PASSWORD", SECRET)
        settings(
            f"<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>http://127.0.0.1:{server.server_port}/</url>"
            "</mirror></mirrors><servers><server><id>m</id><username>ann</username>"
            "<password>${env.MIRROR_PASSWORD}</password></server></servers>"
        )
        yield
        server.shutdown()


def file_source(folder):
    return FileSource({Artifact("example:shop", "1.0")}, SimpleNamespace(cache=Cache(folder / "cache")))


def test_files_come_through_the_mirror_and_nothing_of_it_is_packed(tmp_path, mirror):
    packed = file_source(tmp_path).pack([JAR]).opened()
    assert packed.packages == (Package(name="example:lib", version="1.0", path=JAR),)
    assert {path: packed.read(path) for path in packed.tree.files if path != "packages.json"} == {JAR: b"published"}


@pytest.mark.parametrize("path", [OWN_JAR, "example/lib/2.0/lib-2.0.jar", f"x/../{JAR}", f"{JAR}?a", "example/"])
def test_the_sandbox_gets_neither_the_projects_own_jar_nor_what_is_no_artifact(tmp_path, mirror, path):
    assert file_source(tmp_path).read(path) is None


def test_a_jar_that_was_installed_by_hand_is_marked_as_built(tmp_path, mirror):
    write_files(tmp_path / "local", {JAR: "mine", "example/lib/1.0/_remote.repositories": "lib-1.0.jar>=\n"})
    assert file_source(tmp_path).pack([JAR]).reference.built


def test_a_refused_login_is_told_without_the_password(tmp_path, mirror, monkeypatch):
    monkeypatch.setenv("MIRROR_PASSWORD", "wrong-word")
    with pytest.raises(CannotRun, match="HTTP status 401") as raised:
        file_source(tmp_path).read(JAR)
    assert "wrong-word" not in str(raised.value)


def packed_jar(folder, content, version="1.0", path=JAR):
    package = Package(name="example:lib", version=version, path=path)
    return pack_dependencies([package], {path: content}, Cache(folder / "cache")).opened()


def test_the_index_check_compares_bytes(tmp_path, mirror):
    check = MavenLanguage().check_index
    assert check(packed_jar(tmp_path, b"published")) == {JAR: "matches"}
    assert check(packed_jar(tmp_path, b"edited")) == {JAR: "differs"}
    later = JAR.replace("1.0", "2.0")
    assert check(packed_jar(tmp_path, b"new", "2.0", later)) == {later: "not-listed"}


def test_a_package_may_not_lie_at_the_path_of_another(tmp_path):
    with pytest.raises(Rejected, match="is not a path of"):
        MavenLanguage().lay_out(packed_jar(tmp_path, b"published", version="9.9"), None, tmp_path)


def test_profiles_mirrors_and_proxies_are_applied_as_maven_does(settings):
    def repository(name):
        return f"<repository><id>{name}</id><url>https://{name}.example/</url></repository>"

    settings(
        f"<profiles><profile><id>on</id><repositories>{repository('own')}</repositories></profile>"
        f"<profile><id>off</id><repositories>{repository('unused')}</repositories></profile></profiles>"
        "<activeProfiles><activeProfile>on</activeProfile></activeProfiles>"
        "<mirrors><mirror><id>m</id><mirrorOf>external:*,!own</mirrorOf><url>https://m.example</url></mirror></mirrors>"
        "<proxies><proxy><host>proxy.example</host><port>3128</port><nonProxyHosts>own.*</nonProxyHosts></proxy></proxies>"
    )
    assert [(remote.url, remote.proxy) for remote in MavenSettings().remotes()] == [
        ("https://own.example", None),
        ("https://m.example", "http://proxy.example:3128"),
    ]


def test_a_thin_exhibits_jar_is_looked_for_in_the_local_repository_and_then_at_the_mirror(tmp_path, mirror):
    write_files(tmp_path / "local", {JAR: "mine"})
    download = MavenLanguage().downloader()

    def copies(path):
        return [b"".join(chunks) for chunks in download(Package(name="example:lib", version="1.0", path=path))]

    assert copies(JAR) == [b"mine", b"published"]
    assert copies("example/lib/2.0/lib-2.0.jar") == []
    assert copies(f"../served/{JAR}") == []
