"""Opening an exhibit to read it. Its signer need not be trusted for that, but the reader is told."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from exhibit_format.envelope.archive import Archive, read_archive
from exhibit_format.errors import Untrusted
from exhibit_format.git.objects import read_blob_part
from exhibit_format.git.trees import Tree, changed_paths
from exhibit_format.limits import LOG_END_BYTES, MIB
from exhibit_format.reader import Opened, open_trusted
from exhibit_format.rules.evidence import log_path
from exhibit_format.trust.policy import Trust, TrustPolicy, decide, weigh
from exhibit_format.trust.timestamps import read_timestamps
from verifier.ecosystems.registry import SOURCE_SUFFIXES
from verifier.publish.reports.redaction import without_quotations
from verifier.source.diff import Comparison, compare_trees
from verifier.support.wording import HOW_TO_GET_ALL
from verifier.trial.basis import Basis, basis_of
from verifier.trial.concerns import Concern, concerns_of_exhibit
from verifier.trial.remarks import remarks_on
from verifier.verify.ratings import Rating, ratings_of
from verifier.verify.verifying import remarks_on_witnesses

_MAX_SOURCE_BYTES = 8 * MIB
_LOG_END_LINES = 25_000
_WITHHELD = "a public report leaves out the details"


@dataclass(frozen=True)
class Inspection:
    """An exhibit that is open for a report.

    `distrust` is why the caller's `policy` is not met at `now`, if it is not. A `public` one gives no source or log.
    """

    opened: Opened
    distrust: Untrusted | None
    policy: TrustPolicy
    now: datetime
    public: bool = False
    ratings: tuple[Rating, ...] = ()

    @property
    def trusted(self) -> bool:
        return not self.distrust and self.opened.trust.basis != "any-signer"

    @property
    def revoked(self) -> bool:
        """Whether the signer's key is revoked."""
        return self.opened.archive.signed.signer.fingerprint in self.policy.revoked

    @property
    def witness_keys(self) -> tuple[str, ...]:
        """The fingerprint of each witness, trusted or not."""
        return tuple(sorted({each.attestation.signer.fingerprint for each in self.opened.trust.witnesses}))

    def for_the_public(self) -> "Inspection":
        """Return the inspection with no source, log or quotation, so that no report has to remember to omit them."""
        distrust = self.distrust
        if distrust and distrust.reason == "witness-dissent":  # its message repeats the failure that the witness saw
            distrust = Untrusted(distrust.reason, "a trusted witness could not reproduce it")
        return replace(self, opened=without_quotations(self.opened), distrust=distrust, public=True)

    @cached_property
    def warnings(self) -> list[str]:
        """The remarks on the claim, if the judge admits it, and on its witnesses."""
        contents = self.opened.contents
        predicate = self.opened.predicate
        remarks = []
        if contents.case.judgement.verdict != "UNCERTAIN":
            remarks = remarks_on(contents.case, predicate.run, predicate.environment, contents.builds)
        return remarks + remarks_on_witnesses(self.opened)

    @cached_property
    def basis(self) -> Basis:
        """What the recorded verdict rests on."""
        return basis_of(self.opened.contents.case)

    @cached_property
    def concerns(self) -> list[Concern]:
        """The concerns. A message can quote source, so the public gets only each code and its place."""
        concerns = concerns_of_exhibit(self.opened)
        if not self.public:
            return concerns
        places = dict.fromkeys((concern.code, concern.path) for concern in concerns)
        return [Concern(code, path, f"Look at {path or 'the change'}; {_WITHHELD}.") for code, path in places]

    @property
    def compared(self) -> list[Tree]:
        """The earlier state, and the later one if there is one."""
        contents = self.opened.contents
        return [contents.states[side] for side in contents.case.sides.trees]

    def diffs(self, *, tests: bool) -> Comparison:
        """Return what the later state changes, in the test files or in all the others."""
        if self.public or len(self.compared) == 1:
            return Comparison()
        old, new = self.compared
        return compare_trees(old, new, self._changed[tests], SOURCE_SUFFIXES)

    @cached_property
    def _changed(self) -> dict[bool, list[str]]:
        """The paths that differ between the states, by whether they are test files."""
        old, new = self.compared
        is_test_file = self.opened.contents.case.sides.is_test_file
        changed: dict[bool, list[str]] = {False: [], True: []}
        for path in changed_paths(old.files, new.files):
            changed[is_test_file(path)].append(path)
        return changed

    def source(self, tree: Tree, path: str) -> str | None:
        """Return a file's text, or None if it is absent, withheld or too large."""
        readable = not self.public and tree.is_file(path) and tree.size(path) <= _MAX_SOURCE_BYTES
        return tree.read(path).decode(errors="replace") if readable else None

    def log(self, side: str, number: int = 1) -> str | None:
        """Return the log of one run, or None if it is absent or withheld."""
        return self.evidence_text(log_path(side, number))

    def evidence_text(self, path: str) -> str | None:
        """Return a log of the evidence, with a line in place of its middle if it is very long."""
        evidence = self.opened.contents.evidence
        if self.public or not evidence.is_file(path):
            return None
        return _both_ends(evidence, path).decode(errors="replace")


def _both_ends(evidence: Tree, path: str) -> bytes:
    """Return the start and the end of a file, each bounded in bytes and in lines, and say what lies between."""
    oid = evidence.files[path].oid
    size = evidence.size(path)
    head = read_blob_part(evidence.objects, oid, 0, LOG_END_BYTES)
    head = b"\n".join(head.split(b"\n", _LOG_END_LINES)[:_LOG_END_LINES])
    tail = read_blob_part(evidence.objects, oid, max(len(head), size - LOG_END_BYTES), LOG_END_BYTES)
    tail = b"\n".join(tail.rsplit(b"\n", _LOG_END_LINES)[-_LOG_END_LINES:])
    between = size - len(head) - len(tail)
    gap = f"\n[... {between:,} bytes left out; {HOW_TO_GET_ALL} ...]\n" if between else ""
    return head + gap.encode() + tail


def inspect_exhibit(path: Path, policy: TrustPolicy, now: datetime) -> Inspection:
    """Open an exhibit's file for a report, whoever signed it."""
    return inspect_archive(read_archive(path), policy, now)


def inspect_archive(archive: Archive, policy: TrustPolicy, now: datetime) -> Inspection:
    """Open an archive for a report, and note whether it meets the policy."""
    distrust = None
    signer = archive.signed.signer
    attestations = list(archive.attestations.values())
    timestamps = read_timestamps(archive, policy)
    try:
        trust = decide(policy, signer, attestations, now, timestamps)
    except Untrusted as error:
        trust = Trust("any-signer", None, weigh(policy, signer, attestations, now), timestamps)
        distrust = error
    opened = open_trusted(archive, trust, keep_files=True)
    return Inspection(opened, distrust, policy, now, ratings=ratings_of(archive, policy, now))
