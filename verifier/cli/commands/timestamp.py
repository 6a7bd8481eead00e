"""`exf timestamp`: have an authority date the signature of an exhibit, or those of a collection."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exhibit_format.envelope import in_toto
from verifier.cli import terminal
from verifier.cli.options import ExhibitOrCollection, Json, Key
from verifier.cli.progress import showing_progress
from verifier.keys.policy import build_policy
from verifier.support.errors import outcome_fields
from verifier.support.wording import counted

if TYPE_CHECKING:
    from verifier.publish.dating.stamping import Dated, Stamper


def command(
    *,
    file: ExhibitOrCollection,
    tsa: Annotated[str, Option(metavar="URL", help="The RFC 3161 authority to ask.", show_default=False)],
    tsa_roots: Annotated[
        list[Path] | None,
        Option("--tsa-root", metavar="CERT", help="Check each token by this root, and skip what has one already."),
    ] = None,
    key: Key = None,
    json: Json = False,
) -> None:
    """Have a time-stamping authority date an exhibit's signature. It is sent only a digest."""
    from verifier.keys.signing import load_signer
    from verifier.publish.dating.authority import Authority
    from verifier.publish.dating.stamping import Stamper
    from verifier.verify.attach import refuse_revoked

    policy = build_policy(tsa_roots=tsa_roots or ())
    with closing(Authority(tsa, policy.tsa_roots)) as authority:
        with showing_progress() as progress:
            signer = load_signer(key, progress)
        refuse_revoked(signer, policy)
        stamper = Stamper(authority, signer, policy)
        if os.path.isdir(file):
            _date_collection(file, stamper, json=json)
        else:
            _report(str(file), stamper.date_exhibit(file), {}, json=json)
    if not json and not tsa_roots:
        terminal.say("No token's signature was checked; `exf verify --tsa-root CERT` does that.")


def _date_collection(folder: Path, stamper: "Stamper", *, json: bool) -> None:
    """Print a line for each member as it is dated, and then one for the collection and its index."""
    count = 0
    added = 0
    index = None
    for member, dated in stamper.date_collection(folder):
        if member:
            count += 1
            added += dated.added
            _report(member.label, dated, {"member": member.id, "name": member.name}, json=json)
        else:
            index = dated
    message = f"dated {added:,} of {counted(count, 'member')}"
    if index:
        message += f"; the index {_result_text(index)}"
    if json:
        fields = {"collection": folder, "count": count, "dated": added, "index": _fields(index) if index else None}
        terminal.print_json(outcome_fields(None, message) | fields)
    else:
        terminal.say(message[0].upper(), message[1:])


def _report(label: str, dated: "Dated", further: dict[str, Any], *, json: bool) -> None:
    message = f"{label} {_result_text(dated)}"
    if json:
        terminal.print_json(outcome_fields(None, message) | _fields(dated) | further)
    else:
        terminal.say(message)


def _result_text(dated: "Dated") -> str:
    time = in_toto.timestamp(dated.time)
    text = f"is dated {time}" if dated.added else f"has a trusted date already, {time}"
    if dated.evicted:
        text += f"; it was full, and {counted(len(dated.evicted), 'untrusted attestation')} made room"
    return text


def _fields(dated: "Dated") -> dict[str, Any]:
    return {
        "file": dated.path,
        "id": dated.id,
        "time": in_toto.timestamp(dated.time),
        "trusted": dated.trusted,
        "added": dated.added,
        "evicted": dated.evicted,
    }
