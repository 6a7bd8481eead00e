"""The live view of a batch: the fixes under way, a row with the case file for each that is done, and the report."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from verifier.publish.live.cases import embedded_case
from verifier.publish.live.feed import Feed
from verifier.publish.live.view import View, render
from verifier.publish.live.work import Work
from verifier.support.progress import Progress

MAX_BYTES_WITH_CASES = 32 << 20  # a browser holds the whole page, so later rows go without their case files
_MAX_FIXES_UNDER_WAY = 16


class BatchView(View):
    """Draws the events of `run_batch`, and ends at the event `reported`, which has the report's JSON fields.

    An event that comes from the work on one fix has that fix's name as `fix`.
    """

    eyebrow = "Batch"

    def __init__(self, inner: Progress, feed: Feed, title: str) -> None:
        super().__init__(inner, feed, title)
        self._batch: Mapping[str, Any] = {"fixes": 0, "probe": False}
        self._under_way: dict[str, Work] = {}
        self._outcomes: Counter[str] = Counter()

    def _draw_event(self, name: str, fields: Mapping[str, Any]) -> None:
        if name == "batch":
            self._batch = fields
        elif name == "fix":
            self._under_way[fields["fix"]] = Work(fields["fix"])
        elif name == "filed":
            self._draw_result(fields)
        elif name == "reported":
            self._end("report", report=fields)
        elif work := self._under_way.get(fields.get("fix", "")):
            work.take(name, fields)
            if name == "step":
                work.step = fields["text"]
            elif name == "judged":
                work.attempts.append(fields)

    def _draw_result(self, result: Mapping[str, Any]) -> None:
        name = result["name"]
        work = self._under_way.pop(name, Work(name))
        if not result["verdict"]:
            outcome = "not judged"
        elif self._batch["probe"]:  # one run a side is too little for a verdict
            outcome = "reached the judge"
        else:
            outcome = result["verdict"]
        self._outcomes[outcome] += 1
        case = None
        if result["file"] and self._feed.size < MAX_BYTES_WITH_CASES:
            case = embedded_case(Path(result["file"]), self._batch["signer"], member=name)
        self._feed.append(render("fix", work=work, result=result, outcome=outcome, case=case))

    def _status(self) -> str:
        shown = list(self._under_way.values())[:_MAX_FIXES_UNDER_WAY]
        more = len(self._under_way) - len(shown)
        total = self._batch["fixes"]
        return render("packing", step=self._step, total=total, outcomes=self._outcomes, shown=shown, more=more)
