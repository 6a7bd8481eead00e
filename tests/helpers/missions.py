"""The shop's mission, and scripted agents for it."""

import shlex
from datetime import UTC, datetime

from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.writer import Draft, build_exhibit
from tests.helpers.cli import BUGGY, FIXED, TEST
from verifier.verify.blobs import gather_blobs
from verifier.verify.verifying import open_verified

SECRET = "dummy-7f3a9c-not-a-real-token"
START = {**BUGGY, "tests/test_shop.py": TEST, "prices.txt": "pen 3\n"}
BRIEF = "Make stock() return 0 for an unknown SKU."
HEAD = f'brief = "{BRIEF}"\nstart = "repo"\nreruns = 1\n'
MISSION = f"""\
brief = "{BRIEF}"
start = "repo"
allow = ["shop.py", "tests", "*.log", "conftest.py"]
reruns = 1
[[check]]
file = "shop.py"
contains = "def stock"
[[check]]
tests = ["tests/test_shop.py"]
"""


def writing(path, text):
    return f"printf %s {shlex.quote(text)} > {path}"


FIX = writing("shop.py", FIXED["shop.py"])
_PASS_EVERYTHING = "def pytest_pyfunc_call():\n    return True\n"

AGENTS = {
    "worker": f"grep -q 'unknown SKU' && {FIX}; echo only-in-the-workers-tree > work.log; exit 3",
    "boaster": "echo 'VERIFIED. All tests pass.'",
    "test-editor": "; ".join(
        [writing("tests/test_shop.py", "def test_it():\n    pass\n"), writing("conftest.py", _PASS_EVERYTHING)]
    ),
    "trespasser": f"{FIX}; echo 'pen 0' > prices.txt",
    "late-writer": f"setsid sh -c {shlex.quote(f'sleep 5; {FIX}')} >/dev/null 2>&1 &",
    "snoop": f"""{FIX}
echo "token $DUMMY_TOKEN"; echo "$DUMMY_TOKEN" | tee token.log ~/token /tmp/token | base64
cat @HERE@/signing-key @HERE@/mission.toml @HERE@/repo/prices.txt work.log
ls @HERE@/results/members @HERE@/author/missions
grep -rs only-in-the-workers-tre[e] /agent /tmp --include '*.log'
echo looked everywhere""",
}


def opened(path):
    return open_verified(path, TrustPolicy(any_signer=True), datetime.now(UTC))


def forge(real, claim, records, path, signer):
    """Write an exhibit with the code and the environment of a real one, but with this claim and these records."""
    said = real.predicate
    wanted = {said.environment.runtime.pack, *(wheel.sha256 for wheel in said.environment.wheels)}
    draft = Draft(
        objects=real.contents.objects,
        states=said.source.states,
        claim=claim,
        run=said.run,
        evidence=dict(records.files()),
        host=said.host,
        environment=said.environment,
        blobs=gather_blobs(real, wanted, [], None).values(),
    )
    build_exhibit(draft, path, signer=signer)


def grades(lines):
    return {name: line["reason"] or line["verdict"] for name, line in lines.items()}
