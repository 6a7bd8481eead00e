"""Find the checks in the verifier's source, and load it with a switch around each.

A check is any of these, so a new one is found without being registered:

- a `raise`, other than of a `UsageError`, which is about the caller and not about an exhibit;
- a call made for its exception alone: `enforce`, or a function named `check...`;
- an objection of the judge;
- a fault that is returned: a text from a function that may return None, a `Result`, a `Fault`, or a
  `False` from `verifies`;
- each alternative of an `or` in the condition of one of those.
"""

import ast
import importlib.machinery
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from types import CodeType, ModuleType

MUTATED = re.compile(r"exhibit_format(\..+)?|verifier\.verify\.verifying")
_FAULT_OR_NONE = re.compile(r"(str|tuple\[str, .*\]) \| None")
_CHECKING_CALL = re.compile(r"(.*\.)?(enforce|moment|finish|_known_name|_?check\w*)")


@dataclass(frozen=True)
class Check:
    module: str
    function: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.module}:{self.function}: {self.text}"


class Switchboard:
    """Notes which checks object. The one that is `removed` objects in vain."""

    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.fired: set[int] = set()
        self.removed: int | None = None

    def fires(self, number: int) -> bool:
        self.fired.add(number)
        return number != self.removed

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if MUTATED.fullmatch(name) else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin, self)
        return spec

    def install(self) -> None:
        if loaded := [name for name in sys.modules if MUTATED.fullmatch(name)]:
            raise RuntimeError(f"{loaded[0]} is already loaded without switches")
        sys.meta_path.insert(0, self)


def with_switches(source: str | bytes, module: str, checks: list[Check]) -> ast.Module:
    """The module with a call of `_fires_(number)` at each check. The checks are appended to `checks`."""
    _Switcher(module, checks).visit(tree := ast.parse(source))
    return ast.fix_missing_locations(tree)


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, board: Switchboard) -> None:
        super().__init__(name, path)
        self._board = board

    def get_code(self, fullname: str) -> CodeType:
        # Never through the bytecode cache, where the next program would find the switches.
        return compile(with_switches(self.get_data(self.path), fullname, self._board.checks), self.path, "exec")

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["_fires_"] = self._board.fires
        super().exec_module(module)


class _Switcher(ast.NodeTransformer):
    def __init__(self, module: str, checks: list[Check]) -> None:
        self._module, self._checks = module, checks
        self._functions: list[ast.FunctionDef] = []

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._functions.append(node)
        self.generic_visit(node)
        self._functions.pop()
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        if isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.Or) and self._is_check(node.body[-1]):
            node.test.values = [ast.BoolOp(ast.And(), [each, self._switch(each)]) for each in node.test.values]
        return self.generic_visit(node)

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.stmt) or not self._is_check(node):
            return super().visit(node)  # type: ignore[no-any-return]
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            handler = ast.ExceptHandler(ast.Name("Exception", ast.Load()), None, [self._guarded(node, ast.Raise())])
            return ast.copy_location(ast.Try([node], [handler], [], []), node)
        return ast.copy_location(self._guarded(node, node), node)

    def _is_check(self, node: ast.stmt) -> bool:
        function = self._functions[-1] if self._functions else None
        match node:
            case ast.Raise(exc=ast.expr() as error):
                return not ast.unparse(error).startswith("UsageError(")
            case ast.Expr(ast.Call(func=called)):
                return bool(_CHECKING_CALL.fullmatch(ast.unparse(called)))
            case ast.Expr(ast.Yield(ast.Call(func=ast.Name("Objection")))):
                return True
            case ast.Return(ast.Call(func=ast.Name("Result"), args=[ast.Constant(kind), *_])):
                return kind != "passed"
            case ast.Return(ast.Call(func=ast.Name("Fault"))):
                return True
            case ast.Return(ast.Constant(False)) if function:
                return function.name == "verifies"
            case ast.Return(ast.Constant(str()) | ast.JoinedStr() | ast.Tuple([ast.JoinedStr(), *_])) if function:
                return bool(function.returns and _FAULT_OR_NONE.fullmatch(ast.unparse(function.returns)))
        return False

    def _guarded(self, check: ast.stmt, action: ast.stmt) -> ast.If:
        return ast.If(self._switch(check), [action], [])

    def _switch(self, node: ast.stmt | ast.expr) -> ast.Call:
        function = self._functions[-1].name if self._functions else ""
        self._checks.append(Check(self._module, function, node.lineno, ast.unparse(node)))
        return ast.Call(ast.Name("_fires_", ast.Load()), [ast.Constant(len(self._checks) - 1)], [])
