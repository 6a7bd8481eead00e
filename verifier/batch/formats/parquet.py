"""The rows of a Parquet file, read a few at a time."""

from collections.abc import Iterator
from datetime import date
from importlib.util import find_spec
from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.batch.rows import Row, bad_manifest

MARK = b"PAR1"

_ROWS_AT_ONCE = 32
_BUFFER_BYTES = 1 << 20  # with no buffer, pyarrow reads a whole column of a row group at once


def parquet_rows(path: Path) -> Iterator[Row]:
    """Yield the rows of a file, with the values that they would have in JSON."""
    if not find_spec("pyarrow"):
        hint = "install exhibit-format[parquet], or save it as JSON Lines"
        raise CannotRun("missing-extra", f"{path} is Parquet, which needs pyarrow", hint)
    import pyarrow
    import pyarrow.parquet

    number = 0
    try:
        with path.open("rb") as file:
            reader = pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            for batch in reader.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield Row(f"row {number}", list(zip(batch.schema.names, map(_as_in_json, values), strict=True)))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = str(error).partition("\n")[0]
        hint = "if it was cut short, download it again"
        raise bad_manifest(path, None, f"cannot be read as Parquet: {reason}", hint) from None


def _as_in_json(value: object) -> object:
    """Return a value with its numbers, times and bytes as text, and without the fields that it leaves empty."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, dict):  # a struct has the keys of all the file's rows
        return {key: _as_in_json(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        is_map = bool(value) and isinstance(value[0], tuple)
        return _as_in_json(dict(value)) if is_map else list(map(_as_in_json, value))
    if isinstance(value, float):  # pandas makes floats of a column of whole numbers that has gaps
        return str(value).removesuffix(".0").replace("nan", "")
    return str(value)
