"""Case files as parts of a live page, so that they can be read once nothing serves them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from markupsafe import Markup

from exhibit_format.errors import ExhibitError
from verifier.keys.policy import build_policy
from verifier.publish.inspection import inspect_exhibit
from verifier.publish.live.view import render
from verifier.publish.reports.pages import case_file


@dataclass(frozen=True)
class EmbeddedCase:
    """A case file without the frame of a page, and how many concerns it lists."""

    html: Markup
    concerns: int = 0


def embedded_case(file: Path, signer: str, *, member: str | None = None) -> EmbeddedCase:
    """Return the case file of an exhibit that the user has signed, or else a line that says why there is none.

    A collection's `member` gets its name before each id and link, since the page has many case files.
    """
    try:
        inspection = inspect_exhibit(file, build_policy(signers=[signer]), datetime.now(UTC))
    except (ExhibitError, OSError) as error:
        return EmbeddedCase(Markup(render("note", text=f"there is no case file to show: {error}", is_last=False)))
    html = case_file(inspection, template="live/member_case.html" if member else "live/case.html")
    if member:
        # An exhibit's own text has its quotes escaped, so only the template's attributes match.
        prefix = Markup.escape(f"{member}/")
        html = html.replace(' id="', f' id="{prefix}').replace(' href="#', f' href="#{prefix}')
    return EmbeddedCase(Markup(html), len(inspection.concerns))
