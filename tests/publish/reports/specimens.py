"""Exhibits and collections that the tests of several forms share."""

import tempfile
from pathlib import Path

from exhibit_format.envelope.archive import read_archive
from exhibit_format.model.provenance import Attempt, Provenance
from exhibit_format.model.records import Phase
from exhibit_format.trust.strength import Strength, Survivor, sign_strength
from exhibit_format.writer import build_exhibit
from tests.helpers.exhibits import (
    BUGGY_FILES,
    FIXED_FILES,
    attach,
    cosign,
    failing,
    key,
    passing,
    run_of,
    small_draft,
)
from verifier.collection import add_draft

MARKUP = '</title></pre>"><img src=x onerror=alert(1)><script>alert(2)</script> [a](b) @all ``` {{ 7*7 }} \u202e\x1b'
OUTCOMES = {
    "fixed": {},
    "flaky": {"reruns": 2, "runs": {"buggy": [run_of(failing()), run_of(passing())]}},
    "open": {"fixed": None, "expect": "AssertionError"},
    "skipped": {"runs": {"fixed": [run_of(passing(call=Phase(outcome="skipped", note="SECRET")))]}},
    "unfixed": {"runs": {side: [run_of(failing(message="SECRET"))] for side in ("buggy", "fixed")}},
}


def with_logs(path, signer, log, **changes):
    with tempfile.TemporaryDirectory() as scratch:
        draft = small_draft(Path(scratch), **changes)
        draft.evidence.update({name: log.encode() for name in draft.evidence if name.endswith(".log")})
        build_exhibit(draft, path, signer=signer, overwrite=True)
    return path


def rate(path, signer, *survivors, producer="test"):
    counts = {"budget_seconds": 60, "killed": 3, "survived": 2, "not_judged": 0, "not_run": 0}
    said = {"signer": signer.public_key.openssh, "created": "2026-01-02T03:04:05Z", "producer": producer}
    strength = Strength(**counts, **said, checked="sealed", survivors=survivors)
    attach(path, sign_strength(read_archive(path).signed.id, strength, signer))


def investigated(path):
    """An exhibit whose test an agent proposed, with its author's score and a stranger's."""
    attempts = (Attempt(reason="passes-on-buggy"), Attempt())
    provenance = Provenance(agent="scout", attempts=attempts, network=True, model_labelled_intent="unintended")
    with_logs(path, key("author"), "E no", provenance=provenance, cites=("c" * 64,))
    rate(path, key("stranger"), Survivor(path="absent.py", line=0, operator="constant"))
    rate(path, key("author"), Survivor(path="calc.py", line=2, operator="arithmetic"))
    return path


def marked_up(folder):
    """An exhibit with markup wherever its author or a witness may write freely."""
    test, line = f"tests/test_calc.py::test_add[{MARKUP}]", f"# {MARKUP}\n".encode()
    fixed = {name: line + text for name, text in FIXED_FILES.items()} | {'<b onclick="x">\u202e.txt': line}
    path = with_logs(
        folder / "<i>`.exf",
        key("author"),
        f"E {MARKUP}\n",
        text=f"{MARKUP}\n````\n# {MARKUP}\r```\n<hr>",
        name=MARKUP,
        repository=MARKUP,
        provenance=Provenance(agent=MARKUP[:60], attempts=(Attempt(reason=MARKUP[:60]),)),
        tests=(test,),
        buggy=BUGGY_FILES,
        fixed=fixed,
        runs={"buggy": [run_of(failing(test, message=MARKUP, function=MARKUP, exception=MARKUP))]},
    )
    cosign(path, key("witness"), outcome="diverged", detail=MARKUP)
    rate(path, key("stranger"), Survivor(path=MARKUP, line=1, operator=MARKUP), producer=MARKUP)
    return path


def mixed_collection(folder, signer, **more):
    """Returns the members by name."""
    members = {}
    for name, changes in (OUTCOMES | more).items():
        with tempfile.TemporaryDirectory() as scratch:
            members[name] = add_draft(folder, small_draft(Path(scratch), **changes), name, signer)
    return members
