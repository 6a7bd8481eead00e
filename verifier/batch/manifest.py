"""Turn the rows of a manifest into the fixes to pack."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from exhibit_format.model.collection import NAME
from verifier.batch import cells
from verifier.batch.columns import COLUMNS, UNUSED_SWEBENCH_COLUMNS, column_named
from verifier.batch.formats.recognition import with_known_columns
from verifier.batch.formats.swerebench import Recipe
from verifier.batch.rows import Row, bad_manifest
from verifier.batch.selection import FoundSelection, find_selection
from verifier.batch.tables import read_table
from verifier.pack.request import PackRequest, options_for
from verifier.support.declared_options import Place

_MAX_NAME_LENGTH = 190
_MAX_CLAIM_LENGTH = 16_000


@dataclass(frozen=True)
class Patches:
    """The patches that turn the buggy state into the fixed one, when they were written, and what they keep passing.

    With `adds_bug`, they turn the fixed state into the buggy one. `assets` are binary files that they only name.
    """

    code: bytes
    tests: bytes
    created: datetime | None
    pass_to_pass: tuple[str, ...] = ()
    adds_bug: bool = False
    assets: tuple[tuple[str, bytes], ...] = ()
    recipe: Recipe | None = None


@dataclass(frozen=True)
class Fix:
    """One row, ready to pack. Its paths start at the manifest's folder. `digest` changes whenever the request does."""

    name: str
    request: PackRequest
    patches: Patches | None
    digest: str
    released_digest: str  # as the first release made it, which ignored PASS_TO_PASS and any recipe

    def has_digest(self, digest: str | None) -> bool:
        """Return whether a checkpoint with this digest was made for this row as it is now."""
        return digest in (self.digest, self.released_digest)


@dataclass(frozen=True)
class Manifest:
    """The fixes that a manifest lists, notes for the user on how it was read, and the rule that chose them, if any."""

    folder: Path
    fixes: list[Fix]
    notes: list[str]
    selection: FoundSelection | None = None


class _ReadRow(NamedTuple):
    """A row's place in the file, and its values by the names of the fields that they fill."""

    place: str
    values: dict[str, Any]

    @property
    def given_name(self) -> str | None:
        return self.values.get("id") or self.values.get("name")


def read_manifest(path: Path, defaults: PackRequest, *, may_be_empty: bool = False) -> Manifest:
    """Read a manifest. `defaults` has the options for the cells that a row leaves empty."""
    table = read_table(path, lambda header: bool(column_named(header)))
    rows = []
    headers: dict[str, object] = {}
    for row in table.rows:  # one at a time, so that the cells which exf has no use for are not kept
        known = with_known_columns(row, path)
        rows.append(_read_row(known, path))
        headers |= dict.fromkeys(header.strip() for header in known.filled())
    rows = [row for row in rows if row.values]
    if not rows and not may_be_empty:
        # The notes say so if every row was left out, as by a repository of tasks that publishes none.
        hint = "; ".join(table.notes) or "give each a row, with columns such as id, repo and fixed"
        raise bad_manifest(path, None, "lists no fixes", hint)
    names = _names(rows, path)
    notes = table.notes + _notes_on_unknown_columns(headers) + _notes_on_changed_names(rows)
    folder = path.absolute() if path.is_dir() else path.absolute().parent
    fixes = [_fix(name, row.values, defaults, folder) for name, row in zip(names, rows, strict=True)]
    selection = None if path.is_dir() else find_selection(path, [row.values for row in rows])
    if selection and selection.manifest_edited:
        notes.append(f"{path} has been edited since `exf mine` wrote it, and the report says so")
    return Manifest(folder, fixes, notes, selection)


def _read_row(row: Row, path: Path) -> _ReadRow:
    filled = [(header, value) for header, value in row.cells if not cells.is_blank(value)]
    columns = {column_named(header) for header, _ in filled}
    is_swebench = "base_commit" in columns
    values = dict(row.implied)
    for header, value in filled:
        column = column_named(header)
        if column not in COLUMNS or (is_swebench and column in UNUSED_SWEBENCH_COLUMNS):
            continue
        field, read = COLUMNS[column]
        try:
            found = read(value)
            if values.setdefault(field, found) != found:
                raise ValueError("an earlier column says otherwise")
        except ValueError as error:
            raise bad_manifest(path, f"{row.place}, column {header.strip()!r}", str(error)) from None
    if is_swebench or "test_patch" in columns:
        values.setdefault("patch", "")
    if filled:
        _check_states(values, path, row.place)
    return _ReadRow(row.place, values)


def _check_states(values: Mapping[str, Any], path: Path, place: str) -> None:
    """Raise an error unless the row names its code, and in only one way."""
    if not values.keys() & {"repo", "buggy", "fixed", "base", "worktree"}:
        raise bad_manifest(path, place, "it names no code", "fill in repo, fixed or buggy, or take the row out")
    if "patch" not in values:
        return
    if "buggy" not in values:
        raise bad_manifest(path, place, "it has a patch but nothing to apply it to", "fill in base_commit")
    if values.keys() & {"fixed", "base"} or values.get("worktree"):
        hint = "for two commits, use the columns buggy and fixed"
        raise bad_manifest(path, place, "it has both patches and a fixed state", hint)


def _notes_on_unknown_columns(headers: Iterable[str]) -> list[str]:
    notes = []
    for header in headers:
        if column_named(header):
            continue
        note = f"the column {header!r} is ignored" if header else "a column with no heading is ignored"
        if close := get_close_matches(header.lower(), COLUMNS, n=1, cutoff=0.7):
            note += f"; did you mean {close[0]}?"
        notes.append(note)
    return notes


def _notes_on_changed_names(rows: Sequence[_ReadRow]) -> list[str]:
    """Return a note on the first id that cannot be a member's name as it is."""
    for row in rows:
        name = row.given_name
        if name and name != _member_name(name):
            return [f"a name holds only letters, digits and . _ + -, so {name!r} becomes {_member_name(name)}"]
    return []


def _names(rows: Sequence[_ReadRow], path: Path) -> list[str]:
    """Return a different name for each row. A row with no id is named after its repository and state."""
    places: dict[str, str] = {}
    for row in rows:
        if not row.given_name:
            continue
        name = _member_name(row.given_name)
        if not name:
            raise bad_manifest(path, row.place, f"the id {row.given_name!r} has no ASCII letter or digit")
        if places.setdefault(name, row.place) != row.place:
            raise bad_manifest(path, row.place, f"the id {row.given_name!r} is also that of {places[name]}")

    taken = set(places)
    names = []
    for row in rows:
        name = _member_name(row.given_name) if row.given_name else _derived_name(row.values, taken)
        taken.add(name)
        names.append(name)
    return names


def _derived_name(values: Mapping[str, Any], taken: set[str]) -> str:
    state = values.get("fixed") or values.get("buggy") or ""
    short_state = re.sub(r"^([0-9a-f]{12})[0-9a-f]+$", r"\1", state)
    repository = Path(values.get("repo", "")).name.removesuffix(".git")
    stem = _member_name("-".join(filter(None, [repository, Path(short_state).name]))) or "fix"
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _member_name(name: str) -> str:
    """Return the name with only the characters that a member of a collection may have. It can come out empty."""
    if not NAME.fullmatch(name):
        name = re.sub(r"[^A-Za-z0-9._+]+", "-", name).strip(".+-")
    return name[:_MAX_NAME_LENGTH]


def _fix(name: str, values: Mapping[str, Any], defaults: PackRequest, folder: Path) -> Fix:
    options = {field: values[field] for field in options_for(Place.MANIFEST) if field in values}
    variables = {**defaults.env, **options.get("env", {})}
    options["env"] = dict(sorted(variables.items()))  # their order must not change the digest
    if statement := values.get("problem_statement"):
        options.setdefault("claim", statement[:_MAX_CLAIM_LENGTH])
    request = defaults.with_options(options)
    if "patch" not in values:
        digest = _digest(request, None, folder)
        return Fix(name, request, None, digest, digest)
    patches = Patches(
        code=_patch_bytes(values["patch"]),
        tests=_patch_bytes(values.get("test_patch", "")),
        created=values.get("created_at"),
        pass_to_pass=values.get("pass_to_pass", ()),
        adds_bug=values.get("adds_bug", False),
        assets=values.get("assets", ()),
        recipe=values.get("recipe"),
    )
    as_released = {"code": patches.code, "tests": patches.tests, "created": patches.created}
    as_read_now = as_released | {
        "pass_to_pass": patches.pass_to_pass,
        "adds_bug": patches.adds_bug,
        "assets": patches.assets,
        "recipe": patches.recipe and vars(patches.recipe),
    }
    return Fix(name, request, patches, _digest(request, as_read_now, folder), _digest(request, as_released, folder))


def _digest(request: PackRequest, of_patches: Mapping[str, object] | None, folder: Path) -> str:
    """Return the digest by which a checkpoint knows what a row asked for.

    Checkpoints of earlier releases hold it, so nothing that goes into it may change. Options with no value are left
    out, so that an option added to exf does not look like a change to every row.
    """
    given = sorted((name, value) for name, value in request.option_values().items() if value)
    files = [folder / file for file in request.environment.requirement_files]
    contents = [file.read_bytes() for file in files if file.is_file()]
    asked = (given, of_patches, contents)
    return hashlib.sha256(ascii(asked).encode()).hexdigest()


def _patch_bytes(patch: str) -> bytes:
    """Return a patch as bytes, with those restored that were not UTF-8 in the manifest."""
    try:
        return patch.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return patch.encode(errors="surrogatepass")
