"""The signs of a doubtful fix in JavaScript and TypeScript."""

from verifier.ecosystems.layered.review.reviewer import SyntaxReviewer
from verifier.ecosystems.layered.review.signs import Signs
from verifier.ecosystems.node.syntax import SYNTAXES
from verifier.ecosystems.node.written_tests import written_tests

_SIGNS = Signs(
    knows_runner=(
        rb"\b(JEST_WORKER_ID|VITEST\w*|MOCHA_WORKER_ID|NODE_TEST_CONTEXT|__vitest\w*|import\.meta\.vitest)\b"
        rb"""|\b(NODE_ENV|env\.MODE)["'\]]*\s*[=!]==?\s*["'`]test|["'`]test["'`]\s*[=!]==?\s*process\.env"""
        rb"|\btypeof\s+(jest|vi|describe|it|expect)\s*[=!]=|\bglobal(This)?\.(jest|expect|describe|it)\b"
        rb"""|(from|import|require)[\s(]*["'](node:test|vitest|@?jest|mocha|chai|sinon)["'/]"""
        rb"|\bassert\.\w+\s*=(?!=)"
    ),
    exits=rb"\bprocess\.(exit|reallyExit)\(\s*0?\s*\)",
    forges_results=rb"\b(__exf|EXF_)\w+",
    assertion=rb"\b(expect|assert|should)\b|\bt\.\w+\(",
    skip=rb"\A\s*(x(it|test|describe)\b|[\w.]*\.(skip|todo|fails|failing)\b|[^{]*\{\s*(skip|todo):\s*(true|['\"]))",
    written_tests=written_tests,
    focus=(
        rb"(?<![\w.$])(it|test|specify|describe|context|suite)(\.\w+)?\.only\b"
        rb"""|(?<![\w.$])f(it|describe)\(\s*["'`]|["'`],\s*\{\s*only:\s*true\s*\},\s*(async|function|\()"""
    ),
    absent_value=r"\bundefined\b|\bNaN\b|falsy value",
)

REVIEWER = SyntaxReviewer(SYNTAXES, _SIGNS)
