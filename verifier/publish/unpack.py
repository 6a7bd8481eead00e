"""An exhibit as a git repository to work in, with its logs beside the code."""

import json
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.model.flip import BUGGY
from exhibit_format.model.mission import AFTER
from exhibit_format.reader import Opened
from verifier.source.git_export import write_repository
from verifier.support.files import FolderWriter
from verifier.support.outputs import make_parents, writing_folder


@dataclass(frozen=True)
class Unpacked:
    """What was written: the commit of each branch, the branch that is checked out, and the folder of logs."""

    branches: dict[str, str]
    checked_out: str
    evidence: Path


def side_of_interest(opened: Opened) -> str:
    """Return the side that someone who opens an exhibit wants to see: the bug, or an agent's work."""
    return AFTER if AFTER in opened.contents.states else BUGGY


def unpack_exhibit(opened: Opened, folder: Path) -> Unpacked:
    """Write the repository and its logs into a new or empty folder, whole or not at all."""
    contents = opened.contents
    side = side_of_interest(opened)
    with_test = contents.case.sides.trees[side].files
    state = contents.states[side]
    extra = {f"{side}-with-test": state.with_withheld(with_test)} if with_test != state.files else {}
    checkout = next(iter(extra), side)
    name = _evidence_folder_name(opened)
    make_parents(folder)
    with writing_folder(folder) as staging:
        source = opened.predicate.source
        branches = write_repository(contents.objects, source, staging, extra_states=extra, checkout=checkout)
        _write_evidence(opened, FolderWriter(staging), name)
    return Unpacked(branches, checkout, folder / name)


def _evidence_folder_name(opened: Opened) -> str:
    """Return `.exhibit`, with a number after it if a state has that name at its top."""
    taken: set[str] = set()
    for state in opened.contents.states.values():
        taken.update(path.partition("/")[0].lower() for path in (*state.files, *state.withheld))
    name = ".exhibit"
    number = 0
    while name in taken:
        number += 1
        name = f".exhibit{number}"
    return name


def _write_evidence(opened: Opened, writer: FolderWriter, name: str) -> None:
    """Write the statement, the records and the logs into the folder `name`, which git ignores."""
    evidence = opened.contents.evidence
    writer.folder(name)
    writer.file(f"{name}/.gitignore", [b"*\n"])
    writer.file(f"{name}/statement.json", [json.dumps(json.loads(opened.archive.signed.payload), indent=2).encode()])
    for path in evidence.files:
        if "/" in path and evidence.is_file(path):
            writer.file(f"{name}/{path}", evidence.objects.chunks(evidence.files[path].oid))
