"""Find the tests that names from the log of pytest, of unittest or of a project's own runner stand for."""

import re
from collections.abc import Iterator, Sequence

from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import TestId, file_of, is_whole_file, without_parameters
from exhibit_format.rules.python.test_files import looks_like_test_module
from verifier.ecosystems.python.runners.unittest_names import UnittestNames


class LoggedNames:
    """Looks names up in a tree. A name that does not say where its test is, is looked for in `changed` first."""

    def __init__(self, tree: Tree, changed: Sequence[str]) -> None:
        self._tree = tree
        self._changed = [path for path in changed if path.endswith(".py") and tree.is_file(path)]
        self._unittest_names = UnittestNames(tree, self._changed)

    def tests_for(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return the ids that each name stands for."""
        logged = {name: self._unittest_names.with_logged_name(name) for name in names}
        # A docstring does not say where its test is, but the log's other names tell which modules ran.
        modules_that_ran = [file_of(test) for test in logged.values() if test]
        likely_modules = list(dict.fromkeys([*self._changed, *modules_that_ran]))
        return {name: [test] if test else self._matches(name, likely_modules) for name, test in logged.items()}

    def _matches(self, name: str, likely_modules: Sequence[str]) -> list[str]:
        """Return the ids for pytest's name (perhaps cut off at a space), a function's, or a docstring's first line."""
        as_id = name if name.endswith("]") else without_parameters(name)
        if file_of(name) in self._tree.files:
            return [as_id]
        found = list(self._functions_named(name)) or self._with_summary(name, likely_modules)
        if not found and (not is_whole_file(name) or name.endswith(".py") or self._is_folder(name)):
            return [as_id]
        return found

    def _functions_named(self, name: str) -> Iterator[str]:
        if not name.isidentifier():
            return
        definition = re.compile(rb"^(?:async )?def %s\(" % name.encode(), re.MULTILINE)
        for path in self._changed:
            if definition.search(self._tree.read(path)):
                yield str(TestId(path, name))

    def _with_summary(self, summary: str, likely_modules: Sequence[str]) -> list[str]:
        """Return the tests whose docstring starts with this line, which unittest logs in place of their name."""
        if not summary:
            return []
        found = self._unittest_names.with_summary(summary, likely_modules)
        if found:
            return found
        wanted = summary.encode(errors="replace")
        modules = [path for path in self._tree.files if looks_like_test_module(path) and self._tree.is_file(path)]
        return self._unittest_names.with_summary(summary, [path for path in modules if wanted in self._tree.read(path)])

    def _is_folder(self, name: str) -> bool:
        prefix = name.rstrip("/") + "/"
        return any(path.startswith(prefix) for path in self._tree.files)
