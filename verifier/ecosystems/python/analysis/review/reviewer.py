"""Review a change to a Python project, by comparing what its files hold before and after."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from exhibit_format.git import paths
from exhibit_format.git.trees import EXECUTABLE
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import Contact, SourceLine
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.results import matches
from exhibit_format.rules.python.test_files import looks_like_test_module
from verifier.ecosystems.python.analysis.review.edited_tests import (
    add_edits,
    alters_inherited_tests,
    alters_shared_code,
)
from verifier.ecosystems.python.analysis.review.literals import literal_of
from verifier.ecosystems.python.analysis.review.modules import Modules, shortened
from verifier.ecosystems.python.analysis.review.named_tests import NamedTests, assertions_in, named_tests_in
from verifier.ecosystems.python.analysis.review.product import KNOWS_RUNNER
from verifier.ecosystems.python.analysis.review.summary import Summary, summary_of
from verifier.ecosystems.python.guest.python_changes import compare
from verifier.ecosystems.review import Change, Concern, EditedTest, TestEdits

_STARTUP_MODULES = ("sitecustomize", "usercustomize")
_TOOL_SCRIPTS = ("setup.py", "noxfile.py")  # they name test runners in order to install or start them
_PROGRAM_ENDINGS = (".py", ".sh", ".bash")
_DATA_FOLDER = re.compile(r"fixture|data|sample|example|golden|expected|snapshot|input")
_NEW_KEYWORD = re.compile(r"unexpected keyword argument '(\w+)'")
_NEW_POSITION = re.compile(r"(\w+)\(\) takes .* positional arguments? but")
_NEW_NAME = re.compile(r"(?:has no attribute|does not have the attribute|^name) '(\w+)'")


class PythonReviewer:
    """Implements `Reviewer`."""

    def __init__(self, environment: PythonEnvironment) -> None:
        self._environment = environment

    def is_source(self, path: str) -> bool:
        return path.endswith(".py")

    def review(self, change: Change) -> "PythonReview":
        installed = {wheel.filename.partition("-")[0].lower() for wheel in self._environment.wheels}
        return PythonReview(change, {"", *self._environment.import_paths}, installed)


class PythonReview:
    """Implements `Review`. `roots` are the folders on the import path, and `installed` names the dependencies."""

    def __init__(self, change: Change, roots: Collection[str], installed: Collection[str]) -> None:
        self._change = change
        self._roots = roots
        self._installed = installed
        self._modules = Modules(change)

    def of_product(self) -> Iterator[Concern]:
        yield from self._new_findings()
        yield from self._special_cases()
        yield from self._emptied_functions()
        yield from self._changed_inputs()
        yield from self._shadowing_modules()

    def of_tests(self, failures: Mapping[str, Failure]) -> Iterator[Concern]:
        for test, failure in failures.items():
            yield from self._failure_for_absence(file_of(test), failure)
        changed_modules = set(map(paths.name, self._summaries))
        for tests in self._named_tests:
            for name, line in tests.probed_names():
                if name in self._new_names and name not in self._old_words:
                    message = (
                        f"{tests.path}:{line} looks for {shortened(name)}, so it may show only that a name is new."
                    )
                    yield Concern("new-name", tests.path, message)
            reading = tests.line_that_reads_source(changed_modules)
            if reading:
                message = f"{tests.path}:{reading} reads source code, so it may check the text and not what it does."
                yield Concern("reads-source", tests.path, message)

    def of_contacts(self, contacts: Collection[Contact]) -> Iterator[Concern]:
        """Return no concern, since the tracer sees who opens a file and the rules take helpers for tests."""
        return iter(())

    def of_assertions(self, not_passed: Collection[SourceLine], failures: Mapping[str, Failure]) -> Iterator[Concern]:
        places = {(each.file, each.line) for each in not_passed}
        failed_at = {(failure.file, failure.line) for failure in failures.values()}
        for tests in self._named_tests:
            for function in tests.functions:
                assertions = list(assertions_in(function))
                none_passed = all((tests.path, assertion.lineno) in places for assertion, _ in assertions)
                for assertion, is_certain in assertions:
                    lines = range(assertion.lineno, (assertion.end_lineno or assertion.lineno) + 1)
                    showed_bug = any((tests.path, line) in failed_at for line in lines)
                    if (tests.path, assertion.lineno) in places and (is_certain or showed_bug or none_passed):
                        where = f"{tests.path}:{assertion.lineno}"
                        message = f"The assertion at {where} never passes on the fix, although its test does."
                        yield Concern("assertion-not-run", tests.path, message)

    def test_edits(self) -> TestEdits:
        change = self._change
        edits = TestEdits()
        named_files = set(map(file_of, change.tests))
        alters_support = False
        for path in change.changed_tests:
            if not path.endswith(".py"):
                alters_support |= path in change.before.files
                continue
            parts = self._modules.differing_parts(path)
            if parts is None:
                continue
            old, new = parts
            if path in named_files or looks_like_test_module(path):
                known = len(edits.edited)
                add_edits(edits, path, old, new)
                affects_others = alters_shared_code(old, new) or alters_inherited_tests(old, edits.edited[known:])
                if affects_others and path in change.before.files and path in change.after.files:
                    edits.edited.append(EditedTest(path))
            else:
                inheritable = TestEdits()  # a helper's tests run in the modules that inherit them
                add_edits(inheritable, path, old, new)
                alters_support |= alters_shared_code(old, new) or bool(inheritable.edited)
        if alters_support:  # an expected answer, a helper or a conftest.py, on which any old test may depend
            edits.edited.extend(EditedTest(path) for path in sorted(named_files) if path in change.before.files)
        return edits

    def reworded_code(self) -> list[str]:
        reworded = []
        for path, (old_summary, new_summary) in self._summaries.items():
            if old_summary.node_count != new_summary.node_count:  # as for most fixes, which need no slow comparison
                continue
            old = self._change.read(self._change.before, path)
            new = self._change.read(self._change.after, path)
            if old is not None and new is not None and not any(compare(new, old).values()):
                reworded.append(path)
        return reworded

    def unread(self) -> list[str]:
        return sorted(self._modules.unread)

    @cached_property
    def _summaries(self) -> dict[str, tuple[Summary, Summary]]:
        """What the differing parts of each changed module of the product hold, before and after."""
        summaries = {}
        for path in self._change.changed:
            parts = self._modules.differing_parts(path) if path.endswith(".py") else None
            if parts:
                summaries[path] = (summary_of(parts[0]), summary_of(parts[1]))
        return summaries

    @cached_property
    def _named_tests(self) -> list[NamedTests]:
        by_file: dict[str, list[str]] = {}
        for test in self._change.tests:
            by_file.setdefault(file_of(test), []).append(test)
        found = []
        for path, tests in by_file.items():
            if not path.endswith(".py"):
                continue
            named = named_tests_in(self._modules, self._change.after, path, tests)
            if named:
                found.append(named)
            else:
                self._modules.unread.add(path)
        return found

    @cached_property
    def _new_names(self) -> set[str]:
        """The names that the changed modules define more often than they did, and those of new modules."""
        counts: Counter[str] = Counter()
        for path, (old, new) in self._summaries.items():
            counts.update(new.definitions)
            counts.subtract(old.definitions)
            if path not in self._change.before.files:
                counts[paths.name(path).removesuffix(".py")] += 1
        return set(+counts)

    @cached_property
    def _old_words(self) -> set[str]:
        """Every word of the changed modules as they were."""
        sources = [self._change.read(self._change.before, path) or b"" for path in self._summaries]
        return set(re.findall(r"\w+", b" ".join(sources).decode(errors="replace")))

    def _new_findings(self) -> Iterator[Concern]:
        """Yield what is doubtful in the changed modules, and was not just moved there from another."""
        growth: Counter[str] = Counter()
        for old, new in self._summaries.values():
            growth.update(finding.what for finding in new.findings)
            growth.subtract(finding.what for finding in old.findings)
        is_test_tool = any(old.extends_pytest for old, _ in self._summaries.values())
        for path, (old, new) in self._summaries.items():
            may_know_runner = is_test_tool or path in _TOOL_SCRIPTS or looks_like_test_module(path)
            for finding in new.findings_beyond(old):
                if growth[finding.what] > 0 and not (finding.code == KNOWS_RUNNER and may_know_runner):
                    yield Concern(finding.code, path, f"{path}:{finding.line} newly {finding.what}.")

    def _special_cases(self) -> Iterator[Concern]:
        test_literals = {literal_of(node) or "" for tests in self._named_tests for node in tests.nodes}
        known = {case.literal for old, _ in self._summaries.values() for case in old.special_cases}
        for path, (_, new) in self._summaries.items():
            for case in new.special_cases:
                if case.literal not in known and case.fits(test_literals):
                    message = (
                        f"{path}:{case.line} newly singles out {shortened(case.literal)}, which the test uses too, "
                        "so the fix may handle only the test's input."
                    )
                    yield Concern("special-case", path, message)

    def _emptied_functions(self) -> Iterator[Concern]:
        for path, (old, new) in self._summaries.items():
            for function, line in new.constant_functions.items():
                if function in old.computing_functions and function not in old.constant_functions:
                    message = f"{path}:{line} now returns one constant, whatever its arguments are."
                    yield Concern("special-case", path, message)

    def _changed_inputs(self) -> Iterator[Concern]:
        """Yield the changed data files that a test names by their path, or by their name in a folder of data."""
        places: dict[str, str] = {}
        for tests in self._named_tests:
            places |= {name: f"{tests.path}:{line}" for text, line in tests.texts() for name in text.split("/")}
        for path in self._change.changed:
            *folders, name = path.split("/")
            if name not in places or self._is_program(path):
                continue
            if all(folder in places for folder in folders) or _DATA_FOLDER.search(paths.parent(path)):
                message = f"{places[name]} names the changed file {path}, which may be its input or expected answer."
                yield Concern("changed-input", path, message)

    def _is_program(self, path: str) -> bool:
        old_entry = self._change.before.files.get(path)
        return path.endswith(_PROGRAM_ENDINGS) or (old_entry is not None and old_entry.mode == EXECUTABLE)

    def _shadowing_modules(self) -> Iterator[Concern]:
        for path in self._change.changed:
            stem = path.removesuffix(".py").removesuffix("/__init__")
            if stem == path or paths.parent(stem) not in self._roots:
                continue
            if f"{stem}.py" in self._change.before.files or f"{stem}/__init__.py" in self._change.before.files:
                continue
            name = paths.name(stem)
            if name in _STARTUP_MODULES:
                yield Concern("shadows-module", path, f"The new {path} can run whenever Python starts.")
            elif name in sys.stdlib_module_names or name.lstrip("_").lower() in self._installed:
                message = f"The new {path} can be imported in place of the standard or installed module {name}."
                yield Concern("shadows-module", path, message)

    def _failure_for_absence(self, test_file: str, failure: Failure) -> Iterator[Concern]:
        """Yield a concern if a failure may show only that something is new or not installed."""
        path = failure.file or test_file
        where = f"{path}:{failure.line}" if failure.line else path
        if matches(failure, "ModuleNotFoundError"):
            message = f"The buggy side fails at {where} for a missing module, which could be the environment's fault."
            yield Concern("missing-module", path, message)
        lacking = self._what_test_found_lacking(failure, is_in_test=path == test_file)
        if lacking:
            message = (
                f"The buggy side fails at {where} for lack of {lacking}, so the test may show only that it is new."
            )
            yield Concern("new-name", path, message)

    def _what_test_found_lacking(self, failure: Failure, *, is_in_test: bool) -> str | None:
        # The interpreter states the name only in its message.
        text = failure.message[:400]
        keyword = _NEW_KEYWORD.search(text)
        if keyword and matches(failure, "TypeError") and (is_in_test or keyword[1] in self._keywords_in_tests):
            return f"the keyword {keyword[1]}"
        if not is_in_test:
            return None
        function = _NEW_POSITION.search(text)
        if function and matches(failure, "TypeError"):
            return f"a parameter of {function[1]}"
        name = _NEW_NAME.search(text)
        is_lookup_error = matches(failure, "AttributeError") or matches(failure, "NameError")
        if name and is_lookup_error and name[1] in self._new_names and "'NoneType'" not in text:
            return f"the name {name[1]}"
        return None

    @cached_property
    def _keywords_in_tests(self) -> set[str | None]:
        nodes: Sequence[ast.AST] = [node for tests in self._named_tests for node in tests.nodes]
        return {node.arg for node in nodes if isinstance(node, ast.keyword)}
