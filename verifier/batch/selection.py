"""The file that `exf mine` puts beside a manifest: the rule that chose its rows, and the count of what was left out.

It holds only names, codes, digests and numbers, so a public report can carry all of it.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from exhibit_format.errors import UsageError
from exhibit_format.text import decode_text

RULE = "mine/1"

_Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
_Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9._+/ -]{0,199}\Z")]
_Count = Annotated[int, Meta(ge=0)]


class ChangeKind(StrEnum):
    """What a commit's message declares."""

    FIX = "fix"
    NO_CHANGE = "no-change"


class Loss(StrEnum):
    """Why a commit was left out. It counts under the first of these that applies."""

    EXCLUDED_REPOSITORY = "excluded-repository"
    PART_OF_PULL_REQUEST = "part-of-pull-request"
    NO_PARENT = "no-parent"
    BRANCH_MERGE = "branch-merge"
    OUTSIDE_DATES = "outside-dates"
    OTHER_KIND = "other-kind"
    UNREADABLE = "unreadable"
    NO_PRODUCT_CHANGE = "no-product-change"
    NO_TEST_CHANGE = "no-test-change"
    EXCLUDED = "excluded"
    DUPLICATE = "duplicate"
    OVER_PER_REPO = "over-per-repo"
    OVER_LIMIT = "over-limit"


class ExcludedManifest(Struct, frozen=True, kw_only=True):
    """An earlier manifest, by the digest of its bytes, or of its rows if it is not a file."""

    sha256: _Digest
    rows: _Count


class Rule(Struct, frozen=True, kw_only=True):
    """How commits are chosen. `name` stands for the part that no option changes."""

    name: _Name = RULE
    kind: ChangeKind
    since: datetime | None
    until: datetime | None
    per_repo: int | None
    limit: int | None
    seed: int | None
    exclude: list[ExcludedManifest]
    exclude_repos: list[ExcludedManifest]

    def covers(self, date: datetime) -> bool:
        """Return whether a date lies within the rule's dates, both of which are included."""
        return (self.since or date) <= date <= (self.until or date)


class MinedRepository(Struct, frozen=True, kw_only=True):
    """One repository as it was read. `commits` is `chosen` plus all that was left out."""

    name: _Name
    head: _Digest | None
    shallow: bool
    commits: _Count
    chosen: _Count
    left_out: dict[Loss, _Count]


class Selection(Struct, frozen=True, kw_only=True):
    """All that the file holds."""

    producer: _Name
    rule: Rule
    commits: _Count
    chosen: _Count
    left_out: dict[Loss, _Count]
    repositories: list[MinedRepository]
    manifest_sha256: _Digest
    rows_sha256: _Digest


@dataclass(frozen=True)
class FoundSelection:
    """The selection beside a manifest, and whether the manifest's rows now differ from those that were chosen."""

    selection: Selection
    manifest_edited: bool

    def fields(self) -> dict[str, Any]:
        return {**msgspec.to_builtins(self.selection), "manifest_edited": self.manifest_edited}


def companion_of(manifest: Path) -> Path:
    """Return where the selection of a manifest lies."""
    return manifest.with_name(f"{manifest.name}.rule.json")


def rows_digest(rows: Iterable[Mapping[str, object]]) -> str:
    """Return a digest of the rows' values as they are read, which stays when the file is sorted or saved again."""
    in_order = sorted(ascii(sorted(values.items())) for values in rows)
    return hashlib.sha256("\n".join(in_order).encode()).hexdigest()


def encode_selection(selection: Selection) -> bytes:
    return msgspec.json.format(msgspec.json.encode(selection), indent=2) + b"\n"


def find_selection(manifest: Path, rows: Iterable[Mapping[str, object]]) -> FoundSelection | None:
    """Return the selection beside a manifest that has these rows, or None. Raise `UsageError` if it is damaged."""
    path = companion_of(manifest)
    if not os.path.isfile(path):
        return None
    try:
        selection = msgspec.json.decode(decode_text(path.read_bytes()), type=Selection)
    except (msgspec.DecodeError, RecursionError) as error:
        hint = "write it again with `exf mine`, or remove it to run the batch with no stated rule"
        raise UsageError("bad-manifest", f"{path} is not as `exf mine` wrote it: {error}", hint) from None
    return FoundSelection(selection, manifest_edited=rows_digest(rows) != selection.rows_sha256)
