"""How long work tells the user what it is doing."""


class Progress:
    """Receives reports of progress. This base class shows none of them."""

    def step(self, text: str, total: int | None = None) -> None:
        """Report that a long step of `total` parts begins, and that the one before it is over."""

    def advance(self) -> None:
        """Report that one of the step's parts is done. Any thread may call this."""

    def note(self, text: str) -> None:
        """Report something that the user should still see afterwards."""


SILENT = Progress()
