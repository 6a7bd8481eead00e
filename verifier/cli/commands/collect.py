"""`exf collect`: make or extend a collection."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from exhibit_format.errors import UsageError
from exhibit_format.trust.policy import Grant
from verifier.cli import terminal
from verifier.cli.options import Json, Key
from verifier.cli.progress import showing_progress
from verifier.cli.trust_options import TrustOptions
from verifier.collection import add_to_collection
from verifier.collection.naming import named_after_files
from verifier.keys.signing import load_signer
from verifier.keys.sources import refuse_pasted_secret
from verifier.support.cache import Cache
from verifier.support.errors import outcome_fields
from verifier.support.wording import counted

_MAX_TITLE_LENGTH = 500


def command(
    *,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The collection.", readable=False, show_default=False)],
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Exhibits, or other collections.", readable=False, show_default=False),
    ],
    trust: TrustOptions,
    key: Key = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="What the collection is called.")] = None,
    blobs: Annotated[
        list[Path] | None, Option(metavar="DIR", help="A folder with the blobs that a thin exhibit leaves out.")
    ] = None,
    json: Json = False,
) -> None:
    """Make or extend a collection: many exhibits, one copy of each environment, and a signed index."""
    refuse_pasted_secret(folder, *files, title)
    if title and (len(title) > _MAX_TITLE_LENGTH or not title.isprintable()):
        raise UsageError("bad-option", f"--title takes one line of up to {_MAX_TITLE_LENGTH} printable characters")
    if folder.suffix == ".exf" and not folder.is_dir():
        raise UsageError("not-a-collection", f"{folder} is not a folder", "name the collection's folder first")
    policy = trust.policy()
    now = trust.now()
    with showing_progress() as progress:
        signer = load_signer(key, progress)
        if not trust.signer:
            policy = replace(policy, grants=(*policy.grants, Grant(signer.public_key.fingerprint, "author")))
        exhibits = named_after_files(files, policy, now)
        progress.step("Collecting", len(exhibits))
        added = add_to_collection(
            folder,
            exhibits,
            signer,
            blob_folders=blobs or (),
            cache=Cache(),
            title=title,
            policy=policy,
            now=now,
            rename=True,
            progress=progress,
        )
    message = f"added {counted(len(added.new), 'member')} to {folder}, which has {added.count:,}"
    if added.attestations:
        message += f"; merged {counted(added.attestations, 'attestation')}"
    if json:
        new = [{"id": member.id, "name": member.name, "file": member.path} for member in added.new]
        fields: dict[str, object] = {
            "collection": folder,
            "index_id": added.index_id,
            "curator": signer.public_key.fingerprint,
        }
        fields |= {"count": added.count, "added": new, "attestations": added.attestations}
        terminal.print_json(outcome_fields(None, message) | fields)
        return
    terminal.say(message)
    terminal.rows("added", (member.label for member in added.new))
    terminal.row("index", added.index_id)
