"""§19.11: the paths that the run kind `unittest` names, and which files are its tests."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.flip2 import changed_file, flip2

LEVEL = 2

_SCRIPT = "site/manage.py"
_RUN = {"run.kind": "unittest", "run.script": _SCRIPT}


def cases() -> Iterator[Case]:
    yield flip2("script-outside-the-tree", "S16", "unsafe-path", predicate=_RUN | {"run.script": "../manage.py"})
    yield flip2("label-root-outside-the-tree", "S16", "unsafe-path", predicate=_RUN | {"run.label_root": "/usr"})

    yield _changed_file("script", _SCRIPT, is_test=True)
    yield _changed_file("script-cannot-be-removed", _SCRIPT, is_test=True, claim={"removed_test_files": [_SCRIPT]})
    yield _changed_file("settings-beside-the-script", "site/local_settings.py", is_test=True)
    removed = {"removed_test_files": ["site/settings.py"]}
    yield _changed_file("settings-removed", "site/settings.py", is_test=False, claim=removed)
    yield _changed_file("settings-in-another-folder", "site/shop/settings.py", is_test=False)
    yield _changed_file("settings-that-are-not-python", "site/settings.ini", is_test=False)
    yield _changed_file("module-beside-the-script", "site/views.py", is_test=False)
    yield _changed_file("helper", "lib/testutil.py", is_test=True)


def _changed_file(name: str, path: str, *, is_test: bool, **changes: Any) -> Case:
    return changed_file(name, "Y6", path, is_test=is_test, predicate=_RUN, **changes)
