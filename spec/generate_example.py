"""Write the worked example: python -m spec.generate_example

Its zstd frames are stored, not compressed, so that every version of zstd gives the same ids.
"""

import hashlib
import json
import tempfile
from pathlib import Path

import zstandard

from exhibit_format.envelope import dsse, in_toto, strict_json
from exhibit_format.envelope.archive import read_archive
from exhibit_format.model.statement import EXHIBIT_TYPE, subjects
from exhibit_format.reader import open_archive
from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.writer import assemble
from tests.helpers import exhibits

FOLDER = Path(__file__).parent
AUTHOR, WITNESS = exhibits.key("author"), exhibits.key("witness")

_PAGE = """\
# A worked example

Part of [the exhibit format](exhibit.md). `python -m spec.generate_example` writes this page and
[example.exf](example.exf), and a test compares both with what it writes.

## 14. Example

The example passes steps 1 to 15 as `VERIFIED`, with one witness. It cannot be replayed: to keep it small, its runtime
is made up and its records were not taken from a run. Its keys are public, so never trust them.

| | |
|---|---|
| file | {size:,} bytes with SHA-256 `{file_digest}` |
| exhibit id | `{id}` |
| author's seed | `{seed}`, the SHA-256 of `author` |
| author's key | `{author.openssh}` |
| author's fingerprint | `{author.fingerprint}` |
| witness's key | `{witness.openssh}`, whose seed is the SHA-256 of `witness` |

### Container

| Offset of `local` | Size | CRC-32 | Name |
|---|---|---|---|
{members}

The first `local`:

```text
{local}
```

`end64`, `locator` and `end`:

```text
{end}
```

### Envelope and statement

The envelope, with its payload cut short and white space added:

```json
{envelope}
```

The signed bytes start as follows:

```text
{signed}
```

The statement, with white space added. With none, its SHA-256 is the exhibit id.

```json
{statement}
```

### Sides and records

The buggy state has no test, so its side has another id than its tree.

| Side | Id | Files |
|---|---|---|
{sides}

The one changed path is `calc.py`. These are the records:

```text
{records}
```

The source pack starts with these bytes once expanded: two commits, three trees and three blobs follow.

```text
{pack}
```

### The witness's statement

```json
{testimony}
```
"""


def write_example(path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        draft = exhibits.small_draft(Path(scratch))
        predicate, packs = assemble(draft, AUTHOR, Path(scratch))
        stored = {digest: _stored(_expanded(b"".join(pack.chunks()))) for digest, pack in packs.items()}
    text, blobs = strict_json.encode(predicate).decode(), {}
    for old, data in stored.items():
        blobs[hashlib.sha256(data).hexdigest()] = data
        text = text.replace(old, hashlib.sha256(data).hexdigest())
    fields = json.loads(text) | {"producer": "example"}
    pins = [pin | {"size": len(blobs[pin["sha256"]])} for pin in fields["blobs"]]
    fields["blobs"] = sorted(pins, key=lambda pin: pin["sha256"])
    exhibits.write_members(
        path, in_toto.sign_statement(EXHIBIT_TYPE, subjects(draft.states), fields, AUTHOR), blobs, {}
    )
    exhibits.cosign(path, WITNESS, producer="example", python="3.11.0", reruns=1, verdict="VERIFIED")


def page(path: Path) -> str:
    data, archive = path.read_bytes(), read_archive(path)
    opened = open_archive(archive, TrustPolicy.of([AUTHOR.public_key], [WITNESS.public_key], 1), keep_files=True)
    envelope, blobs, attestations = exhibits.members_of(path)
    sides, evidence = opened.contents.case.sides, opened.contents.evidence
    return _PAGE.format(
        size=len(data),
        file_digest=hashlib.sha256(data).hexdigest(),
        id=opened.id,
        seed=hashlib.sha256(b"author").hexdigest(),
        author=AUTHOR.public_key,
        witness=WITNESS.public_key,
        members="\n".join(f"| {m.header_offset} | {m.size} | `{m.crc:08x}` | `{m.name}` |" for m in archive.members),
        local=_hex(data[: archive.members[0].offset]),
        end=_hex(data[data.rindex(b"PK\x06\x06") :]),
        envelope=json.dumps(json.loads(envelope) | {"payload": json.loads(envelope)["payload"][:40] + "..."}, indent=2),
        signed=dsse.signed_bytes(dsse.PAYLOAD_TYPE, archive.signed.payload)[:90].decode(),
        statement=json.dumps(json.loads(archive.signed.payload), indent=2),
        sides="\n".join(
            f"| {side} | `{oid}` | {', '.join(sides.trees[side].files)} |" for side, oid in sides.ids.items()
        ),
        records="\n\n".join(f"{name}\n{evidence.read(name).decode()}" for name in evidence.files if ".json" in name),
        pack=_hex(_expanded(blobs[opened.predicate.source.pack])[:32]),
        testimony=json.dumps(json.loads(exhibits.payload_of(*attestations.values())), indent=2),
    )


def _expanded(frame: bytes) -> bytes:
    return zstandard.ZstdDecompressor().decompressobj().decompress(frame)


def _stored(data: bytes) -> bytes:
    """A zstd frame with a window of 128 KiB and one last, raw block."""
    return zstandard.FRAME_HEADER + b"\x00\x38" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def _hex(data: bytes) -> str:
    return "\n".join(data[start : start + 32].hex(" ") for start in range(0, len(data), 32))


if __name__ == "__main__":
    write_example(FOLDER / "example.exf")
    (FOLDER / "example.md").write_text(page(FOLDER / "example.exf"), encoding="utf-8")
