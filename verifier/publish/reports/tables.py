"""A collection's members as data: CSV for a spreadsheet, JSON for a program, and a few lines for a bug report."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

from verifier.publish.reports import markdown
from verifier.publish.reports.catalogue import Catalogue, Line, tally
from verifier.publish.reports.text import clipped, first_line, visible
from verifier.support.wording import counted

# Where a spreadsheet could take a cell to begin: some locales split at semicolons, quoted or not.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_CELL_WIDTH, _MARKDOWN_LINES = 1000, 20


def member_fields(line: Line) -> dict[str, Any]:
    return {
        "position": line.position,
        "name": line.name,
        "id": line.id,
        "recorded_verdict": line.verdict,
        "reason": line.reason,
        "error": line.error.status if line.error else None,
        "claim": line.claim,
        "project": line.project,
        "created": line.created,
        "signer": line.signer,
        "signer_trusted": line.trusted,
        "trusted_witnesses": line.witnesses,
        **line.columns,
    }


def csv_table(lines: Sequence[Line]) -> str:
    rows = [member_fields(line) for line in lines]
    common = member_fields(Line(position=0, id="", name=None))
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in (common, *rows) for name in row)))
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def catalogue_fields(catalogue: Catalogue, lines: Sequence[Line]) -> dict[str, Any]:
    collection = catalogue.collection
    return {
        "index_id": collection.index_id,
        "title": collection.title,
        "curator": collection.curator.fingerprint,
        "trust": "untrusted" if catalogue.distrust else collection.trust.basis,
        "replay": "skipped",
        "recorded_verdicts": {each.label: each.count for each in tally(line.verdict for line in lines)},
        "reasons": {each.label: each.count for each in tally(line.reason for line in lines)},
        "members": [member_fields(line) for line in lines],
    }


def catalogue_markdown(catalogue: Catalogue, lines: Sequence[Line]) -> str:
    collection, reasons = catalogue.collection, tally(line.reason for line in lines)
    shown, strangers = lines[:_MARKDOWN_LINES], sum(not line.trusted and not line.error for line in lines)
    faults = sum(bool(line.error) for line in lines)
    width = max((len(line.label) for line in shown), default=0)
    table = [f"{line.outcome:10} {line.label:{width}}  {clipped(line.claim, 80)}".rstrip() for line in shown]
    table += [f"and {len(lines) - len(shown):,} more"] * (len(lines) > len(shown))
    return markdown.paragraphs(
        f"**A collection of {counted(len(lines), 'exhibit')}.** This is the authors' record, and nothing was replayed.",
        markdown.bullets(
            *([f"Title: {markdown.code(first_line(collection.title))}"] if collection.title else []),
            *(f"Recorded as {each.label}: {each.count:,}" for each in tally(line.verdict for line in lines)),
            *([f"Could not be opened: {faults:,}"] if faults else []),
            *(["Reasons: " + ", ".join(f"{each.label} {each.count:,}" for each in reasons)] if reasons else []),
            *([f"Members whose signer was not trusted: {strangers:,}"] if strangers else []),
            f"Index: {markdown.code(collection.index_id)}",
            f"Curator: {markdown.signed_by(collection.curator.fingerprint, catalogue.standing)}",
        ),
        *([markdown.fenced(table)] if table else []),
        markdown.how_to_verify("each key is the curator's or an author's", catalogue.command(lines)),
    )


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else _FORMULA.sub(r"\1'", visible(clipped(str(value), _CELL_WIDTH)))
