"""Taking one member out of a collection, as a file that stands alone."""

from pathlib import Path

from exhibit_format.envelope import container
from exhibit_format.envelope.archive import open_file, write_archive
from exhibit_format.model.blobs import BlobFile
from verifier.collection.reading import Collection, Member
from verifier.support.outputs import check_file, writing_file


def extract_member(collection: Collection, member: Member, path: Path, overwrite: bool = False) -> None:
    """Write a member with all its blobs and attestations. A collection of records alone gives a thin file."""
    check_file(path, overwrite=overwrite, unwritable="cannot-access")
    opened = collection.opened(member, keep_files=False)
    collection.check_blobs(opened.archive)
    shared = () if collection.records_only else opened.predicate.blobs
    blobs = {blob.sha256: BlobFile(blob, collection.blob_folder / blob.sha256) for blob in shared}
    blobs.update(opened.blobs)  # those that the member carries itself
    attestations = container.below(opened.archive.members, container.ATTESTATIONS)
    with open_file(member.path) as source, writing_file(path, overwrite=overwrite) as file:
        write_archive(
            file,
            opened.archive.envelope,
            {digest: blob.chunks() for digest, blob in blobs.items()},
            {digest: container.chunks(source, each) for digest, each in attestations.items()},
        )
