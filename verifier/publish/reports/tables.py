"""A collection's members as data: CSV for a spreadsheet, JSON for a program, and a few lines for a bug report."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from typing import Any

from verifier.publish.reports import markdown
from verifier.publish.reports.catalogue import Catalogue, Line, tally, tally_cautions
from verifier.publish.reports.text import clipped, first_line, visible
from verifier.support.wording import counted

# Where a spreadsheet could take a cell to begin: some locales split at semicolons, quoted or not.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_LAST_COLUMNS = ("reach", "neighbours", "rules", "grade", "waivers", "concern_codes", "withheld_files")
_MAX_CELL_WIDTH = 1000
_MAX_MARKDOWN_LINES = 20


def member_fields(line: Line) -> dict[str, Any]:
    """Return a member's fields, for JSON and CSV."""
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
        "rules": line.rules,
        "grade": line.grade,
        "waivers": line.waivers,
        "concern_codes": line.concerns,
        "withheld_files": line.withheld_files,
    }


def csv_table(lines: Sequence[Line]) -> str:
    """Return a CSV table with a row for each member, and the columns of every kind of claim among them."""
    rows = [member_fields(line) for line in lines]
    common = member_fields(Line(position=0, id="", name=None))
    text = io.StringIO()
    # Programs may count on the place of each older column, so the later ones stand at the end.
    columns = sorted(dict.fromkeys(itertools.chain(common, *rows)), key=_LAST_COLUMNS.__contains__)
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({name: spreadsheet_cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def catalogue_fields(catalogue: Catalogue, lines: Sequence[Line]) -> dict[str, Any]:
    """Return the fields of the command's JSON."""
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
    """Return the summary of a collection for a bug report."""
    parts = [
        f"**A collection of {counted(len(lines), 'exhibit')}.** This is the authors' record, and nothing was replayed.",
        markdown.bullets(*_facts(catalogue, lines)),
    ]
    if lines:
        parts.append(markdown.fenced(_first_members(lines)))
    keys = "each key is the curator's or an author's"
    parts.append(markdown.how_to_verify(keys, catalogue.command(lines), revoked=catalogue.has_revoked_signer(lines)))
    return markdown.paragraphs(*parts)


def _facts(catalogue: Catalogue, lines: Sequence[Line]) -> list[str]:
    collection = catalogue.collection
    facts = []
    if collection.title:
        facts.append(f"Title: {markdown.code(first_line(collection.title))}")
    facts += [f"Recorded as {each.label}: {each.count:,}" for each in tally(line.verdict for line in lines)]
    unopened = sum(bool(line.error) for line in lines)
    if unopened:
        facts.append(f"Could not be opened: {unopened:,}")
    reasons = tally(line.reason for line in lines)
    if reasons:
        facts.append("Reasons: " + ", ".join(f"{each.label} {each.count:,}" for each in reasons))
    rules = tally(line.rules for line in lines)
    if rules:
        facts.append("Rules: " + ", ".join(f"{each.label} {each.count:,}" for each in rules))
    facts += [f"Members marked {markdown.code(each.label)}: {each.count:,}" for each in tally_cautions(lines)]
    untrusted = sum(not line.trusted and not line.error for line in lines)
    if untrusted:
        facts.append(f"Members whose signer was not trusted: {untrusted:,}")
    facts.append(f"Index: {markdown.code(collection.index_id)}")
    facts.append(f"Curator: {markdown.signed_by(collection.curator.fingerprint, catalogue.standing)}")
    return facts


def _first_members(lines: Sequence[Line]) -> list[str]:
    """Return a row of plain text for each of the first members, and one that counts the rest."""
    shown = lines[:_MAX_MARKDOWN_LINES]
    width = max(len(line.label) for line in shown)
    rows = [f"{line.outcome:10} {line.label:{width}}  {clipped(line.claim, 80)}".rstrip() for line in shown]
    if len(lines) > len(shown):
        rows.append(f"and {len(lines) - len(shown):,} more")
    return rows


def spreadsheet_cell(value: object) -> str:
    """Return a value as the text of a cell, which no spreadsheet takes for a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        value = " ".join(value)
    return "" if value is None else _FORMULA.sub(r"\1'", visible(clipped(str(value), _MAX_CELL_WIDTH)))
