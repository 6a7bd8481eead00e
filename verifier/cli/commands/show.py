from typing import Annotated

from typer import Option

from verifier.cli import terminal
from verifier.cli.options import ExhibitFile, Json
from verifier.cli.trust_options import TrustOptions


def command(
    *,
    file: ExhibitFile,
    full: Annotated[bool, Option("--full", help="Shorten neither the diff nor the log.")] = False,
    trust: TrustOptions,
    json: Json = False,
) -> None:
    """Read an exhibit: its claim, signer, commits, fix and failure. Nothing is run."""
    from verifier.cli.reading import show_inspection
    from verifier.inspection import inspect_exhibit
    from verifier.summary import inspection_fields

    inspection = inspect_exhibit(file, trust.policy(), trust.now())
    if json:
        terminal.print_json(inspection_fields(inspection))
    else:
        show_inspection(inspection, full=full)
