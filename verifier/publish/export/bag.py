"""A collection as a BagIt 1.0 bag (RFC 8493), whose payload is an RO-Crate."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from exhibit_format.envelope.keys import PublicKey
from exhibit_format.version import PRODUCER
from verifier.collection import Collection
from verifier.publish.browser import PAGE
from verifier.publish.browser.complete_page import complete_page
from verifier.publish.export import metadata
from verifier.publish.export.catalog import Catalog, description, unproven_warnings
from verifier.publish.export.citation import Citation, default_title
from verifier.publish.export.guide import reviewers_guide
from verifier.publish.export.inventory import Inventory, Item, take_inventory
from verifier.support.cache import Cache
from verifier.support.files import FolderWriter
from verifier.support.outputs import FolderKind, check_folder, writing_folder
from verifier.support.progress import SILENT, Progress

_DECLARATION = "bagit.txt"
_INFO = "bag-info.txt"
_MANIFEST = "manifest-sha256.txt"
_TAG_MANIFEST = "tagmanifest-sha256.txt"
_COLLECTION = "collection"
_KEYS_NOTE = b"""\
These are the public keys that signed this collection, its exhibits and their attestations.
They give no trust by themselves: whoever could alter the bag could replace them too.
Compare their fingerprints (ssh-keygen -l -f FILE) with a source of your own.
"""


@dataclass(frozen=True)
class Bag:
    """What an export wrote: the number of exhibits, and the size in bytes."""

    count: int
    size: int
    warnings: Sequence[str]


def export_bag(
    collection: Collection,
    folder: Path,
    citation: Citation,
    *,
    with_replay_page: bool = False,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Bag:
    """Verify a collection, and write it into a folder as a bag."""
    kind = FolderKind("a bag", _own_files)
    check_folder(folder, kind, overwrite=overwrite, source=collection.folder, unwritable="cannot-access")
    page = complete_page(Cache(), progress) if with_replay_page else PAGE.read_bytes()
    with writing_folder(folder, kind, overwrite=overwrite) as staging:
        catalog = Catalog()
        inventory = take_inventory(collection, progress, catalog.add)
        title = citation.title or default_title(collection.title, collection.index_id)
        about = description(inventory.verdicts, collection.index_id)
        facts = metadata.Facts(citation, title, about, collection.index_id, datetime.now(UTC).date(), catalog.swhids)
        payload = {f"data/{name}": item for name, item in _payload(inventory, catalog, facts, page).items()}
        guide = reviewers_guide(title, inventory, catalog, with_replay_page=with_replay_page)
        tags = _tag_files(payload, facts, guide)
        progress.step("Writing the bag", total=len(payload) + len(tags))
        writer = FolderWriter(staging)
        for name, item in (payload | tags).items():
            writer.file(name, item.chunks())
            progress.advance()
    warnings = [*_missing_metadata_warnings(citation), *citation.warnings(), *unproven_warnings(inventory.verdicts)]
    return Bag(len(catalog.entries), sum(item.size for item in (payload | tags).values()), warnings)


def _own_files(folder: Path) -> Callable[[Path], bool] | None:
    """Return a test for the files that a bag of exf's lists, or None if another tool made the folder."""
    if not all((folder / name).is_file() for name in (_DECLARATION, _INFO, _MANIFEST, _TAG_MANIFEST)):
        return None
    if not (folder / _INFO).read_bytes().startswith(b"Bag-Software-Agent: exf "):
        return None
    lines = (folder / _MANIFEST).read_bytes().splitlines() + (folder / _TAG_MANIFEST).read_bytes().splitlines()
    listed = {os.fsdecode(line.partition(b"  ")[2]) for line in lines} | {_TAG_MANIFEST}
    return lambda path: path.as_posix() in listed


def _payload(inventory: Inventory, catalog: Catalog, facts: metadata.Facts, page: bytes) -> dict[str, Item]:
    """Return the files below `data/`: the collection, its description, its keys and the page that verifies it."""
    described = {
        "verify.html": page,
        "exhibits.json": _json(list(map(asdict, catalog.entries))),
        "datacite.json": _json(metadata.datacite(facts)),
        "CITATION.cff": msgspec.yaml.encode(metadata.citation_file(facts)),
        "keys/README.txt": _KEYS_NOTE,
        **dict(_key_files("curator", [inventory.collection.curator])),
        **dict(_key_files("author", catalog.authors)),
        **dict(_key_files("witness", catalog.witnesses)),
    }
    payload = {f"{_COLLECTION}/{item.name}": item for item in inventory.items} | _items(described)
    claims = {f"{_COLLECTION}/members/{entry.id}.exf": entry.claim for entry in catalog.entries}
    crate = metadata.ro_crate(facts, {name: item.size for name, item in payload.items()}, claims)
    return payload | _items({"ro-crate-metadata.json": _json(crate)})


def _tag_files(payload: dict[str, Item], facts: metadata.Facts, guide: str) -> dict[str, Item]:
    """Return the files at the top of the bag."""
    labels = {
        "Bag-Software-Agent": PRODUCER,
        "Bagging-Date": facts.day.isoformat(),
        "External-Description": facts.title,
        "External-Identifier": f"doi:{facts.citation.doi}" if facts.citation.doi else f"sha256:{facts.index_id}",
        "Source-Organization": facts.citation.publisher,
        "Payload-Oxum": f"{sum(item.size for item in payload.values())}.{len(payload)}",
    }
    tags = {
        _DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        _INFO: "".join(f"{label}: {value}\n" for label, value in labels.items() if value).encode(),
        _MANIFEST: _manifest(payload),
        "README.md": guide.encode(),
    }
    return _items(tags | {_TAG_MANIFEST: _manifest(_items(tags))})


def _key_files(role: str, keys: Iterable[PublicKey]) -> Iterator[tuple[str, bytes]]:
    for number, line in enumerate(sorted(key.openssh for key in keys), 1):
        yield f"keys/{role}-{number}.pub", f"{line}\n".encode()


def _missing_metadata_warnings(citation: Citation) -> list[str]:
    given = {"--creator": citation.creators, "--license": citation.license, "--publisher": citation.publisher}
    absent = [option for option, value in given.items() if not value]
    return [f"no {' or '.join(absent)} was given, so the metadata says that it is not known"] if absent else []


def _manifest(items: dict[str, Item]) -> bytes:
    return "".join(f"{item.sha256}  {name}\n" for name, item in sorted(items.items())).encode()


def _items(files: dict[str, bytes]) -> dict[str, Item]:
    return {name: Item.of(name, data) for name, data in files.items()}


def _json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
