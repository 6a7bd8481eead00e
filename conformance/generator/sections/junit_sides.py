"""§27.1 and §27.2: the paths and test files of `maven` and `junit`. A wrong side is a `record-mismatch`."""

from collections.abc import Iterator, Sequence
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.junit import command_case, maven_case
from conformance.generator.records import MODULE

LEVEL = 2


def cases() -> Iterator[Case]:
    yield maven_case("module-outside", "JU2", "unsafe-path", run={"modules": ["../core"]})
    yield command_case("report-outside", "JU2", "unsafe-path", run={"reports": ["/tmp/*.xml"]})
    yield command_case("file-outside", "JU2", "unsafe-path", run={"file": "../a.c"})

    tests = ["pom.xml", "src/test/a", ".mvn/a", "core/pom.xml", "core/src/test/java/A.java", "tests/data"]
    product = ["src/main/test/A.java", "other/src/test/a", "other/.mvn/a", "test/a", "ATest.java", "Makefile"]
    yield maven_case("maven", "JU3", "ok", **_differing(tests, product))

    build_files = [
        "CMakeLists.txt",
        "a/b.cmake",
        "b.cmake.in",
        "rules.mk",
        "CMakePresets.json",
        "CMakeUserPresets.json",
    ]
    build_files += ["a/Makefile", "b/makefile", "GNUmakefile", "Makefile.am", "Makefile.in", "meson.build"]
    build_files += ["build.ninja", "build.xml", "build.gradle", "build.gradle.kts", "pom.xml"]
    product = ["testing/a.c", "b/test", "test_a.c", "configure", "cmake/a.h"]
    yield command_case("command", "JU4", "ok", **_differing(["test/a.c", "a/tests/b/c", *build_files], product))

    claim = {"added_test_files": ["checks"], "removed_test_files": ["test", "CMakeLists.txt", MODULE]}
    tests = ["checks/a.c", "CMakeLists.txt", "test/CMakeLists.txt"]
    yield command_case("corrections", "JU5", "ok", claim=claim, **_differing(tests, ["test/a.c"]))
    claim = {"removed_test_files": ["pom.xml", ".mvn", "src/test/lib"]}
    yield maven_case("poms-stay", "JU5", "ok", claim=claim, **_differing(["pom.xml", ".mvn/a"], ["src/test/lib/a"]))

    kept = dict.fromkeys(["pom.xml", "other/target/a", "src/it/pom.xml", "src/it/target/a"], b"same")
    committed = {**kept, "target/classes/A.class": b"stale"}
    sides = {"buggy": {**FIXED, **BUGGY, **kept}, "fixed": {**FIXED, **kept}}
    yield maven_case("target", "JU6", "ok", buggy={**BUGGY, **committed}, fixed={**FIXED, **committed}, sides=sides)
    # Only the buggy state has the second pom, so no side has it.
    buggy = {**BUGGY, **kept, "target": b"no folder", "other/pom.xml": b"old"}
    yield maven_case("target-beside-the-sides-poms", "JU6", "ok", buggy=buggy, fixed=sides["fixed"], sides=sides)


def _differing(tests: Sequence[str], product: Sequence[str]) -> dict[str, Any]:
    """Return states in which every path differs, so that the buggy side's id shows which are tests."""
    paths = [*tests, *product]
    return {
        "buggy": {**BUGGY, **dict.fromkeys(paths, b"old")},
        "fixed": {**FIXED, **dict.fromkeys(paths, b"new")},
        "test_places": [MODULE, *tests],
    }
