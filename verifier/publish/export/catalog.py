"""What a bag says about each member, whatever its kind of claim."""

from collections import Counter
from dataclasses import dataclass, field

from exhibit_format.envelope.keys import PublicKey
from exhibit_format.git.source import State
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.reader import Opened
from verifier.collection import Member


@dataclass(frozen=True)
class Entry:
    """`seconds` is what the author's recorded runs took, one after another."""

    id: str
    name: str | None
    kind: str
    verdict: str
    claim: str
    repository: str | None
    swhids: dict[str, list[str]]
    platform: str | None
    seconds: float

    @property
    def label(self) -> str:
        return self.name or self.id[:12]


@dataclass
class Catalog:
    entries: list[Entry] = field(default_factory=list)
    authors: set[PublicKey] = field(default_factory=set)
    witnesses: set[PublicKey] = field(default_factory=set)

    def add(self, member: Member, opened: Opened) -> None:
        predicate, case = opened.predicate, opened.contents.case
        environment, is_sha1 = predicate.environment, opened.contents.objects.hash_format == "sha1"
        self.authors.add(opened.archive.signed.signer)
        self.witnesses.update(each.signer for each in opened.archive.attestations.values())
        entry = Entry(
            id=member.id,
            name=member.name,
            kind=str(predicate.claim.__struct_config__.tag),
            verdict=case.judgement.verdict,
            claim=predicate.claim.text,
            repository=predicate.source.repository,
            swhids={name: _swhids(state) for name, state in predicate.source.states.items() if is_sha1},
            platform=environment.runtime.platform if isinstance(environment, PythonEnvironment) else None,
            seconds=sum(run.milliseconds for runs in case.records.runs.values() for run in runs) / 1000,
        )
        self.entries.append(entry)

    @property
    def swhids(self) -> list[str]:
        """One for each distinct state: its commit's if it has one, or else its tree's."""
        return list(dict.fromkeys(ids[0] for entry in self.entries for ids in entry.swhids.values()))


def verdicts_text(verdicts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.most_common())


def unproven_warnings(verdicts: Counter[str]) -> list[str]:
    others = verdicts - Counter(VERIFIED=verdicts["VERIFIED"])
    return [f"not every member is VERIFIED: it includes {verdicts_text(others)}"] if others else []


def description(verdicts: Counter[str], index_id: str) -> str:
    return (
        "Signed exhibits, each with source code, tests and the records of their runs, "
        f"which `exf verify` checks offline. Verdicts: {verdicts_text(verdicts)}. "
        f"The id of the collection's signed index is {index_id}."
    )


def _swhids(state: State) -> list[str]:
    return [*([f"swh:1:rev:{state.commit}"] if state.commit else []), f"swh:1:dir:{state.tree}"]
