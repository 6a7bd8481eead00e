"""Opening an exhibit to read it. Its signer need not be trusted for that, but the reader is told."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from exhibit_format.archive import read_archive
from exhibit_format.claims.evidence import log_path
from exhibit_format.claims.flip import BUGGY, FIXED
from exhibit_format.errors import Untrusted
from exhibit_format.reader import Opened, open_trusted
from exhibit_format.trust import Trust, TrustPolicy, decide, weigh
from verifier.diff import FileDiff, diff_trees
from verifier.remarks import remarks_on


@dataclass(frozen=True)
class Inspection:
    """`distrust` is why the caller's policy is not met, if it is not."""

    opened: Opened
    distrust: Untrusted | None

    @property
    def warnings(self) -> list[str]:
        contents = self.opened.contents
        admitted = not contents.case.judgement.reason
        return remarks_on(contents.case, self.opened.predicate.run, contents.builds) if admitted else []

    def diffs(self, *, tests: bool) -> list[FileDiff]:
        """What the fixed state changes, in the test files or in all the others."""
        states, sides = self.opened.contents.states, self.opened.contents.case.sides
        if FIXED not in states:
            return []
        every = states[BUGGY].files.keys() | states[FIXED].files.keys()
        return diff_trees(states[BUGGY], states[FIXED], [path for path in every if sides.is_test_file(path) == tests])

    def log(self, side: str, number: int = 1) -> str | None:
        evidence, path = self.opened.contents.evidence, log_path(side, number)
        return evidence.read(path).decode(errors="replace") if evidence.is_file(path) else None


def inspect_exhibit(path: Path, policy: TrustPolicy, now: datetime) -> Inspection:
    archive, distrust = read_archive(path), None
    signer, attestations = archive.signed.signer, list(archive.attestations.values())
    try:
        trust = decide(policy, signer, attestations, now)
    except Untrusted as error:
        trust, distrust = Trust("any-signer", None, weigh(policy, signer, attestations, now)), error
    return Inspection(open_trusted(archive, trust, keep_files=True), distrust)
