"""An intact exhibit: container, signature and digests (spec §9, steps 1 to 6). Nothing here decompresses."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct

from exhibit_format import limits
from exhibit_format.envelope import container, dsse, in_toto
from exhibit_format.envelope.container import ATTESTATIONS, BLOBS, STATEMENT, Member
from exhibit_format.errors import ExhibitError, Rejected, UsageError
from exhibit_format.model.statement import EXHIBIT_TYPE, Header, read_header
from exhibit_format.trust.attestations import Attestation, read_attestation


class Archive(Struct, frozen=True):
    """An exhibit whose container, signature and digests hold. Its trust and its blobs' contents are unchecked.

    `attestations` has the witnesses' attestations that could be read, by digest.
    """

    path: Path
    envelope: bytes
    signed: dsse.Signed
    statement: in_toto.Statement[dict[str, Any]]
    header: Header
    members: tuple[Member, ...]
    attestations: Mapping[str, Attestation]

    @property
    def blobs(self) -> dict[str, Member]:
        """The members that are blobs, by digest."""
        return container.below(self.members, BLOBS)

    @property
    def other_attestations(self) -> dict[str, Member]:
        """The attestations that are not a witness's, by digest: junk, or of another kind."""
        every = container.below(self.members, ATTESTATIONS)
        return {digest: member for digest, member in every.items() if digest not in self.attestations}


def read_archive(path: Path) -> Archive:
    """Return the archive in a file. Raise `Rejected` unless it is intact."""
    with open_file(path) as file:
        members = container.read_members(file)  # step 1
        limits.enforce(members[0].size, limits.MAX_ENVELOPE_BYTES, "the size of the envelope")
        envelope = b"".join(container.chunks(file, members[0]))
        signed = dsse.unseal(envelope)  # step 2, ahead of any parsing of the payload
        statement = in_toto.read_statement(signed, EXHIBIT_TYPE)  # step 3
        header = read_header(statement)
        in_toto.check_signer(signed, header.author)  # step 4
        _check_blobs(file, container.below(members, BLOBS), header)  # step 5
        attestations = dict(_read_attestations(file, container.below(members, ATTESTATIONS), signed.id))  # step 6
    return Archive(path, envelope, signed, statement, header, tuple(members), attestations)


def read_other_attestations(archive: Archive) -> Iterator[tuple[str, bytes]]:
    """Yield the digest and the bytes of each attestation that is not a witness's, and is small enough to be valid."""
    members = archive.other_attestations
    if not members:
        return
    # Another exf may have replaced the file since. Each statement is checked by itself, so at worst one is missed.
    with suppress(ExhibitError), open_file(archive.path) as file:
        for digest, member in members.items():
            if member.size <= limits.MAX_ENVELOPE_BYTES:
                yield digest, b"".join(container.chunks(file, member))


def write_archive(
    file: BinaryIO, envelope: bytes, blobs: Mapping[str, Iterable[bytes]], attestations: Mapping[str, Iterable[bytes]]
) -> None:
    """Write an exhibit's container. Both mappings give the chunks of a member by its SHA-256."""
    limits.enforce(len(blobs), limits.MAX_BLOBS, "the number of blobs")
    limits.enforce(len(attestations), limits.MAX_ATTESTATIONS, "the number of attestations")
    members: list[tuple[str, Iterable[bytes]]] = [(STATEMENT, [envelope])]
    members += [(f"{BLOBS}{digest}", blobs[digest]) for digest in sorted(blobs)]
    members += [(f"{ATTESTATIONS}{digest}.json", attestations[digest]) for digest in sorted(attestations)]
    container.write_container(file, members)


def open_file(path: Path) -> BinaryIO:
    """Open a regular file for reading, or raise a `UsageError` that says why that cannot be done."""
    try:
        if path.is_file():
            return path.open("rb")
    except OSError as error:
        raise UsageError("unreadable-file", f"{path} cannot be read: {error.strerror}") from None
    if path.is_dir():
        raise UsageError("not-a-file", f"{path} is not a regular file")
    if path.exists():
        hint = "an exhibit is not read in order, so save a stream to a file first"
        raise UsageError("not-a-file", f"{path} is not a regular file", hint)
    raise UsageError("missing-file", f"{path} does not exist")


def _check_blobs(file: BinaryIO, present: Mapping[str, Member], header: Header) -> None:
    """Reject a blob that the statement does not pin with this size and digest."""
    sizes = {pin.sha256: pin.size for pin in header.blobs}
    for digest, member in present.items():
        if digest not in sizes:
            raise Rejected("unsigned-member", f"{member.name} is in the file, but not in the statement")
        if member.size != sizes[digest]:
            raise Rejected("digest-mismatch", f"{member.name} does not have its signed size")
        container.check_digest(file, member, digest)


def _read_attestations(
    file: BinaryIO, members: Mapping[str, Member], exhibit_id: str
) -> Iterator[tuple[str, Attestation]]:
    """Yield the digest and the attestation of each member that is a witness's statement about this exhibit."""
    for digest, member in members.items():
        container.check_digest(file, member, digest)
        if member.size <= limits.MAX_ENVELOPE_BYTES:
            data = b"".join(container.chunks(file, member))
            try:
                yield digest, read_attestation(data, exhibit_id)
            except ExhibitError:
                continue  # anyone can add an attestation, so a bad one must not spoil the exhibit
