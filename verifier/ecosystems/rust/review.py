"""The signs of a doubtful fix in Rust."""

from verifier.ecosystems.layered.review.reviewer import SyntaxReviewer
from verifier.ecosystems.layered.review.signs import Signs
from verifier.ecosystems.rust.syntax import SYNTAXES
from verifier.ecosystems.rust.written_tests import written_tests

_SIGNS = Signs(
    knows_runner=(
        rb"\bcfg!?\((\w+\(|[\w =\"-]+,\s*+)*test\b"
        rb"(?![^\n]*\]\s*(#\[[^\n]*\]\s*)*(pub(\(\w+\))?\s+)?(mod|extern\s+crate)\b)"  # a module of tests is no sign
        rb"|\bRUST_TEST_\w+|\bNEXTEST\w*|\bCARGO_TARGET_TMPDIR\b"
    ),
    exits=rb"\bexit\(0\)",
    forges_results=(
        rb'test result: |\.\.\. ok\b|"event\\?"\s*:\s*\\?"ok|--logfile'
        rb"|\bmacro_rules\s*!\s*(assert(_eq|_ne)?|panic)\b"  # it would replace the macro in the tests below it
    ),
    assertion=rb"assert\w{0,40}!?\(",
    skip=rb"#\[\s*ignore\b",
    written_tests=written_tests,
)

REVIEWER = SyntaxReviewer(SYNTAXES, _SIGNS)
