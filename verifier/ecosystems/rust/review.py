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
    pins={
        "Cargo.lock": rb'^name = "(?P<name>[^"\n]+)"\r?\nversion = "(?P<version>[^"\n]+)"\r?\nsource',
        # For a project without a lock file. A dependency with a path is the project's own.
        "Cargo.toml": (
            rb"^(?!(rust-)?version\b|edition\b|resolver\b|[^\n]*\bpath\b)(?P<name>[\w-]+) *= *"
            rb'(\{[^\n]*?version *= *)?"(?P<version>[=^~]?\d[^"\n]*)"'
        ),
    },
)

REVIEWER = SyntaxReviewer(SYNTAXES, _SIGNS)
