"""See what a test function returns, and whether a coroutine's or a generator's body ever ran."""

import contextlib
import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from types import CoroutineType, FunctionType, GeneratorType, MethodType
from typing import Any

# Python calls this function of `warnings` for each coroutine that is dropped before it began.
_UNAWAITED_HOOK = "_warn_unawaited_coroutine"


class ReturnWatch:
    """Watches one test function. The runner has to call `wrapped`, which is a function of the same kind."""

    def __init__(self, test: Any, around: Any = None) -> None:
        """`around` is a context manager inside which the test's body runs."""
        self._around = around or contextlib.ExitStack()
        self._result: object = None
        self._is_waiting = False  # for the body of a coroutine or a generator to begin
        self._test = test
        self.wrapped = test
        if type(test) is FunctionType:
            self.wrapped = self._wrap(test)
        elif type(test) is MethodType and type(test.__func__) is FunctionType:
            self.wrapped = MethodType(self._wrap(test.__func__), test.__self__)
        elif around and callable(test):  # such as a partial, or a decorator's own object
            self.wrapped = self._wrap(test)

    @property
    def returned_false(self) -> bool:
        return type(self._result).__name__ in ("bool", "bool_") and not self._result  # NumPy has its own

    @property
    def never_awaited(self) -> bool:
        """Whether the test's body never began, as it is a coroutine or a generator that nothing drove."""
        if type(self._result) is CoroutineType:
            return inspect.getcoroutinestate(self._result) == inspect.CORO_CREATED
        if type(self._result) is GeneratorType:
            return inspect.getgeneratorstate(self._result) == inspect.GEN_CREATED
        return self._is_waiting or inspect.isasyncgen(self._result)

    @contextlib.contextmanager
    def watching(self) -> "Iterator[None]":
        """Notice meanwhile if a decorator makes the test's coroutine and drops it."""
        body = inspect.unwrap(self._test) if self.wrapped is not self._test else None
        if not inspect.iscoroutinefunction(body) or not hasattr(body, "__code__"):  # a partial has no code
            yield
        elif hasattr(warnings, _UNAWAITED_HOOK):
            yield from self._watch_dropped_coroutines(body)
        elif hasattr(sys, "set_coroutine_wrapper"):
            yield from self._watch_new_coroutines(body)
        else:
            yield

    def _watch_new_coroutines(self, body: Any) -> "Iterator[None]":
        """Keep the test's coroutines, to see whether they began. Python 3.6 does not say when one is dropped."""
        old_sys: Any = sys
        previous = old_sys.get_coroutine_wrapper()
        made = []

        def keep(coroutine: Any) -> object:
            if coroutine.cr_code is body.__code__:
                made.append(coroutine)
            return previous(coroutine) if previous else coroutine

        old_sys.set_coroutine_wrapper(keep)
        try:
            yield
        finally:
            old_sys.set_coroutine_wrapper(previous)
            if any(inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED for coroutine in made):
                self._is_waiting = True

    def _watch_dropped_coroutines(self, body: Any) -> "Iterator[None]":
        original = getattr(warnings, _UNAWAITED_HOOK)

        def dropped(coroutine: Any) -> None:
            if coroutine.cr_code is body.__code__:
                self._is_waiting = True
            original(coroutine)

        setattr(warnings, _UNAWAITED_HOOK, dropped)
        try:
            yield
        finally:
            setattr(warnings, _UNAWAITED_HOOK, original)

    def _wrap(self, function: "Callable[..., Any]") -> "Callable[..., Any]":
        def plain(*args: object, **kwargs: object) -> object:
            __tracebackhide__ = True
            with self._around:
                self._result = function(*args, **kwargs)
            return self._result

        async def coroutine(*args: object, **kwargs: object) -> object:
            __tracebackhide__ = True
            self._is_waiting = False
            with self._around:
                self._result = await function(*args, **kwargs)
            return self._result

        def generator(*args: object, **kwargs: object) -> "Generator[object, object, object]":
            __tracebackhide__ = True
            self._is_waiting = False
            with self._around:
                return (yield from function(*args, **kwargs))

        if inspect.iscoroutinefunction(function):
            self._is_waiting = True
            return functools.wraps(function)(coroutine)
        if inspect.isgeneratorfunction(function):
            self._is_waiting = True
            return functools.wraps(function)(generator)
        return functools.wraps(function)(plain)
