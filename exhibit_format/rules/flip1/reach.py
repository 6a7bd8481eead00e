"""How the tests met the change (spec §6.5)."""

from collections.abc import Collection, Iterable, Mapping

from exhibit_format.git.trees import Files, changed_paths
from exhibit_format.model.flip import Reach
from exhibit_format.model.records import Trace

NATIVE_SOURCES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90")


def reach_of(traces: Iterable[Trace], changed: Collection[str], builds: Mapping[str, Files]) -> Reach:
    """Return whether the tests called a function in a changed file, only loaded such a file, or did neither."""
    called: set[str] = set()
    loaded: set[str] = set()
    for trace in traces:
        called.update(path for path, functions in trace.called.items() if functions)
        loaded.update(trace.loaded)
    if not called.isdisjoint(changed):
        return "called"
    if not loaded.isdisjoint({*changed, *_changed_extensions(changed, builds)}):
        return "loaded"
    return "none"


def _changed_extensions(changed: Collection[str], builds: Mapping[str, Files]) -> set[str]:
    """Return the built extension modules that are taken to hold the change.

    The compiler is not traced, so a changed native source is taken to be in each extension that differs by side.
    """
    if not builds or not any(path.endswith(NATIVE_SOURCES) for path in changed):
        return set()
    first, *others = builds.values()
    second = others[0] if others else {}
    return {path for path in changed_paths(first, second) if path.endswith(".so")}
