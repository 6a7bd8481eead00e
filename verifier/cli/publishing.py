"""What `exf export` and `exf mirror` have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from verifier.cli import screens, terminal
from verifier.keys.sources import refuse_pasted_secret
from verifier.publish.export.citation import Citation, read_citation
from verifier.support.errors import outcome_fields


def _option(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, rich_help_panel="Citation")


@dataclass(frozen=True)
class CitationOptions:
    """The options that say how a published collection is cited."""

    title: Annotated[str | None, _option("--title", "TEXT", "The title, if not the collection's own.")] = None
    creator: Annotated[
        list[str] | None, _option("--creator", "NAME", '"Family, Given", with an optional <ORCID>, or an organisation.')
    ] = None
    license: Annotated[str | None, _option("--license", "SPDX", "The licence of the collection as a whole.")] = None
    publisher: Annotated[str | None, _option("--publisher", "NAME", "Who makes it available.")] = None

    def citation(self, doi: str | None = None) -> Citation:
        refuse_pasted_secret(self.title, self.creator, self.license, self.publisher, doi)
        return read_citation(self.title, self.creator or (), self.license, self.publisher, doi)


def print_result(
    message: str, fields: Mapping[str, Any], rows: Sequence[tuple[str, object]], warnings: Sequence[str], *, json: bool
) -> None:
    """Print a successful result: `fields` as JSON, or else those of `rows` that have a value."""
    if json:
        terminal.print_json(outcome_fields(None, message) | dict(fields) | {"warnings": list(warnings)})
        return
    terminal.say(message)
    for label, value in rows:
        if value:
            terminal.row(label, value)
    screens.show_warnings(list(warnings))
