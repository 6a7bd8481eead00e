"""`exf extract`: copy a member out of a collection."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from verifier.cli import terminal
from verifier.cli.options import CollectionFolder, Force, Json
from verifier.cli.trust_options import TrustOptions
from verifier.collection import extract_member, open_collection
from verifier.keys.sources import refuse_pasted_secret
from verifier.support.errors import outcome_fields
from verifier.support.wording import size_text


def command(
    *,
    folder: CollectionFolder,
    member: Annotated[str, Argument(metavar="MEMBER", help="A name, or the start of an id.", show_default=False)],
    trust: TrustOptions,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.", show_default="MEMBER.exf")
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Copy one member out of a collection, as a complete exhibit."""
    refuse_pasted_secret(folder, member, output)
    collection = open_collection(folder, trust.policy(), trust.now())
    found = collection.find(member)
    path = output or Path(f"{found.label}.exf")
    extract_member(collection, found, path, force)
    message = f"wrote {path} ({size_text(path.stat().st_size)})"
    if collection.records_only:
        message += ", which is thin, since the collection holds records only"
    if json:
        terminal.print_json(outcome_fields(None, message) | {"id": found.id, "name": found.name, "file": path})
    else:
        terminal.say(message)
