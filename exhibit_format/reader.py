"""Opening an exhibit. Verifying is the way to its contents (spec §9)."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from exhibit_format.contents import Contents, read_contents
from exhibit_format.envelope.archive import Archive, read_archive
from exhibit_format.envelope.keys import PublicKey
from exhibit_format.errors import UsageError
from exhibit_format.git.source import State
from exhibit_format.git.withheld import withheld_paths
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.flip2 import Verdict2, Waiver, waivers_of
from exhibit_format.model.statement import Predicate
from exhibit_format.rules.decoding import read_predicate
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.trust.policy import Trust, TrustPolicy, decide, trusted_time
from exhibit_format.trust.timestamps import read_timestamps


@dataclass(frozen=True)
class Opened:
    """All that opening an exhibit found. The toolkit works with this; programs get a `VerifiedExhibit`."""

    archive: Archive
    trust: Trust
    predicate: Predicate
    blobs: Mapping[str, BlobFile]  # those in the file
    contents: Contents

    @property
    def id(self) -> str:
        return self.archive.signed.id

    @property
    def flip(self) -> FlipCase:
        """The flip's case. Raises `UsageError` for a mission, for commands that need a bug and its fix."""
        case = self.contents.case
        if not isinstance(case, FlipCase):
            message = f"{self.archive.path} grades an agent's mission, and this job needs the exhibit of a bug"
            raise UsageError("not-a-flip", message, "verify, witness, show, unpack and shell work on a mission")
        return case


def trust_archive(archive: Archive, policy: TrustPolicy, now: datetime) -> Trust:
    """Return why an intact archive meets the policy, or raise `Untrusted`."""
    attestations = list(archive.attestations.values())
    return decide(policy, archive.signed.signer, attestations, now, read_timestamps(archive, policy))


def open_archive(archive: Archive, policy: TrustPolicy, now: datetime | None = None, *, keep_files: bool) -> Opened:
    """Decide whether an intact archive meets the policy, then read and judge its contents."""
    # Step 7. Ahead of decompression, so that a stranger's bytes never reach zstd.
    trust = trust_archive(archive, policy, now or datetime.now(UTC))
    return open_trusted(archive, trust, keep_files=keep_files)


def open_trusted(archive: Archive, trust: Trust, *, keep_files: bool) -> Opened:
    """Read and judge the contents of an archive whose trust has been settled."""
    predicate = read_predicate(archive.statement, archive.header)  # step 8
    members = archive.blobs
    blobs = {
        blob.sha256: BlobFile(blob, archive.path, members[blob.sha256].offset)
        for blob in predicate.blobs
        if blob.sha256 in members
    }
    contents = read_contents(predicate, blobs, keep_files=keep_files)  # steps 9 to 15
    return Opened(archive, trust, predicate, blobs, contents)


class VerifiedExhibit:
    """An exhibit that is intact, meets the caller's policy, and has records that support its verdict.

    Nothing was run: the records are the author's word until someone replays them. Check `verdict` before use,
    since a true record of an `UNCERTAIN` claim opens too.
    """

    def __init__(self, opened: Opened) -> None:
        self._opened = opened

    @property
    def id(self) -> str:
        """The SHA-256 of the signed statement, in hex."""
        return self._opened.id

    @property
    def author(self) -> PublicKey:
        """The key that signed the exhibit."""
        return self._opened.archive.signed.signer

    @property
    def witnesses(self) -> frozenset[PublicKey]:
        """The trusted keys, other than the author's, that reproduced the claim."""
        return frozenset(witness.attestation.signer for witness in self._opened.trust.witnesses if witness.counts)

    @property
    def trusted_time(self) -> datetime | None:
        """The earliest time by which an authority under the policy's `tsa_roots` saw the signature, or None."""
        return trusted_time(self._opened.trust.timestamps)

    @property
    def claim(self) -> str:
        """The claim in the author's words."""
        return self._opened.predicate.claim.text

    @property
    def verdict(self) -> Verdict2:
        """What the rules make of the records."""
        return self._opened.contents.case.judgement.verdict

    @property
    def reason(self) -> str | None:
        """The code that says why the verdict is UNCERTAIN or FAILED, or None."""
        return self._opened.contents.case.judgement.reason

    @property
    def rules(self) -> str:
        """The name of the rules that gave the verdict, such as `flip/2`."""
        return self._opened.predicate.claim.rules

    @property
    def waivers(self) -> tuple[Waiver, ...]:
        """The rules that the author set aside. With any of them, the verdict is at best QUALIFIED."""
        return waivers_of(self._opened.predicate.claim)

    @property
    def tests(self) -> tuple[str, ...]:
        """The ids of the tests that the claim names."""
        return self._opened.predicate.claim.tests

    @property
    def states(self) -> dict[str, State]:
        """The tree and the commit of each state, by its name."""
        return dict(self._opened.predicate.source.states)

    @property
    def withheld(self) -> list[str]:
        """The files that the commits have and the exhibit leaves out. The tests ran without them."""
        return withheld_paths(self._opened.contents.states.values())

    def paths(self, state: str) -> list[str]:
        """Return the paths of the files and links of one state as it was committed, without withheld files."""
        tree = self._opened.contents.states[state]
        return [path for path, entry in tree.files.items() if entry.oid in tree.objects.blobs]

    def read(self, state: str, path: str) -> bytes:
        """Return the bytes of one file of a state."""
        return self._opened.contents.states[state].read(path)


def open_exhibit(path: str | os.PathLike[str], *, trust: TrustPolicy, now: datetime | None = None) -> VerifiedExhibit:
    """Return the exhibit in a file, if it is intact and meets the policy at the time `now`.

    Raises `Rejected`, `Untrusted`, `CannotRun` for a kind this version does not know, or `UsageError`.
    """
    return VerifiedExhibit(open_archive(read_archive(Path(path)), trust, now, keep_files=True))
