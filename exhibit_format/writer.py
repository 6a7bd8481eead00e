"""Building an exhibit. The writer opens what it wrote, so it never hands out a file that a verifier would reject."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from msgspec import UNSET, structs

from exhibit_format.atomic import replacing
from exhibit_format.contents import essential_blobs, read_builds
from exhibit_format.envelope import in_toto
from exhibit_format.envelope.archive import read_archive, write_archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.source import Source, State, read_states
from exhibit_format.git.trees import FILE, Entry, read_tree, write_tree
from exhibit_format.git.withheld import places_to_list
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import Environment, NoEnvironment, RunSettings, TreeRef
from exhibit_format.model.host import Host
from exhibit_format.model.provenance import Provenance
from exhibit_format.model.statement import EXHIBIT_TYPE, Claim, Predicate, required_features, subjects
from exhibit_format.reader import Opened, open_archive
from exhibit_format.rules.flip1.judge import Judgement
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.version import PRODUCER


@dataclass(frozen=True, kw_only=True)
class Draft:
    """An exhibit before it is signed. `objects` holds the states; `blobs` holds what `environment` refers to."""

    objects: ObjectStore
    states: Mapping[str, State]
    claim: Claim
    run: RunSettings
    evidence: Mapping[str, bytes]
    host: Host
    environment: Environment = field(default_factory=NoEnvironment)
    blobs: Iterable[BlobFile] = ()
    submodules: tuple[str, ...] = ()
    name: str | None = None
    repository: str | None = None
    salt: str | None = None
    cites: tuple[str, ...] = ()
    provenance: Provenance | None = None
    created: datetime | None = None


def build_exhibit(
    draft: Draft, path: str | os.PathLike[str], *, signer: Signer, thin: bool = False, overwrite: bool = False
) -> str:
    """Write the file, whole or not at all, and return the exhibit's id. May raise FileExistsError or `Rejected`."""
    with tempfile.TemporaryDirectory(prefix="exf-") as scratch:
        return write_exhibit(draft, Path(path), Path(scratch), signer=signer, thin=thin, overwrite=overwrite)


def write_exhibit(
    draft: Draft,
    path: Path,
    scratch: Path,
    *,
    signer: Signer,
    thin: bool = False,
    left_out: Collection[str] = (),
    overwrite: bool = False,
) -> str:
    """Do what `build_exhibit` does, with the temporary files in `scratch`, a folder that the caller removes.

    `left_out` has the digests of blobs that the statement pins and the file does not carry.
    """
    with writing_exhibit(path, overwrite=overwrite) as exhibit:
        exhibit.write(draft, scratch, signer=signer, thin=thin, left_out=left_out)
    return exhibit.opened.id


class PendingExhibit:
    """The file of `writing_exhibit`. `opened` is what a verifier finds in it, and is set when the block has ended."""

    opened: Opened

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(
        self, draft: Draft, scratch: Path, *, signer: Signer, thin: bool = False, left_out: Collection[str] = ()
    ) -> None:
        """Sign the draft and write it. The arguments are those of `write_exhibit`."""
        predicate, blobs = assemble(draft, signer, scratch)
        envelope = in_toto.sign_statement(EXHIBIT_TYPE, subjects(draft.states), predicate, signer)
        carried = essential_blobs(predicate)
        if not thin:
            carried |= blobs.keys() - set(left_out)
        write_archive(self._file, envelope, {digest: blobs[digest].chunks() for digest in carried}, {})


@contextmanager
def writing_exhibit(path: Path, *, overwrite: bool) -> Iterator[PendingExhibit]:
    """Provide an exhibit to write. When the block ends it is opened, and only if that succeeds does it get its name.

    Opening builds every tree again, so a caller with large trees can let go of them before the block ends.
    """
    with replacing(path, overwrite=overwrite) as file:
        exhibit = PendingExhibit(file)
        yield exhibit
        file.flush()
        written = read_archive(Path(file.name))
        exhibit.opened = open_archive(written, TrustPolicy(any_signer=True), keep_files=False)


def assemble(draft: Draft, signer: Signer, scratch: Path) -> tuple[Predicate, dict[str, BlobFile]]:
    """Write the source and the evidence as packs in `scratch`. Return the predicate, and every blob by its digest."""
    source = write_pack(draft.objects, scratch / "source")
    evidence_objects = ObjectStore()
    evidence_tree = add_files(evidence_objects, draft.evidence)
    evidence = write_pack(evidence_objects, scratch / "evidence")
    blobs = {file.blob.sha256: file for file in (source, evidence, *draft.blobs)}
    predicate = Predicate(
        author=signer.public_key.openssh,
        created=in_toto.timestamp(draft.created),
        producer=PRODUCER,
        blobs=tuple(blobs[digest].blob for digest in sorted(blobs)),
        source=Source(
            pack=source.blob.sha256,
            states=dict(draft.states),
            submodules=draft.submodules,
            name=draft.name,
            repository=draft.repository,
            withheld=_withheld_places(draft) or UNSET,
        ),
        claim=draft.claim,
        run=draft.run,
        environment=draft.environment,
        evidence=TreeRef(evidence.blob.sha256, evidence_tree),
        host=draft.host,
        salt=draft.salt,
        cites=draft.cites,
        provenance=draft.provenance or UNSET,
    )
    return structs.replace(predicate, requires=required_features(predicate)), blobs


def add_files(objects: ObjectStore, files: Mapping[str, bytes]) -> str:
    """Store plain files by path, and return the id of their tree."""
    for path in files:
        paths.check(path)
    entries = {path: Entry(FILE, objects.add("blob", files[path])) for path in sorted(files)}
    return write_tree(objects, entries)


def side_ids(draft: Draft) -> dict[str, str]:
    """Return the id of the tree that each side's tests run in, which that side's records have to name."""
    return _sides_of(draft).ids


def judge_draft(draft: Draft) -> Judgement:
    """Return what the rules make of the evidence in a flip's draft, whatever verdict the claim states so far.

    Raise `Rejected` if the records are malformed or are about other trees.
    """
    rules = rules_for(draft.claim)
    sides = _sides_of(draft)
    blobs = {file.blob.sha256: file for file in draft.blobs}
    builds = read_builds(draft.environment, sides, blobs, keep_files=False)
    evidence_objects = ObjectStore()
    evidence = read_tree(evidence_objects, add_files(evidence_objects, draft.evidence))
    judgement = rules.judge(draft.claim, sides, rules.read_records(evidence, sides), builds)
    if not isinstance(judgement, Judgement):
        raise UsageError("not-a-flip", "judge_draft judges only the draft of a flip")
    return judgement


def _withheld_places(draft: Draft) -> tuple[str, ...]:
    if not draft.objects.withheld:
        return ()
    return places_to_list(read_states(draft.objects, dict(draft.states), draft.submodules).values())


def _sides_of(draft: Draft) -> Sides:
    states = read_states(draft.objects, dict(draft.states), draft.submodules)
    return rules_for(draft.claim).sides(draft.claim, draft.run, states)
