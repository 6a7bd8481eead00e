"""How a job tells whoever is watching what it is doing. This base class tells nobody."""


class Progress:
    def step(self, text: str, total: int | None = None) -> None:
        """A long step begins, and the one before it is over."""

    def advance(self) -> None:
        """One of the step's `total` parts is done. Any thread may call this."""

    def note(self, text: str) -> None:
        """Something that the user should still see afterwards."""


SILENT = Progress()
