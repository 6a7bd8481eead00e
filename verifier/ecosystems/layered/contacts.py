"""Work out how a traced run in a `layers` environment met the change.

`called`
    The mark of a function that differs ran while the tests did.
`loaded`
    Such a mark ran during the build, as in a macro or a code generator. Or a source file differs outside its marked
    functions, and its load mark ran. Where it has none, it counts if any of its functions ran, if the build read it,
    or if the driver says that it was compiled in.
`read`
    A changed file that has no marks was read by the build, or the driver says that it was compiled in. Or it is no
    program's source and any process of the tests read it, unless only tests name it.
`opened`
    Any other changed file without marks was read. So were notes such as `NEWS.md`, whoever read them.

Only access to a file can be seen, and not who made it. So a source file that a named test reads as text, as far as the
test's own source shows, gives no contact but `called`.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from exhibit_format.git import paths
from exhibit_format.model.records2 import Contact
from exhibit_format.model.test_ids import file_of
from verifier.ecosystems.events import decode_events, follow_links, links_of
from verifier.ecosystems.file_meaning import differs_in_meaning, is_code, is_prose
from verifier.ecosystems.interfaces import Reached, RunRequest
from verifier.ecosystems.layered.marks import content_in, marked_files
from verifier.ecosystems.layered.syntax import MAX_SOURCE_BYTES, Syntax, syntax_for
from verifier.ecosystems.layered.text_reading import line_that_reads
from verifier.sandbox.job_output import JobOutput

_MORE_CODE_ENDINGS = (".vue", ".svelte", ".astro", ".coffee", ".kt", ".kts", ".scala", ".groovy", ".cs", ".s")


class _Event(Struct, kw_only=True):
    """One line: a `mark` with its id, or a path that was `loaded` or `accessed`."""

    event: str
    id: str = ""
    path: str = ""


def reached(
    output: JobOutput, request: RunRequest, syntaxes: Sequence[Syntax], builds: Sequence[JobOutput] = ()
) -> Reached:
    """Return what a traced job reached. `request` has no marks, and `builds` built the marked side."""
    found = set(_ContactFinder(output, builds, request, syntaxes).contacts())
    contacts = tuple(sorted(found, key=lambda contact: (contact.path, contact.how, contact.name)))
    called = defaultdict(list)
    for contact in contacts:
        if contact.how == "called":
            called[contact.path].append(contact.name)
    loaded = sorted({contact.path for contact in contacts if contact.how != "opened"})
    return Reached({path: tuple(names) for path, names in called.items()}, tuple(loaded), contacts)


class _ContactFinder:
    """Applies the rules above to the events of one run."""

    def __init__(
        self, output: JobOutput, builds: Sequence[JobOutput], request: RunRequest, syntaxes: Sequence[Syntax]
    ) -> None:
        assert request.comparison, "a traced run has a comparison"
        self._request = request
        self._comparison = request.comparison
        self._syntaxes = syntaxes
        self._links = links_of(request.tree)
        self._marked = marked_files(request, syntaxes)
        self._test_events = _events(output)
        self._build_events = [event for build in builds for event in _events(build)]
        self._accessed = self._paths(self._test_events, "accessed")
        self._compiled = self._paths(self._test_events, "loaded")
        self._compiled |= self._paths(self._build_events, "loaded") | self._paths(self._build_events, "accessed")

    def contacts(self) -> Iterator[Contact]:
        read_as_text = self._sources_read_as_text()
        for contact in self._of_sources():
            if contact.how == "called" or contact.path not in read_as_text:
                yield contact
        for path in (self._accessed | self._compiled).intersection(self._comparison.changed) - self._marked.keys():
            if path in self._request.tree.files and self._differs(path):
                yield Contact(path=path, how="opened" if read_as_text else self._use_of(path))

    def _of_sources(self) -> Iterator[Contact]:
        in_tests = {event.id for event in self._test_events if event.event == "mark"}
        in_builds = {event.id for event in self._build_events if event.event == "mark"}
        for path, file in self._marked.items():
            yield from (file.contacts[mark] for mark in in_tests & file.contacts.keys())
            if not in_builds.isdisjoint(file.contacts) or (file.counts_when_compiled and path in self._compiled):
                yield Contact(path=path, how="loaded")

    def _use_of(self, path: str) -> Literal["read", "opened"]:
        """Return how a file without marks was used, given that it was."""
        content = content_in(self._request.tree, path) or b""
        if is_prose(path, content):
            return "opened"
        if path in self._compiled or path in self._links:
            return "read"
        if is_code(path, content) or path.endswith(_MORE_CODE_ENDINGS) or syntax_for(path, self._syntaxes):
            return "opened"
        return "opened" if self._is_named_only_by_tests(path) else "read"

    def _is_named_only_by_tests(self, path: str) -> bool:
        """Return whether a named test reads a file by its name, while no source of the product mentions it."""
        name = paths.name(path)
        if not any(paths.to_bytes(name) in source for source in self._test_sources):
            return False
        stem = re.escape(paths.to_bytes(posixpath.splitext(name)[0]))
        folder = re.escape(paths.to_bytes(paths.name(paths.parent(path))))
        words = b"%b|%b" % (stem, folder) if folder else stem
        mention = re.compile(rb"""["'`/](%b)["'`/.]""" % words)
        tree = self._request.tree
        for source in tree.files:
            if not syntax_for(source, self._syntaxes) or self._comparison.is_test_file(source):
                continue
            if tree.is_file(source) and tree.size(source) <= MAX_SOURCE_BYTES and mention.search(tree.read(source)):
                return False
        return True

    def _sources_read_as_text(self) -> set[str]:
        return {path for path in self._marked if any(line_that_reads(test, [path]) for test in self._test_sources)}

    @cached_property
    def _test_sources(self) -> list[bytes]:
        files = dict.fromkeys(map(file_of, self._request.tests))
        return [content_in(self._request.tree, path) or b"" for path in files]

    def _differs(self, path: str) -> bool:
        """Return whether a changed file without marks differs in meaning."""
        own = content_in(self._request.tree, path)
        other = content_in(self._comparison.tree, path)
        if own is None or other is None:
            return True
        for syntax in self._syntaxes:
            what_counts = syntax.manifests.get(paths.name(path))
            if what_counts:
                try:
                    return what_counts(own) != what_counts(other)
                except (ValueError, RecursionError):
                    break
        return differs_in_meaning(path, own, other)

    def _paths(self, events: Sequence[_Event], kind: str) -> set[str]:
        """Return the paths of the events of one kind, with the links that lead to them."""
        found: set[str] = set()
        for event in events:
            if event.event == kind:
                found.update(follow_links(event.path, self._links))
        return found


def _events(output: JobOutput) -> list[_Event]:
    return [event for event in decode_events(output.events, _Event) if event]
