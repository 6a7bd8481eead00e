"""What `--strict` makes of concerns, alike in every command."""

from collections.abc import Sequence

from verifier.support.errors import NotProven
from verifier.support.wording import counted, some_of
from verifier.trial.concerns import Concern


def strict_refusal(concerns: Sequence[Concern]) -> NotProven | None:
    """Return the error with which `--strict` ends a command, or None if there is no concern."""
    if not concerns:
        return None
    codes = some_of(concern.code for concern in concerns)
    message = f"--strict allows no concern, and found {counted(len(concerns), 'concern')}: {codes}"
    return NotProven("concerns", message, "look at each one; if they do no harm, leave out --strict")
