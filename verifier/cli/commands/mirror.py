"""`exf mirror`: push a collection to a server or a folder, and pull it again."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from exhibit_format.errors import UsageError
from verifier.cli.options import CollectionFolder, Force, Json, spread_groups
from verifier.cli.progress import showing_progress
from verifier.cli.publishing import CitationOptions, print_result
from verifier.cli.trust_options import TrustOptions
from verifier.collection import open_collection
from verifier.collection.reading import index_id_of
from verifier.publish.mirror.places import TOKEN_VARIABLE, read_place, read_token
from verifier.support.wording import counted

app = typer.Typer(help="Keep a collection on Zenodo, any InvenioRDM or in a folder, and fetch it again.")

Place = Annotated[str, Argument(metavar="PLACE", help="zenodo, zenodo-sandbox, https://HOST or a folder.")]

_OUTCOMES = {
    "draft": "the draft is ready; look it over, then push again with --publish",
    "published": "published",
    "unchanged": "the mirror holds this collection already",
    "copied": "copied",
}


@app.command("push")
@spread_groups
def push_command(
    *,
    folder: CollectionFolder,
    place: Place,
    publish: Annotated[bool, Option("--publish", help="Make the draft public. This cannot be undone.")] = False,
    record: Annotated[
        str | None, Option(metavar="ID", help="The collection's record, if it was pushed from elsewhere.")
    ] = None,
    new_record: Annotated[
        bool, Option("--new-record", help="Make a new record even if the collection has one.")
    ] = False,
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help=f"The access token, if not in {TOKEN_VARIABLE}.", readable=False)
    ] = None,
    citation: CitationOptions,
    trust: TrustOptions,
    force: Annotated[bool, Option("--force", help="Replace a folder's mirror of another collection.")] = False,
    json: Json = False,
) -> None:
    """Verify a collection and upload it, as a draft unless --publish is given. Run it again to resume or update."""
    from verifier.publish.mirror.folders import push_to_folder
    from verifier.publish.mirror.invenio import RECORD_ID
    from verifier.publish.mirror.pushing import PushOptions, push_to_server

    where = read_place(place)
    options = PushOptions(citation=citation.citation(), publish=publish, record=record, new_record=new_record)
    if isinstance(where, Path) and (options != PushOptions() or token_file):
        raise UsageError("bad-option", "a folder has no records, so it takes no options for servers or citations")
    if isinstance(where, str) and force:
        raise UsageError("bad-option", "--force is for folders", "on a server, --new-record starts afresh")
    if record is not None and (new_record or not re.fullmatch(RECORD_ID, record)):
        raise UsageError("bad-option", "--record takes the id of a record, and does not go with --new-record")
    collection = open_collection(folder, trust.policy(), trust.now())
    with showing_progress() as progress:
        if isinstance(where, Path):
            pushed = push_to_folder(collection, where, overwrite=force, progress=progress)
        else:
            pushed = push_to_server(collection, where, read_token(token_file), options, progress)
    rows = [("at", pushed.url or where), ("doi", pushed.doi), ("index", collection.index_id), ("sha256", pushed.sha256)]
    fields = asdict(pushed) | {"place": where, "index_id": collection.index_id, "count": len(collection.members)}
    print_result(_OUTCOMES[pushed.state], fields, rows, pushed.warnings, json=json)


@app.command("pull")
@spread_groups
def pull_command(
    *,
    place: Place,
    record: Annotated[str | None, Argument(metavar="RECORD", help="On a server: a record's id, or a DOI.")] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="The collection's folder, to be made.")],
    since: Annotated[
        str | None, Option(metavar="INDEX_ID|FILE", help="Demand that it is or extends this index.")
    ] = None,
    max_gb: Annotated[float, Option(min=0, max=10**6, metavar="N", help="Refuse a larger mirror.")] = 50,
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="An access token, for a draft or a closed record.", readable=False)
    ] = None,
    trust: TrustOptions,
    force: Force = False,
    json: Json = False,
) -> None:
    """Fetch a collection, and verify it before it is put in place. Run it again to resume."""
    from verifier.publish.mirror.pulling import PullOptions, pull_from_folder, pull_from_server

    where = read_place(place)
    options = PullOptions(
        output=output,
        policy=trust.policy(),
        now=trust.now(),
        max_bytes=max_gb * 10**9,
        since=None if since is None else index_id_of(since),
        overwrite=force,
    )
    with showing_progress() as progress:
        if isinstance(where, Path) and record is None and token_file is None:
            pulled = pull_from_folder(where, options, progress)
        elif isinstance(where, str) and record is not None:
            token = read_token(token_file) if token_file else None
            pulled = pull_from_server(where, record, token, options, progress)
        else:
            raise UsageError("bad-option", "a server takes a RECORD, and a folder takes neither that nor a token")
    rows = [("doi", pulled.doi), ("curator", pulled.curator), ("index", pulled.index_id), ("sha256", pulled.sha256)]
    message = f"wrote {counted(pulled.count, 'member')} to {output}, checked but not replayed"
    print_result(message, asdict(pulled) | {"collection": output}, rows, pulled.warnings, json=json)
