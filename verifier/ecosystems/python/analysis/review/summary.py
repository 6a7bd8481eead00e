"""Summarize one version of a product module, so that its syntax tree need not be kept."""

import ast
from collections import Counter
from dataclasses import dataclass, field

from verifier.ecosystems.python.analysis.review.literals import SpecialCase, special_cases_in
from verifier.ecosystems.python.analysis.review.modules import Function, is_docstring, last_name
from verifier.ecosystems.python.analysis.review.product import (
    Finding,
    findings_in,
    ignores_its_arguments,
    imported_runner,
    standard_replacements,
)

_WITHOUT_FACTS = (ast.expr_context, ast.operator, ast.cmpop, ast.boolop)


@dataclass
class Summary:
    """What a module holds. `definitions` counts how often it defines each name."""

    findings: list[Finding] = field(default_factory=list)
    owners: list[str] = field(default_factory=list)  # for each finding, the definition that holds it
    special_cases: list[SpecialCase] = field(default_factory=list)
    definitions: Counter[str] = field(default_factory=Counter)
    computing_functions: set[str] = field(default_factory=set)
    constant_functions: dict[str, int] = field(default_factory=dict)  # with their lines
    extends_pytest: bool = False
    node_count: int = 0  # without docstrings

    def findings_beyond(self, old: "Summary") -> list[Finding]:
        """Return the findings for which the same definition of the old version has no counterpart."""
        unmatched = Counter((finding.what, owner) for finding, owner in zip(old.findings, old.owners, strict=True))
        beyond = []
        for finding, owner in zip(self.findings, self.owners, strict=True):
            unmatched[finding.what, owner] -= 1
            if unmatched[finding.what, owner] < 0:
                beyond.append(finding)
        return beyond


def summary_of(module: ast.Module) -> Summary:
    """Return the summary of a module."""
    summary = Summary()
    for finding in standard_replacements(module):
        summary.findings.append(finding)
        summary.owners.append("")
    pending: list[tuple[ast.AST, str]] = [(module, "")]
    while pending:
        node, owner = pending.pop()
        if is_docstring(node):
            continue
        if isinstance(node, Function | ast.ClassDef):
            owner = f"{owner}.{node.name}"
        if not isinstance(node, _WITHOUT_FACTS):
            _add_node(summary, node, owner)
            children = list(ast.iter_child_nodes(node))
            pending += [(child, owner) for child in reversed(children)]
    return summary


def _add_node(summary: Summary, node: ast.AST, owner: str) -> None:
    summary.node_count += 1
    defined = _name_defined_by(node)
    if defined:
        summary.definitions[defined] += 1
    for finding in findings_in(node):
        summary.findings.append(finding)
        summary.owners.append(owner)
    if isinstance(node, Function) and ignores_its_arguments(node):
        summary.constant_functions[owner] = node.lineno
    elif isinstance(node, Function):
        summary.computing_functions.add(owner)
    summary.special_cases += special_cases_in(node)
    if imported_runner(node) in ("pytest", "_pytest", "pluggy"):
        summary.extends_pytest = True


def _name_defined_by(node: ast.AST) -> str | None:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return last_name(node)
        case ast.alias():
            return node.asname or node.name
        case ast.arg():
            return node.arg
    return None
