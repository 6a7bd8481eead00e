"""Python's minimizing capability: a test module from which statements can be deleted."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from exhibit_format.model.records import Failure
from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.capabilities import Cut
from verifier.ecosystems.python.analysis import minimize_cuts
from verifier.ecosystems.python.analysis.editable_source import Source, read_source
from verifier.ecosystems.python.analysis.minimize_cuts import FunctionName

_MARK = "exf stopped at line "  # what a marked test raises; only this module reads it


class PythonMinimizer:
    """Implements `Minimizer` for Python test modules."""

    def read(self, path: str, content: bytes) -> "PythonTestModule | None":
        source = read_source(content) if path.endswith(".py") else None
        return PythonTestModule(source) if source else None


@dataclass(frozen=True)
class PythonTestModule:
    """Implements `ShrinkableModule` for Python source."""

    source: Source

    def with_marks(self, tests: Collection[str]) -> bytes:
        # A record has only the last frame of a failure, which may lie far from the test's own statement.
        wanted = {_function_name(test) for test in tests}
        tree = copy.deepcopy(self.source.tree)
        for name, function in minimize_cuts.functions_in(tree.body):
            if name in wanted:
                function.body = [_marked(statement) for statement in function.body]
        return ast.unparse(tree).encode()

    def cuts(self, marked_failures: Mapping[str, Failure | None]) -> list[Cut]:
        stops: dict[FunctionName, list[int | None]] = defaultdict(list)
        for test, failure in marked_failures.items():
            stops[_function_name(test)].append(_marked_line(failure))
        return minimize_cuts.find_cuts(self.source, dict(stops))

    def without(self, lines: Collection[int]) -> bytes:
        return minimize_cuts.without(self.source, lines)

    def is_worth_running(self, shrunk: bytes) -> bool:
        parsed = read_source(shrunk)
        return parsed is not None and not minimize_cuts.unbound_names(self.source.tree, parsed.tree)


def _function_name(test: str) -> FunctionName:
    return tuple(TestId.parse(test).names)


def _marked(statement: ast.stmt) -> ast.stmt:
    """Return the statement inside a `try` that turns any exception into one that names the statement's line."""
    wrapper = ast.parse(f"try: pass\nexcept BaseException: raise RuntimeError('{_MARK}{statement.lineno}')").body[0]
    assert isinstance(wrapper, ast.Try)
    wrapper.body = [statement]
    return wrapper


def _marked_line(failure: Failure | None) -> int | None:
    """Return the line that a marked test's failure names, if it names one."""
    if failure is None:
        return None
    found = re.fullmatch(_MARK + "([0-9]{1,9})", failure.message)
    return int(found[1]) if found else None
