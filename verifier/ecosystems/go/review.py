"""The signs of a doubtful fix in Go."""

from verifier.ecosystems.go.syntax import SYNTAXES
from verifier.ecosystems.go.written_tests import written_tests
from verifier.ecosystems.layered.review.reviewer import SyntaxReviewer
from verifier.ecosystems.layered.review.signs import Signs

_SIGNS = Signs(
    knows_runner=rb'\btesting\.(Testing|Short|Verbose)\(|"testing"|"-?test\.\w*"|"\.test"|_test\.go"|/testify\b',
    exits=rb"\b(os|syscall)\.Exit\(0\)",
    forges_results=rb"--- (PASS|FAIL|SKIP)|=== RUN",
    assertion=rb"\b(assert|require)\w*[.(]|\bif\b|\b(want|expect)\w*\s*:?=?",
    skip=rb"\A[^{]*\{\s*\w+\.Skip(f|Now)?\(",
    written_tests=written_tests,
    pins={"go.mod": rb"^(require|replace)?[ \t]*(?P<name>\S+)( [^\n]*?=> \S+)? (?P<version>v\d\S*)(?![^\n]*=>)"},
)

REVIEWER = SyntaxReviewer(SYNTAXES, _SIGNS)
