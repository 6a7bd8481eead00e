"""Grading predictions on the command line: a line for each, then the score."""

from pathlib import Path
from typing import Any, NoReturn

from verifier.cli import screens, terminal
from verifier.cli.progress import showing_progress
from verifier.cli.summary import concern_fields
from verifier.cli.trust_options import TrustOptions
from verifier.collection import open_collection
from verifier.reuse.predictions import Grade, Score, grade, read_predictions
from verifier.sandbox.context import Context
from verifier.support.errors import outcome_fields
from verifier.verify.options import ReplayOptions


def grade_predictions(
    folder: Path, file: Path, trust: TrustOptions, options: ReplayOptions, context: Context, *, strict: bool, json: bool
) -> NoReturn:
    """Grade each prediction in a file against a collection, print the score, and end the command."""
    collection = open_collection(folder, trust.policy(), trust.now())
    predictions = read_predictions(file)
    score = Score(collection)
    for number, prediction in enumerate(predictions, 1):
        with showing_progress() as context.progress:
            context.progress.step(f"{prediction.instance_id} ({number:,} of {len(predictions):,})")
            graded = grade(collection, prediction, options, context, strict=strict)
        score.add(graded)
        if graded.has_no_member:
            continue
        if json:
            terminal.print_json(_grade_fields(graded))
        else:
            _show_grade(graded)
    if json:
        terminal.print_json(_score_fields(score))
    else:
        terminal.say()
        terminal.say(terminal.paint(score.message, terminal.STRONG))
        terminal.count_rows("reasons", score.reasons)
    terminal.finish(score.status)


def _grade_fields(graded: Grade) -> dict[str, Any]:
    outcome = graded.outcome
    return outcome_fields(graded.error, outcome.message if outcome else "") | {
        "instance_id": graded.prediction.instance_id,
        "model_name_or_path": graded.prediction.model,
        "id": graded.member.id if graded.member else None,
        "resolved": not graded.error,
        "outcome": outcome.kind if outcome else None,
        "emulated": outcome.emulated if outcome else None,
        "also": {"pass": list(outcome.kept if outcome else ()), "broken": list(outcome.broken if outcome else ())},
        **concern_fields(outcome.concerns if outcome else ()),
        "warnings": list(outcome.warnings) if outcome else [],
    }


def _score_fields(score: Score) -> dict[str, Any]:
    return outcome_fields(None, score.message) | {
        "status": score.status,
        "reason": None if score.status == "ok" else "not-all-resolved",
        "collection": str(score.collection.folder),
        "index_id": score.collection.index_id,
        "predictions": score.statuses.total(),
        "resolved": score.statuses["ok"],
        "unattempted": score.unattempted,
        "without_member": score.without_member,
        "statuses": dict(score.statuses),
        "reasons": dict(score.reasons.most_common()),
    }


def _show_grade(graded: Grade) -> None:
    prediction, error = graded.prediction, graded.error
    name = prediction.instance_id + (f" by {prediction.model}" if prediction.model else "")
    why = f": {error.message} ({error.reason})" if error else ""
    screens.headline("NOT RESOLVED" if error else "RESOLVED", name + why)
    if graded.outcome:
        screens.show_concerns(graded.outcome.concerns)
        screens.show_warnings(graded.outcome.warnings)
