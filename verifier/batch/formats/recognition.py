"""Tell which benchmark a row is from. Each row is looked at alone, so one file can mix them."""

from pathlib import Path

from verifier.batch.formats.multiswebench import from_multiswebench, is_multiswebench
from verifier.batch.formats.swerebench import from_swerebench, is_swerebench
from verifier.batch.formats.swesmith import from_swesmith, is_swesmith
from verifier.batch.rows import Row


def with_known_columns(row: Row, path: Path) -> Row:
    """Return a row of another benchmark with SWE-bench's columns, and any other row as it is."""
    if not row.filled():
        return row
    if is_multiswebench(row):
        return from_multiswebench(row, path)
    if is_swerebench(row):
        row = from_swerebench(row, path)
    if is_swesmith(row):
        return from_swesmith(row)
    return row
