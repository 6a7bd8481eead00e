"""The rules that a verifier holds a stranger's build tree to."""

import pytest

from exhibit_format.errors import Rejected
from exhibit_format.git.trees import FILE, GITLINK, SYMLINK, Entry
from exhibit_format.model.environment import PythonEnvironment, Runtime, Wheel
from exhibit_format.rules.python.build_trees import check_build_tree, describe_differences, offending_paths

RUNTIME = Runtime(pack="0" * 64, tree="0" * 64, python="bin/python", version="3.11.2", platform="linux-x86_64")
WHEELS = (Wheel(filename="pytest_mock-3.0-py3-none-any.whl", sha256="0" * 64),)
TAKEN = {"json", "pytest", "shared", "pkg"}  # a wheel may have the project's own name


def files(*names, mode=FILE, content="a"):
    return {name: Entry(mode, content * 64) for name in names}


TRACKED = {
    **files("src/pkg/__init__.py", "src/pkg/core.py", "src/pkg/fast.c", "src/pkg/data/x.txt", "src/single.py"),
    **files("src/shared/ours/__init__.py", "src/space/part.py", "lib/__init__.py", "lib/inner.py", "native/x.c"),
    **files("tests/test_core.py", "checks/check_it.py", "checks/helper.py", "tools/run.py", "README"),
    **files("plugins/extra/__init__.py"),
    **files("link", mode=SYMLINK),
    **files("absent", mode=GITLINK),
}


def is_test_file(path):
    return path.startswith("tests/") or path == "checks/check_it.py"


def check(build, import_paths=("early", "src"), package_folders=None):
    environment = PythonEnvironment(
        runtime=RUNTIME, wheels=WHEELS, import_paths=import_paths, package_folders=package_folders or {"named": "lib"}
    )
    check_build_tree(build, TRACKED, environment, is_test_file, taken_names=TAKEN)


def test_ordinary_products_are_allowed():
    check(
        files(
            "src/pkg-1.0.dist-info/METADATA",
            "src/pkg-1.0.dist-info/entry_points.txt",
            "src/pkg/_version.py",
            "src/pkg/json.py",
            "src/pkg/fast.cpython-311-x86_64-linux-gnu.so",
            "src/pkg/data/__init__.py",
            "src/pkg/generated/json/schema.py",
            "src/pkg.libs/libz-1a2b.so.1",
            "src/shared/ours/_version.py",
            "src/space/_version.py",
            "src/_speedups.abi3.so",
            "native.abi3.so",
            "lib/_version.py",
        )
    )


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("src/pkg/core.py", "replaces a tracked file"),
        ("src/pkg", "replaces a folder"),
        ("README/x", "lies below"),
        ("link/x", "lies below"),
        ("absent/x", "lies below"),
        ("src/pkg/other.pyc", "bytecode"),
        ("src/pkg/__pycache__/anything", "bytecode"),
        ("src/start.pth", "when Python starts"),
        ("src/sitecustomize.py", "when Python starts"),
        ("src/sitecustomize.abi3.so", "when Python starts"),
        ("src/usercustomize/__init__.py", "when Python starts"),
        ("conftest.py", "configure pytest"),
        ("checks/pytest.ini", "configure pytest"),
        ("pyproject.toml", "configure pytest"),
        ("tests/expected.txt", "is a test file"),
        ("src/pytest_mock-9.dist-info/METADATA", "metadata of a wheel"),
        ("src/Pytest_Mock.egg-info/PKG-INFO", "metadata of a wheel"),
        ("early/pkg/__init__.py", "tracked module 'pkg'"),
        ("early/single.py", "tracked module 'single'"),
        ("early/space/part.py", "tracked module 'space.part'"),
        ("early/space.py", "tracked module 'space'"),
        ("early/named.py", "tracked module 'named'"),
        ("early/helper.py", "tracked module 'helper'"),
        ("early/extra/__init__.py", "tracked module 'extra'"),
        ("early/link.py", "tracked module 'link'"),
        ("pkg.py", "tracked module 'pkg'"),
        ("checks/pkg.py", "tracked module 'pkg'"),
        ("tools/single.py", "tracked module 'single'"),
        ("src/pkg/core.cpython-311-x86_64-linux-gnu.so", "tracked module 'pkg.core'"),
        ("src/pkg/core/__init__.py", "tracked module 'pkg.core'"),
        ("src/pkg/__init__.so", "tracked module 'pkg'"),
        ("src/space/__init__.py", "tracked module 'space'"),
        ("lib/inner.so", "tracked module 'named.inner'"),
        ("src/__init__.py", "make a package"),
        ("checks/__init__.py", "make a package"),
        ("src/json.py", "standard or wheel module 'json'"),
        ("early/pytest/__init__.py", "standard or wheel module 'pytest'"),
        ("tools/json.py", "standard or wheel module 'json'"),
        ("src/shared/theirs/__init__.py", "standard or wheel module 'shared'"),
    ],
)
def test_a_product_that_could_change_what_runs_is_refused(path, why):
    with pytest.raises(Rejected, match=why) as refusal:
        check(files(path))
    assert refusal.value.reason == "bad-build-tree"
    assert repr(path) in refusal.value.message


@pytest.mark.parametrize("mode", [SYMLINK, GITLINK])
def test_only_regular_files_are_allowed(mode):
    with pytest.raises(Rejected, match="not a regular file"):
        check(files("src/new", mode=mode))


@pytest.mark.parametrize("folder", ["/etc", "..", "src/../..", "src/", "./src", "link", "link/below", "README"])
def test_import_paths_are_plain_folders(folder):
    with pytest.raises(Rejected, match="import path"):
        check({}, import_paths=(folder,))
    with pytest.raises(Rejected, match="import path"):
        check({}, package_folders={"named": folder})


def test_a_renamed_folder_cannot_bring_in_a_copy():
    with pytest.raises(Rejected, match="tracked module 'pkg'"):
        check(files("copy/__init__.py"), package_folders={"pkg": "copy"})


def test_a_renamed_folder_cannot_stand_in_for_a_standard_module():
    with pytest.raises(Rejected, match="standard or wheel module 'json'"):
        check(files("copy/decoder.py"), package_folders={"json": "copy"})


def test_every_offender_is_listed_and_the_rest_pass():
    build = files("src/a.pth", "src/single.so", "src/pkg/_version.py", "src/x", "src/x/y")
    offenders = offending_paths(build, TRACKED, ["src"], {}, is_test_file)
    assert set(offenders) == {"src/a.pth", "src/single.so", "src/x"}
    check({path: entry for path, entry in build.items() if path not in offenders})


def test_differences_leave_out_what_two_releases_always_differ_in():
    same = files("pkg/_version.py")
    buggy = files("pkg-1.dist-info/METADATA", "pkg-1.dist-info/entry_points.txt")
    fixed = files("pkg-2.dist-info/METADATA", content="b") | files("pkg-2.dist-info/entry_points.txt")
    assert describe_differences(same | buggy, same | fixed) == []


def test_differences_name_code_data_and_entry_points():
    buggy = files("pkg/fast.so", "pkg/table.json", "pkg/only.py", "pkg-1.dist-info/entry_points.txt")
    fixed = files("pkg/fast.so", "pkg/table.json", content="b")
    assert describe_differences(buggy, fixed) == describe_differences(fixed, buggy) == sorted(buggy)


def test_a_second_metadata_folder_does_not_hide_behind_the_first():
    fixed = files("pkg-1.dist-info/entry_points.txt")
    buggy = fixed | files("pkg-2.dist-info/entry_points.txt", content="b")
    assert describe_differences(buggy, fixed) == ["pkg-2.dist-info/entry_points.txt"]


def test_a_package_in_a_namespace_is_guarded_like_any_other():
    dotted = {"ns.named": "lib"}
    check(files("lib/new.py"), package_folders=dotted)
    with pytest.raises(Rejected, match="tracked module 'ns'"):
        check(files("ns/__init__.py"), package_folders=dotted)
    with pytest.raises(Rejected, match="inside another"):
        check({}, package_folders={"ns": "src", **dotted})
