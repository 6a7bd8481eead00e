"""An exhibit as a git repository to work in, with its logs beside the code."""

import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from exhibit_format.claims.flip import BUGGY
from exhibit_format.claims.mission import AFTER
from exhibit_format.reader import Opened
from verifier.files import FolderWriter
from verifier.git_export import write_repository


@dataclass(frozen=True)
class Unpacked:
    branches: dict[str, str]
    checked_out: str
    evidence: Path


def side_of_interest(opened: Opened) -> str:
    """Where someone who opens an exhibit wants to be: at the bug, or in an agent's work."""
    return AFTER if AFTER in opened.contents.states else BUGGY


def unpack_exhibit(opened: Opened, folder: Path) -> Unpacked:
    contents = opened.contents
    side = side_of_interest(opened)
    with_test = contents.case.sides.trees[side].files
    extra = {f"{side}-with-test": with_test} if with_test != contents.states[side].files else {}
    checkout = next(iter(extra), side)
    branches = write_repository(
        contents.objects, opened.predicate.source, folder, extra_states=extra, checkout=checkout
    )
    taken = {path.partition("/")[0].lower() for state in contents.states.values() for path in state.files}
    name = next(name for name in (f".exhibit{number or ''}" for number in count()) if name not in taken)
    writer = FolderWriter(folder)
    writer.folder(name)
    writer.file(f"{name}/.gitignore", [b"*\n"])
    writer.file(f"{name}/statement.json", [json.dumps(json.loads(opened.archive.signed.payload), indent=2).encode()])
    for path in contents.evidence.files:
        if "/" in path and contents.evidence.is_file(path):
            writer.file(f"{name}/{path}", contents.evidence.objects.chunks(contents.evidence.files[path].oid))
    return Unpacked(branches, checkout, folder / name)
