"""A large collection, made of the tests' small exhibit."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.envelope import in_toto
from exhibit_format.envelope.archive import write_archive
from exhibit_format.model.statement import EXHIBIT_TYPE, subjects
from exhibit_format.writer import assemble
from tests.helpers.exhibits import key, small_draft
from verifier.collection import add_to_collection

CURATOR = key("curator")


def write_collection(folder: Path, members: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        add_to_collection(folder, _exhibits(Path(scratch), members), CURATOR)


def _exhibits(scratch: Path, count: int) -> Iterator[tuple[Path, str]]:
    """Each has its own claim and signature over the same packs. A verifier shares no work between them for that."""
    draft, path = small_draft(scratch), scratch / "next.exf"
    predicate, blobs = assemble(draft, CURATOR, scratch)
    data = {digest: list(blob.chunks()) for digest, blob in blobs.items()}
    for number in range(count):
        own = replace(predicate, claim=replace(predicate.claim, text=f"bug {number}"))
        with path.open("w+b") as file:
            write_archive(file, in_toto.sign_statement(EXHIBIT_TYPE, subjects(draft.states), own, CURATOR), data, {})
        yield path, f"bug-{number}"
