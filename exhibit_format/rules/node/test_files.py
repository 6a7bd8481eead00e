"""Which files are tests under node:test, vitest, jest and mocha (spec §24.2). The rule reads names, and is frozen."""

import re
from collections.abc import Collection, Iterable

from exhibit_format.git import paths
from exhibit_format.rules.test_file_rules import TestFileRule, TestFiles, with_corrections

SOURCE_ENDINGS = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
TEST_FOLDERS = ("test", "tests", "spec", "specs", "__test__", "__tests__")
SUPPORT_FOLDERS = ("__snapshots__", "__mocks__", "__fixtures__", "fixtures", "testdata", "test-utils", "test-helpers")

_MODULE_NAME = re.compile(r"(tests?|spec|test-.*|.*[-_]test|.*[._]spec|.*\.tests?)\.([cm]?[jt]s|[jt]sx)", re.DOTALL)
_SUPPORT_NAME = re.compile(
    r".*\.(test|spec|snap|snapshot)(\..*)?"
    r"|(jest|vitest|mocha)[-.](.*[-.])?(config|setup|workspace|projects|preset)\..*"
    r"|(setupTests|setup-tests|testSetup|testUtils|testHelpers)\..*|\.mocharc\..*|mocha\.opts",
    re.DOTALL,
)


def is_named_as_test(path: str) -> bool:
    """Return whether a file's own name is one that test modules have, such as `cart.test.ts`."""
    return bool(_MODULE_NAME.fullmatch(paths.name(path)))


def _place_of_test(path: str) -> str | None:
    """Return the outermost folder of tests above a path, or the path itself if its name says enough, or else None."""
    *folders, name = path.split("/")
    for depth, folder in enumerate(folders, 1):
        if folder in TEST_FOLDERS or folder in SUPPORT_FOLDERS:
            return "/".join(folders[:depth])
    return path if _MODULE_NAME.fullmatch(name) or _SUPPORT_NAME.fullmatch(name) else None


def _derive(
    files: Collection[str],
    modules: Collection[str],
    config: str | None = None,
    added: Iterable[str] = (),
    removed: Iterable[str] = (),
) -> TestFiles:
    return with_corrections(set(filter(None, map(_place_of_test, files))), modules, added, removed)


def node_test_files(runner: str, config: str | None = None) -> TestFileRule:
    """Return the rule for a run with this configuration file, which these runners allow to have any name."""
    return TestFileRule(
        runner=runner,
        derive=_derive,
        config_names=(paths.name(config),) if config else (),
        is_named_as_test=is_named_as_test,
        code_endings=SOURCE_ENDINGS,
    )
