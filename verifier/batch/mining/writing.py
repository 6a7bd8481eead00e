"""Write the chosen changes as a manifest, and the rule and the losses beside it."""

import csv
import hashlib
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from exhibit_format.version import PRODUCER
from verifier.batch.columns import COLUMNS, DESCRIPTIVE_COLUMNS
from verifier.batch.mining.choosing import Candidate, Tally
from verifier.batch.selection import Loss, Rule, Selection, companion_of, encode_selection, rows_digest
from verifier.publish.reports.tables import spreadsheet_cell
from verifier.support.outputs import writing_file

_PACKED_COLUMNS = ("id", "repo", "buggy", "fixed", "claim")


def write_manifest(path: Path, rule: Rule, tallies: Sequence[Tally], *, overwrite: bool) -> Selection:
    """Write the manifest and its companion, and return what the companion holds."""
    rows = [_row(candidate) for tally in tallies for candidate in tally.kept]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_PACKED_COLUMNS, *DESCRIPTIVE_COLUMNS], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    data = text.getvalue().encode()

    losses = sum((tally.losses for tally in tallies), Counter())
    selection = Selection(
        producer=PRODUCER,
        rule=rule,
        commits=sum(tally.commits for tally in tallies),
        chosen=len(rows),
        left_out={loss: losses[loss] for loss in Loss if losses[loss]},
        repositories=[tally.summary() for tally in tallies],
        manifest_sha256=hashlib.sha256(data).hexdigest(),
        rows_sha256=rows_digest(map(_values_as_read, rows)),
    )
    with (
        writing_file(path, overwrite=overwrite) as manifest,
        writing_file(companion_of(path), overwrite=overwrite) as companion,
    ):
        manifest.write(data)
        manifest.flush()  # so that a full disk shows before either file takes its place
        companion.write(encode_selection(selection))
    return selection


def _row(candidate: Candidate) -> dict[str, str]:
    commit = candidate.commit
    return {
        "id": f"{candidate.source.name}-{commit.oid[:12]}",
        "repo": candidate.source.cell,
        "buggy": commit.parents[0],
        "fixed": commit.oid,
        "claim": spreadsheet_cell(commit.message.title),
        "committed": f"{commit.date:%Y-%m-%dT%H:%M:%SZ}",
        "language": candidate.language,
        "pull_request": spreadsheet_cell(commit.message.pull_request),
    }


def _values_as_read(row: dict[str, str]) -> dict[str, object]:
    """Return the values that a batch will read from a row."""
    return {COLUMNS[name].field: COLUMNS[name].read(row[name]) for name in _PACKED_COLUMNS if row[name].strip()}
