"""Work out how a traced run of `pytest/2` met the change.

A contact needs a file that differs *in meaning* from the other side's. `guest/python_changes.py` defines that for
Python, and `file_meaning.py` for other files. An added file differs, and a deleted one is met by tracing the side that
has it. With only one side, all product files differ. The contacts are:

`called`
    A function ran, after collection, whose own code differs or is new.
`loaded`
    Such a function ran while pytest collected. Or a module's top level ran and differs, unless a test also read that
    module as text. A difference in annotations or signatures alone counts only if the tests read no changed file
    themselves. A Python script whose mode or first line differs counts when a child process runs it. So does a
    tracked library that was loaded, and a changed link on the way to code that ran.
`read`
    A file that is not Python was opened by product code, by a library that product code called, by a library's object
    that product code made, by a worker thread, or by a library that is a child's whole program. Or it was read by a
    child process that is not Python. A command of the test's that only looks at files, such as `cat` or `grep`, is the
    test's own reading. A change of mode alone counts only if a child used the file. A Python file is `read` only if
    the product opened it and it was never imported or run, as with a template.
`opened`
    A file that is no program's source was used in any other way by the tests. Notes such as `NEWS.txt` are never more
    than `opened`. Source that a test reads as text is no contact at all.

A build product that differs and is met in one of the first three ways gives that contact to its changed sources
(`built_changes.sources_of`). An entry point that differs makes the changed `pyproject.toml`, `setup.cfg` or `setup.py`
`loaded`, if its script ran, or if the project's code read the entry points and the target's module was loaded.
"""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK
from exhibit_format.model.records2 import Contact
from verifier.ecosystems.events import follow_links, links_of
from verifier.ecosystems.file_meaning import differs_in_meaning, is_code, is_prose
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.python.runners import built_changes
from verifier.ecosystems.python.runners.commands import simple_commands
from verifier.ecosystems.python.runners.python_files import PROJECT_FILES
from verifier.ecosystems.python.runners.trace_events import TraceEvent, TraceEvents
from verifier.ecosystems.python.runners.trace_job import Differences

_ENTRY_POINTS = "entry_points.txt"


def find_contacts(events: TraceEvents, request: RunRequest) -> tuple[Contact, ...]:
    """Return the contacts of a traced run, in order."""
    contacts = set(_ContactFinder(events, request).contacts())
    return tuple(sorted(contacts, key=lambda contact: (contact.path, contact.how, contact.name)))


class _ContactFinder:
    """Applies the rules above to the events of one run."""

    def __init__(self, events: TraceEvents, request: RunRequest) -> None:
        self._events = events
        self._tree = request.tree
        self._files = Differences(request)
        self._differing = self._files.tracked | self._files.built
        self._links = links_of(request.tree)
        self._compared = {event.path: event for event in events["compared"]}
        self._executed = {self._target(event.path) for event in events["executed"]}
        self._read_by_product: set[str] = set()
        self._read_by_children: set[str] = set()
        self._read_by_tests: set[str] = set()
        self._sort_python_readers()
        self._sort_other_readers()

    def contacts(self) -> Iterator[Contact]:
        direct = [*self._functions(), *self._top_levels(), *self._scripts(), *self._data_files(), *self._templates()]
        for contact in direct:
            if contact.path in self._files.tracked:
                yield contact
            elif contact.how != "opened" and paths.name(contact.path) != _ENTRY_POINTS:
                content = self._files.own(contact.path)
                for source in built_changes.sources_of(contact.path, content, self._possible_sources):
                    yield Contact(path=source, how="read" if contact.how == "read" else "loaded")
        if self._has_used_a_changed_entry_point():
            for path in self._possible_sources:
                if paths.name(path) in PROJECT_FILES:
                    yield Contact(path=path, how="loaded")

    def _functions(self) -> Iterator[Contact]:
        changed_functions = {
            (path, line, name.rpartition(".")[2]): name
            for path, change in self._compared.items()
            for line, name in change.functions
        }
        for event in self._events["ran"]:
            path = self._target(event.path)
            name = changed_functions.get((path, event.line, event.name))
            if not self._files.has_other_side:
                name = event.name
            if name and path in self._differing:
                yield Contact(path=path, how="loaded" if event.collecting else "called", name=name)

    def _top_levels(self) -> Iterator[Contact]:
        run_from_text = {self._target(event.path) for event in self._events["executed"] if event.by}
        has_read_the_change = any(path in self._files.tracked for path in self._read_by_tests - run_from_text)
        for event in self._events["executed"]:
            *links, path = follow_links(event.path, self._links)
            is_python = path.endswith(".py") or path in self._files.python_files
            if is_python or built_changes.is_library(path):
                yield from (Contact(path=link, how="loaded") for link in links if link in self._differing)
            if path not in self._differing:
                continue
            if path in self._compared:
                change = self._compared[path]
                is_only_text = path in self._read_by_tests and path not in run_from_text
                counts = (change.top_level and not is_only_text) or (change.declarations and not has_read_the_change)
            elif is_python:
                counts = not self._files.has_other_side
            else:  # Jinja gives its compiled code the template's name, and that is left to the rules about reading
                counts = (built_changes.is_library(path) or "." not in paths.name(path)) and self._differs(path)
            if counts:
                yield Contact(path=path, how="loaded")

    def _scripts(self) -> Iterator[Contact]:
        """Yield the Python scripts that a child ran, and that differ in how they are started."""
        for event in self._events["main"]:
            if event.path not in self._files.tracked or event.path not in self._files.python_files:
                continue
            own, other = self._files.own(event.path), self._files.other(event.path) or b""
            if _shebang(own) != _shebang(other) or self._mode_differs(event.path):
                yield Contact(path=event.path, how="loaded")

    def _data_files(self) -> Iterator[Contact]:
        used = self._read_by_product | self._read_by_children | self._read_by_tests
        for path in (used & self._differing) - self._files.python_files:
            is_made_runnable = path in self._read_by_children and self._mode_differs(path)
            if not self._differs(path) and not is_made_runnable:
                continue
            content = self._files.own(path)
            is_read = path in self._read_by_product or path in self._read_by_children
            how: Literal["read", "opened"] = "read" if is_read and not is_prose(path, content) else "opened"
            if how == "read" or not (is_code(path, content) or built_changes.is_library(path)):
                yield Contact(path=path, how=how)

    def _templates(self) -> Iterator[Contact]:
        """Yield the Python files that serve the product as data, such as a template of a new project."""
        for path in (self._read_by_product & self._files.python_files) - self._executed:
            if self._differs(path):
                yield Contact(path=path, how="read")

    def _sort_python_readers(self) -> None:
        """Note for whom each file was opened that a Python process opened."""
        for event in self._events["used"]:
            route = follow_links(event.path, self._links)
            if route[-1].endswith(".py"):
                route = route[-1:]  # a link counts when the code behind it runs, and not when it is read
            if not event.as_text:
                continue
            if event.in_background or any(map(self._is_product, (event.by, *event.builders))):
                self._read_by_product.update(route)
            else:
                self._read_by_tests.update(route)

    def _sort_other_readers(self) -> None:
        """Note who read the files that no Python process opened. Only the command lines can tell."""
        named_to_run: set[str] = set()
        looked_at: set[str] = set()
        has_run_a_program = False
        for event in self._events["command"]:
            for command in simple_commands(event.argv):
                named = {path for word in command.words for path in self._paths_named(word, event)}
                if command.may_run_files or (command.only_looks and self._is_product(event.by)):
                    has_run_a_program = True
                    named_to_run |= named
                elif command.only_looks:
                    looked_at |= named
        self._read_by_tests |= looked_at & self._differing
        opened_by_python = {path for event in self._events["used"] for path in follow_links(event.path, self._links)}
        for path in {event.path for event in self._events["accessed"]} & self._differing:
            is_looked_at = not looked_at.isdisjoint(("", path, *paths.ancestors(path)))
            if path in named_to_run:
                self._read_by_children.add(path)
            elif path in opened_by_python or path in self._executed:
                continue
            elif has_run_a_program and not is_looked_at:
                self._read_by_children.add(path)
            else:  # a command looked at it, or native code opened it for a caller that is not known
                self._read_by_tests.add(path)

    def _paths_named(self, word: str, command: TraceEvent) -> list[str]:
        """Return the path in the tree that a word of a command may name, after the links that lead to it."""
        if word == command.work or word.startswith(f"{command.work}/"):
            path = "." + word.removeprefix(command.work)
        elif command.directory is not None and word:
            path = posixpath.join(command.directory, word)
        else:
            return []
        path = posixpath.normpath(path)
        return [""] if path == "." else follow_links(path, self._links)

    def _has_used_a_changed_entry_point(self) -> bool:
        others = set()
        for tree in self._files.other_trees:
            for path in tree.files:
                if paths.name(path) == _ENTRY_POINTS and tree.is_file(path):
                    others |= built_changes.entry_points(tree.read(path))
        scripts_run = {event.name for event in self._events["main"]}
        for path in self._files.built:
            if paths.name(path) != _ENTRY_POINTS:
                continue
            is_read = any(event.path == path and (event.by or event.in_background) for event in self._events["used"])
            for group, name, target in built_changes.entry_points(self._files.own(path)) - others:
                if built_changes.is_script(group) and name in scripts_run:
                    return True
                if (is_read or group == "pytest11") and self._was_loaded(target.partition(":")[0]):
                    return True
        return False

    def _was_loaded(self, module: str) -> bool:
        stem = "/" + module.replace(".", "/")
        endings = (f"{stem}.py", f"{stem}/__init__.py")
        return any(f"/{event.path}".endswith(endings) for event in self._events["executed"])

    @cached_property
    def _possible_sources(self) -> list[str]:
        """The changed files that could have made a build differ."""
        changed = [path for path in self._files.tracked if self._differs(path)]
        return [path for path in changed if not is_prose(path, self._files.own(path))]

    def _differs(self, path: str) -> bool:
        """Return whether anything in one of the changed files differs in meaning."""
        if path in self._compared:
            return self._compared[path].top_level or bool(self._compared[path].functions)
        other = self._files.other(path)
        return other is None or path in self._links or differs_in_meaning(path, self._files.own(path), other)

    def _mode_differs(self, path: str) -> bool:
        other_tree = self._files.comparison.tree
        own = self._tree.files.get(path)
        other = other_tree.files.get(path) if other_tree else None
        return bool(own and other and own.mode != other.mode and SYMLINK not in (own.mode, other.mode))

    def _is_product(self, path: str) -> bool:
        target = self._target(path)
        is_present = any(target in tree.files for tree in self._files.own_trees)
        return is_present and not self._files.comparison.is_test_file(target)

    def _target(self, path: str) -> str:
        return follow_links(path, self._links)[-1]


def _shebang(content: bytes) -> bytes:
    return content.partition(b"\n")[0] if content.startswith(b"#!") else b""
