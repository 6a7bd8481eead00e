"""The columns of a manifest: the options of `pack`, a name for the fix, and the columns of SWE-bench."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from verifier.batch import cells
from verifier.pack.request import options_for
from verifier.support.declared_options import Kind, Option, Place

CellReader = Callable[[object], Any]


class Column(NamedTuple):
    """The field that a column fills, of the request or of the fix, and how to read its cells."""

    field: str
    read: CellReader


_READERS: dict[Kind, CellReader] = {
    Kind.FLAG: cells.flag,
    Kind.WORD: cells.word,
    Kind.PROSE: cells.prose,
    Kind.DATE: cells.moment,
    Kind.NAMES: cells.names,
    Kind.VARIABLES: cells.variables,
    Kind.ARGUMENTS: cells.arguments,
    Kind.COMMAND: cells.command,
    Kind.COMMANDS: cells.commands,
    Kind.TESTS: cells.test_ids,
    Kind.TEST_FILES: cells.names,
    Kind.TREE_PATHS: cells.names,
    Kind.REPOSITORY: cells.word,
    Kind.STATE: cells.revision,
    Kind.TOOLCHAIN: cells.toolchain,
    Kind.REQUIREMENTS: cells.requirements,
    Kind.PROGRAMS: cells.names,
    Kind.SERVICES: cells.names,
    Kind.FILES: lambda value: tuple(map(Path, cells.names(value))),
    Kind.HOST_FOLDER: lambda value: Path(cells.word(value)),
    Kind.IMAGE: cells.word,
}


def _reader(option: Option) -> CellReader:
    if option.maximum:
        return cells.whole_number(option.maximum)
    return _READERS[option.kind]


_OPTION_COLUMNS = {
    option.name.replace("-", "_"): Column(field, _reader(option))
    for field, option in options_for(Place.MANIFEST).items()
}
COLUMNS = {
    "id": Column("id", cells.word),
    "name": Column("name", cells.word),
    **_OPTION_COLUMNS,
    "instance_id": Column("id", cells.word),
    "base_commit": Column("buggy", cells.revision),
    "patch": Column("patch", cells.verbatim),
    "test_patch": Column("test_patch", cells.verbatim),
    "fail_to_pass": Column("tests", cells.test_ids),
    "pass_to_pass": Column("pass_to_pass", cells.test_ids),
    "problem_statement": Column("problem_statement", cells.prose),
    "created_at": Column("created_at", cells.moment),
}

# The rest of a SWE-bench row. Its `image` is the one that SWE-bench's harness uses, and not a source of a toolchain.
UNUSED_SWEBENCH_COLUMNS = frozenset(
    {"hints_text", "version", "environment_setup_commit", "difficulty"}
    | {"image", "eval_script", "log_parser", "eval_type"}
)

# What `exf mine` tells people about a row.
DESCRIPTIVE_COLUMNS = ("committed", "language", "pull_request")


def _spellings() -> dict[str, str]:
    """Return each column by its letters alone, in the singular and in the plural."""
    spellings = {"repository": "repo"}
    for column in (*COLUMNS, *UNUSED_SWEBENCH_COLUMNS, *DESCRIPTIVE_COLUMNS):
        letters = column.replace("_", "")
        for spelling in (letters, f"{letters}s", letters.removesuffix("s")):
            spellings[spelling] = column
    return spellings


_SPELLINGS = _spellings()


def column_named(header: str) -> str | None:
    """Return the column that a header names, whatever its case and punctuation."""
    return _SPELLINGS.get(re.sub(r"[\W_]+", "", header.lower()))
