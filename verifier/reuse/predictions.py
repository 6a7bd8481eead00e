"""Grading a SWE-bench predictions file against a collection."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from exhibit_format.errors import ExhibitError, UsageError
from exhibit_format.text import decode_text
from verifier.collection import Collection, Member
from verifier.reuse.code import buggy_code, patched
from verifier.reuse.results import RetestResult
from verifier.reuse.retest import retest
from verifier.reuse.retester import Retester
from verifier.sandbox.context import Context
from verifier.support.errors import NotProven, gravest
from verifier.support.wording import counted, some_of
from verifier.verify.options import ReplayOptions

_SHAPE = 'each prediction is an object with "instance_id" and "model_patch"'


@dataclass(frozen=True)
class Prediction:
    """A model's patch for one instance."""

    instance_id: str
    patch: bytes
    model: str | None = None


@dataclass
class Grade:
    """How one prediction did, filled in as far as grading got.

    `error` is None only if the prediction resolves its instance.
    """

    prediction: Prediction
    member: Member | None = None
    outcome: RetestResult | None = None
    error: ExhibitError | None = None

    @property
    def has_no_member(self) -> bool:
        """Whether the collection lacks the instance, so that the prediction has no part in the score."""
        return self.error is not None and self.error.reason == "unknown-member"


@dataclass
class Score:
    """The tally of the grades for one collection. `without_member` has the instances that it lacks."""

    collection: Collection
    statuses: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    without_member: list[str] = field(default_factory=list)
    _attempted: set[Member | None] = field(default_factory=set)

    def add(self, grade: Grade) -> None:
        if grade.has_no_member:
            self.without_member.append(grade.prediction.instance_id)
            return
        if grade.error:
            self.statuses[grade.error.status] += 1
            self.reasons[grade.error.reason] += 1
        else:
            self.statuses["ok"] += 1
        self._attempted.add(grade.member)

    @property
    def status(self) -> str:
        # A file in which nothing could be graded is the wrong file, and must not look like a success.
        return gravest(list(self.statuses)) if self.statuses else UsageError.status

    @property
    def unattempted(self) -> int:
        """The number of members that have no prediction."""
        return sum(member not in self._attempted for member in self.collection.members)

    @property
    def message(self) -> str:
        summary = f"{self.statuses['ok']:,} of {counted(self.statuses.total(), 'prediction')} resolved"
        if self.unattempted:
            summary += f"; there is none for {counted(self.unattempted, 'member')}"
        if self.without_member:
            count = counted(len(self.without_member), "prediction")
            summary += f"; left out for want of a member: {count} ({some_of(self.without_member)})"
        return summary


def read_predictions(path: Path) -> list[Prediction]:
    """Read predictions from a JSON list, an object keyed by instance, or one object a line."""
    try:
        rows = _rows(decode_text(path.read_bytes()))
    except FileNotFoundError:
        raise UsageError("missing-file", f"{path} does not exist") from None
    except (ValueError, RecursionError) as error:
        raise UsageError("bad-predictions", f"{path} is neither JSON nor JSON Lines: {error}", _SHAPE) from None
    if not rows:
        raise UsageError("bad-predictions", f"{path} holds no prediction", _SHAPE)
    return [_prediction(row, f"prediction {number} of {path}") for number, row in enumerate(rows, 1)]


def grade(
    collection: Collection, prediction: Prediction, options: ReplayOptions, context: Context, *, strict: bool = False
) -> Grade:
    """Apply a prediction's patch to its instance, run the tests, and return the grade. Errors go into the grade."""
    graded = Grade(prediction)
    try:
        _grade(graded, collection, options, context, strict=strict)
    except ExhibitError as error:
        graded.error = error
    return graded


def _grade(graded: Grade, collection: Collection, options: ReplayOptions, context: Context, *, strict: bool) -> None:
    """Fill in a grade, and raise the error that keeps the prediction from resolving its instance."""
    graded.member = collection.find(graded.prediction.instance_id)
    opened = collection.opened(graded.member)
    retester = Retester(opened, options, context)
    if not graded.prediction.patch.strip():
        raise NotProven("empty-patch", "the patch is empty")
    try:
        code = patched(opened, buggy_code(opened), graded.prediction.patch)
    except UsageError as error:
        raise NotProven(error.reason, error.message) from None
    graded.outcome = retest(retester, code, strict=strict)
    if graded.outcome.error:
        raise graded.outcome.error


def _rows(text: str) -> list[Any]:
    """Return the predictions of a file as they were decoded, before their shape is checked."""
    try:
        whole = json.loads(text, object_pairs_hook=_each_key_once)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and text.strip():
            raise
        return [_line(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if isinstance(whole, dict) and "instance_id" not in whole:
        return [{"instance_id": key} | row if isinstance(row, dict) else row for key, row in whole.items()]
    return whole if isinstance(whole, list) else [whole]


def _line(line: str, number: int) -> Any:
    try:
        return json.loads(line, object_pairs_hook=_each_key_once)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {number}: {error.msg}") from None


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object, and refuse one in which a later prediction or patch would replace an earlier one."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise UsageError("bad-predictions", f"the key {key!r} is there twice in one object", "keep one of the two")
    return dict(pairs)


def _prediction(row: Any, place: str) -> Prediction:
    """Return one row as a prediction. `place` names the row in errors."""
    if not isinstance(row, dict) or not isinstance(row.get("instance_id"), str):
        raise UsageError("bad-predictions", f"{place} names no instance", _SHAPE)
    if "model_patch" not in row or not isinstance(row["model_patch"], str | None):
        raise UsageError("bad-predictions", f"{place} has no patch, not even an empty one", _SHAPE)
    text = row["model_patch"] or ""
    model = row.get("model_name_or_path")
    try:
        patch = text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        patch = text.encode(errors="surrogatepass")
    return Prediction(row["instance_id"], patch, model if isinstance(model, str) else None)
