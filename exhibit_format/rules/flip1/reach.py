"""How the tests met the change (spec §6.5)."""

from collections.abc import Collection, Iterable, Mapping

from exhibit_format.git.trees import Files, changed_paths
from exhibit_format.model.flip import Reach
from exhibit_format.model.records import Trace

NATIVE_SOURCES = tuple(
    f".{ending}" for ending in ("c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "pyx", "pxd", "pxi", "rs", "f", "f90")
)


def reach_of(traces: Iterable[Trace], changed: Collection[str], builds: Mapping[str, Files]) -> Reach:
    called = {path for trace in traces for path, functions in trace.called.items() if functions}
    if not called.isdisjoint(changed):
        return "called"
    loaded = {path for trace in traces for path in trace.loaded}
    return "none" if loaded.isdisjoint({*changed, *_changed_extensions(changed, builds)}) else "loaded"


def _changed_extensions(changed: Collection[str], builds: Mapping[str, Files]) -> set[str]:
    """Nobody traces a compiler. A changed native source is taken to be in each extension that differs by side."""
    if not any(path.endswith(NATIVE_SOURCES) for path in changed):
        return set()
    trees: list[Files] = [*builds.values(), {}, {}]
    first, second = trees[:2]
    return {path for path in changed_paths(first, second) if path.endswith(".so")}
