"""The report of a batch. Programs rely on its JSON fields, so they are only ever added to."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exhibit_format.errors import CannotRun, ExhibitError
from exhibit_format.version import PRODUCER
from verifier.batch.checkpoints import Checkpoints, Result
from verifier.batch.selection import FoundSelection
from verifier.support.errors import NotProven, outcome_fields
from verifier.support.outputs import writing_file
from verifier.support.wording import counted

_Z_95 = 1.959964


@dataclass
class BatchReport:
    """The results of a batch so far. A name with no result is a fix that is still to do, and counts in no share."""

    names: Sequence[str]
    results: dict[str, Result]
    checkpoints: Checkpoints
    probe: bool
    notes: Sequence[str]
    stopped_by: ExhibitError | None = None
    selection: FoundSelection | None = None

    @property
    def done(self) -> list[Result]:
        """The results, in the manifest's order."""
        return [self.results[name] for name in self.names if name in self.results]

    @property
    def error(self) -> ExhibitError | None:
        """Why the batch is not a full success, or None if it is."""
        total = counted(len(self.names), "fix", "fixes")
        if self.stopped_by:
            return self.stopped_by
        left = len(self.names) - len(self.results)
        if left:
            return CannotRun(
                "batch-unfinished", f"{left:,} of {total} still to do", "run the same command again to go on"
            )
        if self.probe:
            short = sum(not each.verdict for each in self.done)
            what = "did not reach the judge"
        else:
            short = sum(not each.is_member for each in self.done)
            what = "gave no exhibit"
        if short:
            return NotProven("batch-shortfall", f"{short:,} of {total} {what}")
        return None


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """Return the 95% Wilson interval of a share.

    Unlike the normal approximation, it holds for small batches and for shares near 0 or 1.
    """
    square = _Z_95**2
    centre = (count + square / 2) / (total + square)
    half = _Z_95 * math.sqrt(count * (total - count) / total + square / 4) / (total + square)
    return max(0.0, centre - half), min(1.0, centre + half)


def batch_fields(report: BatchReport, *, public: bool) -> dict[str, Any]:
    """Return the report as JSON fields.

    The public form has only names, ids, codes and numbers, since free text could hold a path or a line of a log.
    """
    done = report.done
    verdicts = Counter(each.verdict for each in done)
    judged = len(done) - verdicts[None]
    fields = outcome_fields(
        report.error, "every fix reached the judge" if report.probe else "every fix gave an exhibit"
    )
    if public:
        fields = {name: fields[name] for name in ("status", "reason")} | {"message": ""}
    fields |= {"kind": "probe" if report.probe else "batch", "producer": PRODUCER, "fixes": len(report.names)}
    fields |= {"pending": len(report.names) - len(done), "reached_judge": _share(judged, len(done))}
    if not report.probe:
        fields |= {"verified_of_judged": _share(verdicts["VERIFIED"], judged)}
        fields |= {"verified_overall": _share(verdicts["VERIFIED"], len(done))}
        fields |= {"partial": verdicts["PARTIAL"], "uncertain": verdicts["UNCERTAIN"]}
        fields["qualified"] = verdicts["QUALIFIED"]
    fields |= {"categories": _categories(done), "platforms": _platforms(done)}
    fields |= {"seconds": round(sum(each.seconds for each in done), 1)}
    fields["selection"] = report.selection.fields() if report.selection else None
    if not public:
        fields |= {"warnings": list(report.notes), "report": str(report.checkpoints.report)}
    return fields | {"results": [_row(each, report, public) for each in done]}


def write_report(report: BatchReport, path: Path, *, public: bool) -> None:
    with writing_file(path, overwrite=True) as file:
        file.write(json.dumps(batch_fields(report, public=public), indent=2, default=str).encode() + b"\n")


def _share(count: int, total: int) -> dict[str, Any]:
    if not total:
        return {"count": 0, "of": 0, "share": None, "interval": None}
    interval = [round(each, 4) for each in wilson_interval(count, total)]
    return {"count": count, "of": total, "share": round(count / total, 4), "interval": interval}


def _categories(done: Sequence[Result]) -> list[dict[str, Any]]:
    """Return how many fixes failed for each reason, the commonest first."""
    counts = Counter((each.reason, bool(each.verdict)) for each in done if each.reason)
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [{"reason": reason, "reached_judge": judged, "count": count} for (reason, judged), count in ranked]


def _platforms(done: Sequence[Result]) -> list[dict[str, Any]]:
    counts = Counter((each.platform, each.sandbox) for each in done if each.platform)
    return [{"platform": name, "sandbox": box, "count": count} for (name, box), count in counts.most_common()]


def _row(result: Result, report: BatchReport, public: bool) -> dict[str, Any]:
    """Return the JSON fields of one result."""
    # A probe runs each side once, which is too little for a verdict. The ledger's ids are private.
    row: dict[str, Any] = {"name": result.name, "reached_judge": bool(result.verdict)}
    row |= {"verdict": None if report.probe else result.verdict, "reason": result.reason}
    row |= {"id": result.id if result.is_member or not public else None, "seconds": result.seconds}
    if not public:
        row |= {"message": result.message, "hint": result.hint, "tests": result.tests, "warnings": result.warnings}
        row |= {"log": str(report.checkpoints.log(result.name)), "secrets": result.secrets}
    return row
