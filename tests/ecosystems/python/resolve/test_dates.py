from datetime import UTC, datetime

import pytest

from exhibit_format.errors import CannotRun
from tests.helpers.index import folder_index, make_wheel, releases
from verifier.ecosystems.python.plan.resolve import release_date


@pytest.fixture(autouse=True)
def history(index):
    for name in ("lib", "other"):
        index.wheel(name, "1.0", "2020-01-01")
        index.wheel(name, "2.0", "2022-01-01")


def test_versions_are_those_of_the_date(resolver):
    resolved = resolver("2021-01-01").resolve(["lib"])
    assert (releases(resolved), resolved.warnings) == (["lib-1.0"], ())


def test_a_date_past_the_range_of_uv_allows_every_version(resolver):
    assert releases(resolver("9999-12-31", soft=False).resolve(["lib"])) == ["lib-2.0"]


def test_a_soft_date_gives_way_for_the_one_package(resolver):
    resolved = resolver("2021-01-01").resolve(["lib>=2", "other"])
    assert releases(resolved) == ["lib-2.0", "other-1.0"]
    assert resolved.warnings == ("nothing fits as of 2021-01-01, so these are later or undated: lib 2.0",)


def test_the_users_own_date_does_not(resolver):
    with pytest.raises(CannotRun, match="unresolvable") as caught:
        resolver("2021-01-01", soft=False).resolve(["lib>=2", "other"])
    assert caught.value.details["packages"] == ["lib"]


def test_undated_copies_of_later_releases_do_not_win(resolver, tmp_path, monkeypatch):
    make_wheel(tmp_path / "links", "lib", "2.0")
    make_wheel(tmp_path / "links", "local-only")
    partial = folder_index(tmp_path / "simple", make_wheel(tmp_path, "other", "2.0"), make_wheel(tmp_path, "private"))
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "links"))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", partial)
    resolved = resolver("2021-01-01").resolve(["lib", "other", "local-only", "private"])
    assert releases(resolved) == ["lib-1.0", "local_only-1.0", "other-1.0", "private-1.0"]


def test_an_index_without_upload_times(index, resolver):
    index.json_pages = False
    index.wheel("app", requires=["lib"])
    resolved = resolver("2021-01-01").resolve(["app"])
    assert releases(resolved) == ["app-1.0", "lib-2.0"]
    assert "undated" in resolved.warnings[0]
    with pytest.raises(CannotRun) as caught:
        resolver("2021-01-01", soft=False).resolve(["app"])
    assert "no upload times for app" in caught.value.hint


def test_a_python_newer_than_the_fix_gets_the_first_releases_that_suit_it(index, resolver):
    index.wheel("fast", "1.0", "2020-01-01", tag="cp38-cp38-manylinux2014_x86_64")
    index.sdist("fast", "1.0", "2020-01-01")
    for version, date in (("2.0", "2023-11-01"), ("3.0", "2025-01-01")):
        index.wheel("fast", version, date, tag="cp312-cp312-manylinux2014_x86_64")
    for version, date in (("6.0", "2020-08-01"), ("7.4", "2023-07-01"), ("9.0", "2025-11-01")):
        index.wheel("pytest", version, date)
    newer = resolver("2021-01-01", version="3.12.0", platform="linux-x86_64", libc="glibc-2.36")
    assert releases(newer.resolve(["fast", "lib", "pytest"])) == ["fast-2.0", "lib-1.0", "pytest-7.4"]
    assert releases(newer.resolve(["pytest==6.0"])) == ["pytest-6.0"]


@pytest.fixture
def old_and_new_tools(index):
    for version, date in (("1.0", "2012-01-01"), ("6.1", "2020-10-01"), ("9.0", "2025-01-01")):
        index.wheel("pytest", version, date, requires=["pluggy", "attrs"])
        index.wheel("pytest-bundle", version, date, requires=["pytest-part"])
        for name in ("pluggy", "attrs", "pytest-part", "wheel", "app"):
            index.wheel(name, version, date)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (["pytest", "app"], ["app-1.0", "attrs-6.1", "pluggy-6.1", "pytest-6.1"]),
        (["pytest", "attrs"], ["attrs-1.0", "pluggy-6.1", "pytest-6.1"]),
        (
            ["pytest", "pytest-bundle"],
            ["attrs-6.1", "pluggy-6.1", "pytest-6.1", "pytest_bundle-6.1", "pytest_part-6.1"],
        ),
        (["pluggy", "attrs"], ["attrs-1.0", "pluggy-1.0"]),
        (["wheel"], ["wheel-6.1"]),
    ],
)
def test_an_old_fix_gets_the_first_tools_that_work(old_and_new_tools, resolver, asked, expected):
    resolved = resolver("2013-01-01", version="3.9.0").resolve(asked)
    assert (releases(resolved), resolved.warnings) == (expected, ())


def test_the_users_own_date_gives_way_to_pytest_with_a_warning(old_and_new_tools, resolver):
    resolved = resolver("2013-01-01", soft=False, version="3.9.0").resolve(["pytest>=6", "app"])
    assert releases(resolved) == ["app-1.0", "attrs-6.1", "pluggy-6.1", "pytest-6.1"]
    assert "pytest 6.1" in resolved.warnings[0]


def test_release_date():
    assert release_date("Lib", "2") == datetime(2022, 1, 1, tzinfo=UTC)
    assert [release_date(*release) for release in [("lib", "3"), ("absent", "1"), ("lib", "no version")]] == [None] * 3
