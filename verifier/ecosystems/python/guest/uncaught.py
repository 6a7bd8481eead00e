"""See the exceptions that a test leaves in threads and finalizers, which Python only prints."""

import contextlib
import gc
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from time import monotonic
from typing import Any

from . import exception_hooks
from .channel import Channel
from .failures import frames_of

THREAD = "thread"
FINALIZER = "finalizer"

_HOOKS = {
    THREAD: (exception_hooks.of_threads, "excepthook"),
    FINALIZER: (exception_hooks.of_finalizers, "unraisablehook"),
}
_PYTHONS_OWN_HOOKS = tuple(getattr(owner, name) for owner, name in _HOOKS.values())
_LAST_EXCEPTION = ("last_type", "last_value", "last_traceback", "last_exc")
_SECONDS_FOR_LATE_THREADS = 0.25
# Bound now, since a test may replace them.
_collect = gc.collect
_collection_statistics = gc.get_stats
_living_threads = threading.enumerate


class UncaughtWatch:
    """Calls `report` with a test's id and each exception of a thread that it started, or of its own garbage."""

    def __init__(
        self, channel: Channel, test_files: "Collection[str]", report: "Callable[[str, BaseException], None]"
    ) -> None:
        self._channel = channel
        self._test_files = test_files
        self._report = report
        self._test = ""
        self._expected: set[str] = set()
        self._older_threads: set[threading.Thread] = set()
        self._left_running: dict[threading.Thread, str] = {}  # with the test that started each
        self._promotions = 0

    def discard_garbage(self) -> None:
        """Finalize the garbage that belongs to no test."""
        with _hook_replaced(FINALIZER, exception_hooks.print_unraisable):
            _collect()

    def begin_test(self, test: str, expected: "Collection[str]") -> None:
        """`expected` holds THREAD or FINALIZER if the test or its project ignores such exceptions."""
        self._test = test
        self._expected = set(expected)
        self._older_threads = set(_living_threads())
        self._promotions = _count_promotions()

    @contextlib.contextmanager
    def watching(self) -> "Iterator[None]":
        """Watch a part of the test. The hooks that were there before still get every exception."""
        with contextlib.ExitStack() as hooks:
            for kind, (owner, name) in _HOOKS.items():
                previous = getattr(owner, name)
                if self._is_the_tests_own(previous):
                    self._expected.add(kind)
                else:
                    hooks.enter_context(_hook_replaced(kind, self._hook(kind, previous)))
            yield

    def end_test(self, *, raised: bool) -> None:
        """Finalize the test's garbage now, so that neither a later test nor the end of the run meets it."""
        # A full collection is slow, and is needed only if some of the test's objects reached the oldest generation.
        is_all_young = not raised and _count_promotions() == self._promotions
        with _hook_replaced(FINALIZER, self._see_garbage):
            for name in _LAST_EXCEPTION:  # a runner keeps the last failure, and through it the test's variables
                vars(sys).pop(name, None)
            _collect(1 if is_all_young else 2)
        if THREAD not in self._expected:
            self._left_running.update(dict.fromkeys(set(_living_threads()) - self._older_threads, self._test))

    def end_run(self) -> None:
        """Give the threads that tests left running a moment to end. After that, exceptions are only printed."""
        deadline = monotonic() + _SECONDS_FOR_LATE_THREADS
        with _hook_replaced(THREAD, self._see_late_thread):
            for thread in self._left_running:
                if not thread.daemon:
                    threading.Thread.join(thread, max(0.0, deadline - monotonic()))  # a subclass's may do more
        for (owner, name), hook in zip(_HOOKS.values(), _PYTHONS_OWN_HOOKS):
            setattr(owner, name, hook)

    def _hook(self, kind: str, previous: "Callable[[Any], object]") -> "Callable[[Any], None]":
        def hook(arguments: Any) -> None:
            if kind == FINALIZER or arguments.thread not in self._older_threads:
                self._see(kind, self._test, arguments.exc_value)
            previous(arguments)

        return hook

    def _see_garbage(self, arguments: Any) -> None:
        """See what a forced collection brings up, if it is about the tree's code or a warning that is an error."""
        error = arguments.exc_value
        if error is not None:
            files = [frame.f_code.co_filename for frame in frames_of(error)]
            files += exception_hooks.files_in_printed_traceback(arguments)
            in_tree = any(map(self._channel.in_tree, files))
            if in_tree or isinstance(error, Warning):
                self._see(FINALIZER, self._test, error)
        exception_hooks.print_unraisable(arguments)

    def _see_late_thread(self, arguments: Any) -> None:
        if arguments.thread in self._left_running and not isinstance(arguments.exc_value, SystemExit):
            self._report(self._left_running[arguments.thread], arguments.exc_value)

    def _see(self, kind: str, test: str, error: "BaseException | None") -> None:
        # SystemExit is how a thread ends itself.
        if error is not None and kind not in self._expected and not isinstance(error, SystemExit):
            self._report(test, error)

    def _is_the_tests_own(self, hook: Any) -> bool:
        """Return whether a hook is a function of a test file, or something like a mock or a list's `append`."""
        if any(hook is each for each in _PYTHONS_OWN_HOOKS):
            return False
        code = getattr(getattr(hook, "func", hook), "__code__", None)
        return code is None or self._channel.in_tree(code.co_filename) in self._test_files


@contextlib.contextmanager
def _hook_replaced(kind: str, hook: "Callable[[Any], object]") -> "Iterator[None]":
    """Install a hook for a while. One that a test installs meanwhile stays."""
    owner, name = _HOOKS[kind]
    previous = getattr(owner, name)
    setattr(owner, name, hook)
    try:
        with exception_hooks.hooks_called():
            yield
    finally:
        if getattr(owner, name) is hook:
            setattr(owner, name, previous)


def _count_promotions() -> int:
    """Return how many collections so far have moved their survivors into the oldest generation."""
    return sum(generation["collections"] for generation in _collection_statistics()[1:])
