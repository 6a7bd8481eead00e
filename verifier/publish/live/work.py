"""What a live page knows of one attempt or one fix, from the events of its trial."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from verifier.publish.reports.listings import Listing


@dataclass
class Work:
    """An attempt or a fix. `runs` has, by side, the outcome of each run of the latest trial."""

    title: str
    step: str = ""
    reruns: int = 0
    runs: dict[str, list[str]] = field(default_factory=dict)
    test: Listing | None = None
    attempts: list[Mapping[str, Any]] = field(default_factory=list)  # the `judged` events of a fix's agent

    def take(self, name: str, fields: Mapping[str, Any]) -> None:
        """Note an event, if it concerns the runs."""
        if name == "trial":
            self.reruns = fields["reruns"]
            self.runs = {side: [] for side in fields["sides"]}
        elif name == "ran":
            self.runs[fields["side"]].append(fields["outcome"])
        elif name == "attempt":
            self.runs = {}
