import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.model.environment import Wheel
from tests.helpers.index import folder_index, make_wheel, sha256_of, use_only
from verifier.ecosystems.python.index.check import check_index


@pytest.mark.parametrize("kind", ["json", "html", "folder", "find-links", "find-links-page"])
def test_each_wheel_gets_its_finding(index, tmp_path, monkeypatch, kind):
    same, altered = index.wheel("Same_Lib", "1.0+local"), index.wheel("Same_Lib", "2.0")
    unlisted = make_wheel(tmp_path, "unlisted")
    index.json_pages = kind == "json"
    if kind == "folder":
        use_only(monkeypatch, UV_DEFAULT_INDEX=folder_index(tmp_path / "simple", same, altered))
    elif kind.startswith("find-links"):
        place = index.folder if kind == "find-links" else f"{index.url}/same-lib/"
        use_only(monkeypatch, PIP_NO_INDEX=1, PIP_FIND_LINKS=place)
    wheels = [
        Wheel(filename=same.name, sha256=sha256_of(same)),
        Wheel(filename=altered.name, sha256="0" * 64),
        Wheel(filename=unlisted.name, sha256=sha256_of(unlisted)),
        Wheel(filename=unlisted.name, sha256=sha256_of(unlisted), built=True),
    ]
    assert [finding.result for finding in check_index(wheels)] == ["matches", "differs", "not-listed", "built"]


def test_a_refusal_is_no_finding_and_shows_no_password(index, monkeypatch):
    index.login = "me:right"
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:dummy@"))
    with pytest.raises(CannotRun, match=r"index-unreachable.*401") as caught:
        check_index([Wheel(filename="lib-1.0-py3-none-any.whl", sha256="0" * 64)])
    assert "dummy" not in repr(caught.value.args)
