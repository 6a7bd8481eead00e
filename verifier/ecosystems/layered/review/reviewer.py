"""Review a change by comparing what its files hold before and after."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import Contact, SourceLine
from exhibit_format.model.test_ids import file_of, selects
from verifier.ecosystems.layered.changes import compare
from verifier.ecosystems.layered.review.edited_tests import alters_inline_shared_code, alters_shared_code, edits_between
from verifier.ecosystems.layered.review.literals import literals_in, special_cases_in
from verifier.ecosystems.layered.review.reached_files import changed_helpers, changed_inputs
from verifier.ecosystems.layered.review.signs import Signs
from verifier.ecosystems.layered.review.sources import Source
from verifier.ecosystems.layered.syntax import Syntax, syntax_for
from verifier.ecosystems.layered.text_reading import line_that_reads
from verifier.ecosystems.review import Change, Concern, EditedTest, TestEdits
from verifier.sandbox.base import Places
from verifier.support.wording import some_of

_EXF_FILES = re.escape(f"{Places().tools}/".encode())
_MAX_QUOTED_CHARACTERS = 60
_WORD = re.compile(rb"[\w$]+")


class SyntaxReviewer:
    """Implements `Reviewer` for the languages of one ecosystem."""

    def __init__(self, syntaxes: Sequence[Syntax], signs: Signs) -> None:
        self._syntaxes = syntaxes
        self._signs = signs

    def is_source(self, path: str) -> bool:
        return syntax_for(path, self._syntaxes) is not None or paths.name(path) in self._signs.pins

    def review(self, change: Change) -> "SyntaxReview":
        return SyntaxReview(change, self._syntaxes, self._signs)


class SyntaxReview:
    """Implements `Review`."""

    def __init__(self, change: Change, syntaxes: Sequence[Syntax], signs: Signs) -> None:
        self._change = change
        self._syntaxes = syntaxes
        self._signs = signs
        self._unread: set[str] = set()

    def of_product(self) -> Iterator[Concern]:
        signs = self._signs
        yield from self._new_matches("knows-runner", signs.knows_runner, "so it may act differently under test")
        forging = rb"""%b|(?<=["'`])%b""" % (signs.forges_results, _EXF_FILES)
        yield from self._new_matches("knows-runner", forging, "so it may write to the report of the tests")
        yield from self._new_matches("exits-early", signs.exits, "which can end a test as if it had passed")
        yield from self._special_cases()
        yield from self._changed_dependencies()

    def of_tests(self, failures: Mapping[str, Failure]) -> Iterator[Concern]:
        for test_file in self._named_files:
            line = line_that_reads(test_file.code, [new.path for _, new in self._product])
            if line:
                message = f"{test_file.path}:{line} reads source code, so it may check the text and not what it does."
                yield Concern("reads-source", test_file.path, message)
            focus = re.search(self._signs.focus, test_file.code) if self._signs.focus else None
            if focus:
                place = f"{test_file.path}:{test_file.line_at(focus.start())}"
                message = f"{place} keeps the other tests of its file from running, so the fix may break them."
                yield Concern("neighbours-not-run", test_file.path, message)
            yield from self._new_names(test_file, failures.values())

    def of_contacts(self, contacts: Collection[Contact]) -> Iterator[Concern]:
        yield from changed_helpers(contacts)
        test_code = [self._test_code_with_comments(source) for source in self._named_files]
        yield from changed_inputs(contacts, test_code, self._change.after, self._has_syntax)

    def of_assertions(self, not_passed: Collection[SourceLine], failures: Mapping[str, Failure]) -> Iterator[Concern]:
        """Return no concern, since marks do not follow assertions."""
        return iter(())

    def test_edits(self) -> TestEdits:
        change = self._change
        edits = TestEdits()
        alters_support = False
        for path in change.changed_tests:
            versions = self._versions(path)
            if versions is None:
                alters_support |= path in change.before.files
                continue
            old, new = versions
            in_file = edits_between(old, new)
            edits.edited.extend(in_file.edited)
            edits.written.update(in_file.written)
            edits.marked.update(in_file.marked)
            if not old.content or not alters_shared_code(old, new):
                continue
            if not old.tests:
                alters_support = True
            elif new.content:
                edits.edited.append(EditedTest(path))
        if alters_support:  # an expected answer or a helper, on which any old test may depend
            named_files = sorted(set(map(file_of, change.tests)))
            edits.edited.extend(EditedTest(path) for path in named_files if path in change.before.files)
        for old, new in self._with_inline_tests:
            in_file = edits_between(old, new)
            edits.edited.extend(in_file.edited)
            edits.written.update(in_file.written)
            edits.marked.update(in_file.marked)
            if old.tests and new.content and alters_inline_shared_code(old, new):
                edits.edited.append(EditedTest(new.path))
        return edits

    def reworded_code(self) -> list[str]:
        return [new.path for old, new in self._product if not compare(new.content, old.content, new.syntax).differs]

    def unread(self) -> list[str]:
        return sorted(self._unread)

    @cached_property
    def _product(self) -> list[tuple[Source, Source]]:
        """The changed source files of the product, before and after."""
        return [versions for versions in map(self._versions, self._change.changed) if versions]

    @property
    def _with_inline_tests(self) -> list[tuple[Source, Source]]:
        files = [*self._product, *filter(None, map(self._versions, self._change.changed_inline_tests))]
        return [(old, new) for old, new in files if old.outline.test_code or new.outline.test_code]

    @cached_property
    def _named_files(self) -> list[Source]:
        sources = [self._source(self._change.after, path) for path in dict.fromkeys(map(file_of, self._change.tests))]
        return [source for source in sources if source]

    def _has_syntax(self, path: str) -> bool:
        return syntax_for(path, self._syntaxes) is not None

    def _test_code_with_comments(self, source: Source) -> bytes:
        """Return what is test code in a named test's file. A comment can be a directive that embeds a file."""
        inline = [source.content[node.start_byte : node.end_byte] for node in source.outline.test_code]
        return b"\n".join(inline) if source.path in self._change.changed else source.content

    def _versions(self, path: str) -> tuple[Source, Source] | None:
        old = self._source(self._change.before, path)
        new = self._source(self._change.after, path)
        return (old, new) if old and new else None

    def _source(self, tree: Tree, path: str) -> Source | None:
        """Return a source file of a tree, or None if the file is of another kind or past the limits."""
        syntax = syntax_for(path, self._syntaxes)
        if syntax is None:
            return None
        content = self._change.read(tree, path) if tree.is_file(path) else b""
        if content is None:
            self._unread.add(path)
            return None
        return Source(path, content, syntax, self._signs)

    def _new_matches(self, code: str, pattern: bytes, consequence: str) -> Iterator[Concern]:
        """Yield a concern for each file that has more of something than it had, unless that only moved there."""
        growth: Counter[bytes] = Counter()
        candidates = []
        for old, new in self._product:
            had = Counter(match[0] for match in re.finditer(pattern, old.product_code))
            matches = list(re.finditer(pattern, new.product_code))
            has = Counter(match[0] for match in matches)
            growth.update(has)
            growth.subtract(had)
            old_lines = set(old.product_code.split(b"\n"))
            new_lines = new.product_code.split(b"\n")
            for text in has - had:
                lines = [new.line_at(match.start()) for match in matches if match[0] == text]
                line = next((line for line in lines if new_lines[line - 1] not in old_lines), lines[0])
                candidates.append((new.path, line, text))
        for path, line, text in candidates:
            if growth[text] > 0:
                quoted = " ".join(text.decode(errors="replace").split())[:_MAX_QUOTED_CHARACTERS]
                yield Concern(code, path, f"{path}:{line} newly has `{quoted}`, {consequence}.")

    def _special_cases(self) -> Iterator[Concern]:
        test_literals = {literal for source in self._named_files for literal in literals_in(self._named_code(source))}
        known = {case.literal for old, _ in self._product for case in special_cases_in(old.product_code)}
        for _, new in self._product:
            cases = (case for case in special_cases_in(new.product_code) if case.literal not in known)
            case = next((case for case in cases if case.fits(test_literals)), None)
            if case:
                quoted = case.literal[:_MAX_QUOTED_CHARACTERS]
                message = (
                    f"{new.path}:{new.line_at(case.offset)} newly singles out `{quoted}`, "
                    "which the test uses too, so the fix may handle only the test's input."
                )
                yield Concern("special-case", new.path, message)

    def _changed_dependencies(self) -> Iterator[Concern]:
        """Yield a concern for each file in which one version of a dependency takes the place of another."""
        # A build file that the sides share is a test file. One in a folder of tests is only their data.
        shared = [path for path in self._change.changed_tests if "test" not in paths.parent(path)]
        for path in (*self._change.changed, *shared):
            if paths.name(path) not in self._signs.pins:
                continue
            old, new = self._pins_in(self._change.before, path), self._pins_in(self._change.after, path)
            replaced = {name for name, _ in old - new} & {name for name, _ in new}
            if replaced:
                names = some_of(sorted(name.decode(errors="replace") for name in replaced))
                message = f"{path} changes the version of {names}, which may be why the test fails on one side."
                yield Concern("changed-dependency", path, message)

    def _pins_in(self, tree: Tree, path: str) -> set[tuple[bytes, bytes]]:
        content = self._change.read(tree, path) if tree.is_file(path) else b""
        if content is None:
            self._unread.add(path)
        pins = re.finditer(self._signs.pins[paths.name(path)], content or b"", re.MULTILINE)
        return {(pin["name"], pin["version"]) for pin in pins}

    def _new_names(self, test_file: Source, failures: Collection[Failure]) -> Iterator[Concern]:
        """Yield a concern if a test fails over an absent value, at a line that uses a name which the fix adds."""
        absent_value = self._signs.absent_value
        for failure in failures if absent_value else ():
            if failure.file != test_file.path or not failure.line or not re.search(str(absent_value), failure.message):
                continue
            line = b"".join(test_file.code.split(b"\n")[failure.line - 1 : failure.line])
            for name in sorted(self._added_names.intersection(_WORD.findall(line))):
                quoted = name.decode()[:_MAX_QUOTED_CHARACTERS]
                message = f"{test_file.path}:{failure.line} may fail only because the fix adds the name `{quoted}`."
                yield Concern("new-name", test_file.path, message)

    @cached_property
    def _added_names(self) -> set[bytes]:
        """The functions and the capitalised names that the changed product has, and did not mention before."""
        names: set[bytes] = set()
        for _, new in self._product:
            names.update(function.name.rpartition(".")[2].encode() for function in new.outline.functions)
            names.update(word for word in _WORD.findall(new.product_code) if word[:1].isupper())
        return names - {word for old, _ in self._product for word in _WORD.findall(old.product_code)}

    def _named_code(self, source: Source) -> bytes:
        """Return a test file's code without the tests that are not named. What lies outside tests may be their data."""
        named = []
        around = bytearray(b"" if source.outline.test_code else source.code)
        for selector, test in source.tests.items():
            if any(selects(selector, each) or selects(each, selector) for each in self._change.tests):
                named.append(source.code_of(test))
            if around:
                around[test.start_byte : test.end_byte] = b" " * (test.end_byte - test.start_byte)
        return b"\n".join([*named, around])
