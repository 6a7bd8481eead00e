"""What a bag says about each member, whatever its kind of claim."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

from exhibit_format.envelope.keys import PublicKey
from exhibit_format.git.source import State
from exhibit_format.model.fields import kind_of
from exhibit_format.reader import Opened
from verifier.collection import Member
from verifier.ecosystems.registry import describe_environment
from verifier.publish.export.dating import date_fields
from verifier.support.timestamps import TimestampFields
from verifier.trial.basis import basis_of
from verifier.trial.concerns import concerns_of_exhibit


@dataclass(frozen=True)
class Entry:
    """One member of a bag. `seconds` is what the author's recorded runs took, one after another."""

    id: str
    name: str | None
    kind: str
    verdict: str
    claim: str
    repository: str | None
    swhids: dict[str, list[str]]
    platform: str | None
    seconds: float
    rules: str
    grade: str | None
    waivers: list[str]
    concern_codes: list[str]
    withheld_files: int
    trusted_time: str | None
    timestamps: list[TimestampFields]

    @property
    def label(self) -> str:
        return self.name or self.id[:12]


@dataclass
class Catalog:
    """The members of a bag, and the keys that signed them."""

    entries: list[Entry] = field(default_factory=list)
    authors: set[PublicKey] = field(default_factory=set)
    witnesses: set[PublicKey] = field(default_factory=set)

    def add(self, member: Member, opened: Opened) -> None:
        predicate = opened.predicate
        case = opened.contents.case
        environment = describe_environment(predicate.environment)
        is_sha1 = opened.contents.objects.hash_format == "sha1"  # Software Heritage knows no other ids
        runs = itertools.chain.from_iterable(case.records.runs.values())
        self.authors.add(opened.archive.signed.signer)
        self.witnesses.update(each.signer for each in opened.archive.attestations.values())
        basis = basis_of(case)
        entry = Entry(
            id=member.id,
            name=member.name,
            kind=kind_of(predicate.claim),
            verdict=case.judgement.verdict,
            claim=predicate.claim.text,
            repository=predicate.source.repository,
            swhids={name: _swhids(state) for name, state in predicate.source.states.items() if is_sha1},
            platform=environment.platform if environment else None,
            seconds=sum(run.milliseconds for run in runs) / 1000,
            rules=basis.rules,
            grade=basis.grade,
            waivers=list(basis.waived),
            concern_codes=sorted({concern.code for concern in concerns_of_exhibit(opened)}),
            withheld_files=len(basis.withheld),
            **date_fields(opened),
        )
        self.entries.append(entry)

    @property
    def swhids(self) -> list[str]:
        """A Software Heritage id for each distinct state: its commit's if it has one, or else its tree's."""
        firsts = []
        for entry in self.entries:
            firsts += [ids[0] for ids in entry.swhids.values()]
        return list(dict.fromkeys(firsts))


def verdicts_text(verdicts: Counter[str]) -> str:
    """Return how many members have each verdict, in words."""
    return ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.most_common())


def unproven_warnings(verdicts: Counter[str]) -> list[str]:
    """Return a warning if some member is not VERIFIED."""
    others = verdicts - Counter(VERIFIED=verdicts["VERIFIED"])
    return [f"not every member is VERIFIED: it includes {verdicts_text(others)}"] if others else []


def description(verdicts: Counter[str], index_id: str) -> str:
    """Return the paragraph that describes a collection in a repository's record."""
    return (
        "Signed exhibits, each with source code, tests and the records of their runs, "
        f"which `exf verify` checks offline. Verdicts: {verdicts_text(verdicts)}. "
        f"The id of the collection's signed index is {index_id}."
    )


def _swhids(state: State) -> list[str]:
    tree = f"swh:1:dir:{state.tree}"
    return [f"swh:1:rev:{state.commit}", tree] if state.commit else [tree]
