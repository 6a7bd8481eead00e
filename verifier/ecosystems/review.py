"""What an ecosystem is given to review a change, and the concerns that it gives back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Concern:
    """Something that a reader should look at. `message` is one sentence, which names `path` and the line if any."""

    code: str
    path: str
    message: str
