"""Which files are tests under the run kinds `maven` and `junit` (spec §27.2).

Both rules read names only, and have to give the same answer to every verifier, for good. Build files count as test
files, whatever the author says: they decide which tests exist and how they start, so a difference in them could make a
test flip with no fix at all.
"""

import re
from collections.abc import Collection, Iterable

from exhibit_format.git import paths
from exhibit_format.rules.test_file_rules import TestFileRule, TestFiles, with_corrections

POM = "pom.xml"
JVM_ENDINGS = (".java", ".kt", ".groovy", ".scala", ".class", ".jar")
C_ENDINGS = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")

_TEST_FOLDER_NAMES = ("test", "tests")
_JAVA_TEST_NAME = re.compile(r"Test.*\.java|.*(Test|Tests|TestCase)\.java")
_BUILD_FILE_NAMES = frozenset(
    {
        *("CMakeLists.txt", "CMakePresets.json", "CMakeUserPresets.json"),
        *("Makefile", "makefile", "GNUmakefile", "Makefile.am", "Makefile.in"),
        *("meson.build", "build.ninja", "build.xml", "build.gradle", "build.gradle.kts", POM),
    }
)
_BUILD_FILE_ENDINGS = (".cmake", ".cmake.in", ".mk")


def _maven_test_files(
    files: Collection[str], modules: Collection[str], config: str | None, added: Iterable[str], removed: Iterable[str]
) -> TestFiles:
    """Return `src/test` and `.mvn` beside each pom, the poms, and the test folder of a module that lies elsewhere."""
    poms = [path for path in files if paths.name(path) == POM]
    usual_folders = {paths.join(paths.parent(pom), "src/test") for pom in poms}
    in_usual_folder = TestFiles(frozenset(usual_folders), frozenset())
    other_folders = [_test_folder_of(module) for module in modules if not in_usual_folder(module)]
    settings_folders = {paths.join(paths.parent(pom), ".mvn") for pom in poms}
    in_settings_folder = TestFiles(frozenset(settings_folders), frozenset())
    build_files = [*poms, *filter(in_settings_folder, files)]
    places = [*usual_folders, *settings_folders, *filter(None, other_folders)]
    return with_corrections(places, [*modules, *build_files], added, removed)


def _command_test_files(
    files: Collection[str], modules: Collection[str], config: str | None, added: Iterable[str], removed: Iterable[str]
) -> TestFiles:
    """Return every folder that is called `test` or `tests`, and the build files."""
    folders = {_test_folder_of(path) for path in files if "test" in path}
    build_files = filter(is_build_file, files)
    return with_corrections(filter(None, folders), [*modules, *build_files], added, removed)


def is_build_file(path: str) -> bool:
    """Return whether a file's name is that of a build file of CMake, make, Meson, Ninja, Ant, Gradle or Maven."""
    return paths.name(path) in _BUILD_FILE_NAMES or path.endswith(_BUILD_FILE_ENDINGS)


def _test_folder_of(path: str) -> str | None:
    """Return the outermost folder above a file that is called `test` or `tests`, if there is one."""
    folders = path.split("/")[:-1]
    for depth, name in enumerate(folders, 1):
        if name in _TEST_FOLDER_NAMES:
            return "/".join(folders[:depth])
    return None


def _maven_outputs(files: Iterable[str]) -> list[str]:
    """Return the files in `target` beside a pom. Classes and reports that were committed there must not be used."""
    all_files = list(files)
    folders = {paths.join(paths.parent(path), "target") for path in all_files if paths.name(path) == POM}
    # A project below `src` is a test's data.
    outside_sources = frozenset(folder for folder in folders if "/src/" not in f"/{folder}")
    return list(filter(TestFiles(outside_sources, frozenset()), all_files))


def _has_java_test_name(path: str) -> bool:
    return bool(_JAVA_TEST_NAME.fullmatch(paths.name(path)))


MAVEN_TEST_FILES = TestFileRule(
    runner="Maven",
    derive=_maven_test_files,
    config_names=(),
    cached_code=_maven_outputs,
    is_named_as_test=_has_java_test_name,
    code_endings=JVM_ENDINGS,
)

COMMAND_TEST_FILES = TestFileRule(
    runner="command",
    derive=_command_test_files,
    config_names=(),
    is_named_as_test=lambda path: "test" in paths.name(path).lower() and not is_build_file(path),
    code_endings=(*C_ENDINGS, *JVM_ENDINGS, ".py", ".sh"),
)
