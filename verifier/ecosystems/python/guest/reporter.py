"""Send a probe's events, and describe its failures, for records of the second version."""

from os import getpid

from . import failures
from .ceilings import CeilingWatch
from .channel import Channel
from .missing_names import Missing, MissingNames


class Reporter:
    """Speaks for the process that made it. `has_failures` says whether it has described any."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.names = MissingNames(channel)
        self.ceilings = CeilingWatch(channel.request["work"], channel.request.get("most_processes"))
        self.has_failures = False
        self._pid = getpid()

    def send(self, event: str, **fields: object) -> None:
        if self.channel.request["trace"]:
            self.channel.send("tick")  # restarts the clock, and is too short to get mixed with a child's lines
        elif getpid() == self._pid:  # a forked copy of the runner has no say
            self.channel.send(event, **fields)

    def send_failure(
        self, event: str, error: BaseException, missing: "Missing | None" = None, **fields: object
    ) -> None:
        """Send an event about an exception. `missing` applies if the exception itself shows nothing to be missing."""
        self.has_failures = True
        ceiling = self.ceilings.ceiling_behind(error)
        if ceiling:
            self.send("ceiling", ceiling=ceiling)
        missing = self.names.behind(error) or missing
        raised = failures.describe(error, self.channel)
        raised["missing"] = missing._asdict() if missing else None
        self.send(event, raised=raised, **fields)
