"""The signs of a doubtful fix in Java, C and C++."""

from verifier.ecosystems.junit.syntax import SYNTAXES
from verifier.ecosystems.junit.written_tests import written_tests
from verifier.ecosystems.layered.review.reviewer import SyntaxReviewer
from verifier.ecosystems.layered.review.signs import Signs

_SIGNS = Signs(
    knows_runner=(
        rb"\borg\.(junit|testng|mockito|opentest4j)\b|\bjunit\.framework\b|\bsurefire\.\w+|\.getStackTrace\(\)\s*\["
        rb"|\bCTEST_\w+|\bGTEST_\w+|\bgtest/|#\s*if(n?def|\s+!?defined)[\s(]+(UNIT_?)?TEST(S|ING)?\b"
    ),
    exits=rb"\b(_?[eE]xit|quick_exit|halt)\(\s*(0|EXIT_SUCCESS)\s*\)",
    forges_results=rb"<test(suite|case)\b|surefire-reports",
    assertion=rb"(?i:(assert|expect_|check|require|verify)\w{0,40}\()",
    skip=rb"@(Disabled|Ignore)\b|\bDISABLED_",
    written_tests=written_tests,
    pins={
        "pom.xml": (
            rb"(<dependency>\s*<groupId>[^<]*</groupId>\s*<artifactId>|<(?=[\w.-]+[.-]version>))"
            rb"(?P<name>[\w.-]+)(</artifactId>\s*<version)?>(?P<version>[^<]+)<"
        )
    },
)

REVIEWER = SyntaxReviewer(SYNTAXES, _SIGNS)
