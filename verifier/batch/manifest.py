"""From a manifest's rows to the fixes to pack. A row's columns are `pack`'s options, or those of SWE-bench."""

import dataclasses
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from exhibit_format import limits
from exhibit_format.model.collection import NAME
from verifier.batch import cells
from verifier.batch.tables import Row, bad_manifest, read_table
from verifier.ecosystems.options import EnvironmentOptions
from verifier.pack.request import PackRequest

# By column: the field of the request, of its environment or of the fix, and how to read the cell.
_COLUMNS: dict[str, tuple[str, Callable[[object], Any]]] = {
    "id": ("id", cells.word),
    "name": ("name", cells.word),
    "repo": ("repo", cells.word),
    "buggy": ("buggy", cells.revision),
    "fixed": ("fixed", cells.revision),
    "base": ("base", cells.revision),
    "worktree": ("worktree", cells.flag),
    "test": ("tests", cells.node_ids),
    "claim": ("claim", cells.prose),
    "expect": ("expect", cells.word),
    "reruns": ("reruns", cells.whole_number(limits.MAX_RERUNS)),
    "timeout": ("timeout", cells.whole_number(86_400)),
    "env": ("env", cells.variables),
    "pytest_arg": ("pytest_args", cells.arguments),
    "test_file": ("test_files", cells.names),
    "also": ("also", cells.node_ids),
    "python": ("python", cells.interpreter),
    "image": ("image", cells.word),
    "with": ("with_", cells.requirements),
    "program": ("programs", cells.names),
    "extra": ("extras", cells.names),
    "group": ("groups", cells.names),
    "requirements": ("requirement_files", lambda value: tuple(map(Path, cells.names(value)))),
    "project": ("projects", cells.names),
    "from_venv": ("from_venv", lambda value: Path(cells.word(value))),
    "exclude_newer": ("exclude_newer", cells.moment),
    "no_build": ("no_build", cells.flag),
    "instance_id": ("id", cells.word),
    "base_commit": ("buggy", cells.revision),
    "patch": ("patch", cells.verbatim),
    "test_patch": ("test_patch", cells.verbatim),
    "fail_to_pass": ("tests", cells.node_ids),
    "problem_statement": ("problem_statement", cells.prose),
    "created_at": ("created_at", cells.moment),
}
# The rest of a SWE-bench row. Its `image` is the harness's own, and not a source of Python.
_HARNESS = frozenset(
    {"hints_text", "version", "pass_to_pass", "environment_setup_commit", "difficulty"}
    | {"image", "eval_script", "log_parser", "eval_type"}
)
_BY_LETTERS = {
    spelling: column
    for column in (*_COLUMNS, *_HARNESS)
    for letters in [column.replace("_", "")]
    for spelling in (letters, f"{letters}s", letters.removesuffix("s"))
} | {"repository": "repo"}
_OF_ENVIRONMENT = {each.name for each in dataclasses.fields(EnvironmentOptions)}
_OF_REQUEST = {each.name for each in dataclasses.fields(PackRequest)}
_LONGEST_NAME, _LONGEST_CLAIM = 190, 16_000


@dataclass(frozen=True)
class Patches:
    """What turns the buggy state into the fixed one, and when that was written."""

    code: bytes
    tests: bytes
    created: datetime | None


@dataclass(frozen=True)
class Fix:
    """Its paths start at the manifest's folder. `digest` changes when what is asked for does."""

    name: str
    request: PackRequest
    patches: Patches | None
    digest: str


@dataclass(frozen=True)
class Manifest:
    folder: Path
    fixes: list[Fix]
    notes: list[str]


def read_manifest(path: Path, defaults: PackRequest) -> Manifest:
    table, folder = read_table(path, lambda header: bool(_column(header))), path.absolute().parent
    rows = [(row, values) for row in table.rows if (values := _read_row(row, path))]
    if not rows:
        raise bad_manifest(path, None, "lists no fixes", "give each a row, with columns such as id, repo and fixed")
    notes = table.notes + _unknown_columns(table.rows)
    names = _names(rows, path, notes)
    return Manifest(
        folder, [_fix(name, row[1], defaults, folder) for name, row in zip(names, rows, strict=True)], notes
    )


def _column(header: str) -> str | None:
    return _BY_LETTERS.get(re.sub(r"[\W_]+", "", header.lower()))


def _read_row(row: Row, path: Path) -> dict[str, Any]:
    values: dict[str, Any] = {}
    columns = {_column(header) for header, value in row.cells if not cells.is_blank(value)}
    is_patched = bool(columns & {"base_commit", "patch", "test_patch"})
    for header, value in row.cells:
        column = _column(header)
        if column not in _COLUMNS or cells.is_blank(value) or (column in _HARNESS and "base_commit" in columns):
            continue
        name, read = _COLUMNS[column]
        try:
            found = read(value)
            if values.setdefault(name, found) != found:
                raise ValueError("an earlier column says otherwise")
        except ValueError as error:
            raise bad_manifest(path, f"{row.place}, column {header.strip()!r}", str(error)) from None
    if columns and (problem := _problem(values, is_patched)):
        raise bad_manifest(path, row.place, *problem)
    return values | ({"patch": values.get("patch", "")} if is_patched else {})


def _problem(values: Mapping[str, Any], is_patched: bool) -> tuple[str, str] | None:
    if not values.keys() & {"repo", "buggy", "fixed", "base", "worktree"}:
        return "it names no code", "fill in repo, fixed or buggy, or take the row out"
    if is_patched and "buggy" not in values:
        return "it has a patch but nothing to apply it to", "fill in base_commit"
    if is_patched and (values.keys() & {"fixed", "base"} or values.get("worktree")):
        return "it has both patches and a fixed state", "for two commits, use the columns buggy and fixed"
    return None


def _unknown_columns(rows: list[Row]) -> list[str]:
    headers = {header.strip(): None for row in rows for header, value in row.cells if not cells.is_blank(value)}
    notes = []
    for header in (header for header in headers if not _column(header)):
        close = get_close_matches(header.lower(), _COLUMNS, n=1, cutoff=0.7)
        what = f"the column {header!r}" if header else "a column with no heading"
        notes.append(f"{what} is ignored" + (f"; did you mean {close[0]}?" if close else ""))
    return notes


def _names(rows: list[tuple[Row, dict[str, Any]]], path: Path, notes: list[str]) -> list[str]:
    given = [values.get("id") or values.get("name") for _, values in rows]
    taken: dict[str, str] = {}
    for (row, _), name in zip(rows, given, strict=True):
        if name and not _plain(name):
            raise bad_manifest(path, row.place, f"the id {name!r} has no ASCII letter or digit")
        if name and taken.setdefault(_plain(name), row.place) != row.place:
            raise bad_manifest(path, row.place, f"the id {name!r} is also that of {taken[_plain(name)]}")
    if changed := next((name for name in given if name and name != _plain(name)), None):
        notes.append(f"a name holds only letters, digits and . _ + -, so {changed!r} becomes {_plain(changed)}")
    return [_plain(name) if name else _made_up(values, taken) for (_, values), name in zip(rows, given, strict=True)]


def _made_up(values: Mapping[str, Any], taken: dict[str, str]) -> str:
    state = re.sub(r"^([0-9a-f]{12})[0-9a-f]+$", r"\1", values.get("fixed") or values.get("buggy") or "")
    parts = [Path(values.get("repo", "")).name.removesuffix(".git"), Path(state).name]
    name = stem = _plain("-".join(filter(None, parts))) or "fix"
    number = 1
    while name in taken:
        name = f"{stem}-{(number := number + 1)}"
    taken[name] = ""
    return name


def _plain(name: str) -> str:
    if NAME.fullmatch(name):
        return name[:_LONGEST_NAME]
    return re.sub(r"[^A-Za-z0-9._+]+", "-", name).strip(".+-")[:_LONGEST_NAME]


def _fix(name: str, values: Mapping[str, Any], defaults: PackRequest, folder: Path) -> Fix:
    own = {field: value for field, value in values.items() if field in _OF_REQUEST}
    own["env"] = dict(sorted({**defaults.env, **own.get("env", {})}.items()))
    if statement := values.get("problem_statement"):
        own.setdefault("claim", statement[:_LONGEST_CLAIM])
    chosen = {field: value for field, value in values.items() if field in _OF_ENVIRONMENT}
    request = dataclasses.replace(defaults, **own, environment=dataclasses.replace(defaults.environment, **chosen))
    patches = None
    if "patch" in values:
        patches = Patches(_bytes(values["patch"]), _bytes(values.get("test_patch", "")), values.get("created_at"))
    files = [folder / each for each in request.environment.requirement_files]
    asked = (_set_fields(request), patches and vars(patches), [each.read_bytes() for each in files if each.is_file()])
    return Fix(name, request, patches, hashlib.sha256(ascii(asked).encode()).hexdigest())


def _set_fields(request: PackRequest) -> list[tuple[str, object]]:
    """Only those with a value, so that an option added to exf does not look like a change to every row."""
    fields = vars(request) | vars(request.environment)
    return sorted((name, value) for name, value in fields.items() if value and name != "environment")


def _bytes(patch: str) -> bytes:
    try:
        return patch.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return patch.encode(errors="surrogatepass")
