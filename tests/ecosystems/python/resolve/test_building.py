from pathlib import Path

import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.environment import Project
from tests.helpers.index import make_sdist, releases, source_files

BROKEN = "raise RuntimeError('it does not build')"


def source(**options):
    objects = ObjectStore()
    files = source_files("project", **options)
    entries = {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()}
    return Tree(objects, entries), Project(path="")


def test_an_sdist_is_built_in_the_sandbox_with_its_own_requirements(index, resolver, tmp_path):
    marker = tmp_path / "ran-on-the-host"
    script = f"import tool\nif os.path.isdir({str(tmp_path)!r}): open({str(marker)!r}, 'w').close()"
    index.sdist("old", "1.0", requires=["lib"], build_requires=["tool"], script=script)
    index.sdist("old", "2.0", script=BROKEN)
    index.sdist("old", "1.5", "2022-01-01", script=BROKEN)
    index.sdist("tool")
    index.wheel("lib")
    assert releases(resolver("2021-01-01").resolve(["old<2"])) == ["lib-1.0", "old-1.0*"]
    assert not marker.exists()


@pytest.mark.parametrize(("wheel_date", "expected"), [("2019-10-01", "lib-1.0"), ("2012-01-01", "lib-2.0*")])
def test_a_wheel_is_preferred_unless_it_is_ancient(index, resolver, wheel_date, expected):
    index.wheel("lib", "1.0", wheel_date)
    index.sdist("lib", "2.0", "2020-01-01")
    assert releases(resolver("2021-01-01").resolve(["lib"])) == [expected]


def test_an_ancient_wheel_is_used_with_a_warning_when_the_build_fails(index, resolver):
    index.wheel("lib", "1.0", "2012-01-01")
    index.sdist("lib", "2.0", script=BROKEN)
    resolved = resolver("2021-01-01").resolve(["lib"])
    assert releases(resolved) == ["lib-1.0"]
    assert "lib 2.0 has no wheel and could not be built" in resolved.warnings[0]


def test_a_dependency_without_wheels_does_not_push_its_dependant_back(index, resolver):
    index.wheel("app", "1.0", "2012-01-01")
    index.wheel("app", "2.0", requires=["lib"])
    index.sdist("lib", "2.0")
    assert releases(resolver("2021-01-01").resolve(["app"])) == ["app-2.0", "lib-2.0*"]


def test_a_failed_build_names_the_package(index, resolver):
    index.sdist("lib", "2.0", script=BROKEN)
    index.wheel("other")
    one_resolver = resolver()
    with pytest.raises(CannotRun, match=r"build-failed.*it does not build") as caught:
        one_resolver.resolve(["lib"])
    assert caught.value.details["packages"] == ["lib"]
    assert caught.value.details["log"] in caught.value.hint

    # A wider environment does not build it again, which would write the log anew.
    log = Path(caught.value.details["log"])
    log.unlink()
    with pytest.raises(CannotRun, match=r"build-failed.*it does not build") as again:
        one_resolver.resolve(["lib", "other"])
    assert again.value.details["log"] == str(log)
    assert not log.exists()


def test_a_failed_build_names_what_asked_for_it(index, resolver):
    index.wheel("app", requires=["middle"])
    index.wheel("middle", requires=["lib"])
    index.wheel("fine")
    index.sdist("lib", "2.0", script=BROKEN)
    with pytest.raises(CannotRun, match="build-failed") as caught:
        resolver().resolve(["app", "fine"])
    assert set(caught.value.details["packages"]) == {"app", "middle", "lib"}


def test_a_package_that_needs_itself_to_build(index, resolver):
    index.sdist("loop", build_requires=["loop"])
    with pytest.raises(CannotRun, match="needs loop itself"):
        resolver().resolve(["loop"])


def test_a_source_archive_named_by_path(index, resolver, tmp_path):
    assert releases(resolver().resolve([f"lib @ {make_sdist(tmp_path, 'lib', '2.0').as_uri()}"])) == ["lib-2.0*"]


def test_one_set_of_build_wheels_serves_all_sources_and_the_last_wins(index, resolver):
    for name, version in [("tool", "1.0"), ("tool", "2.0"), ("early", "1.0"), ("asked", "1.0"), ("more", "1.0")]:
        index.wheel(name, version)
    sources = [source(build_requires=["tool>=2", "early"]), source(build_requires=["tool<2"], dynamic=["asked"])]
    system, resolved = resolver("2021-01-01").build_system(sources, extra=["more"])
    assert releases(resolved) == ["asked-1.0", "early-1.0", "more-1.0", "tool-1.0"]
    assert system.toolchain
