"""`exf attach`: add attestations to an exhibit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from exhibit_format.envelope.archive import read_archive
from verifier.cli import terminal
from verifier.cli.options import ExhibitFile, Json
from verifier.keys.policy import build_policy
from verifier.keys.sources import refuse_pasted_secret
from verifier.support.errors import outcome_fields
from verifier.support.wording import counted
from verifier.verify.attach import add_attestations, read_envelope


def command(
    file: ExhibitFile,
    attestations: Annotated[
        list[Path],
        Argument(metavar="ATTESTATION...", help="Files from `exf witness -o`.", readable=False, show_default=False),
    ],
    trust_files: Annotated[
        list[Path] | None,
        Option("--trust", metavar="FILE", help="Whose attestations stay if the exhibit is full.", show_default="yours"),
    ] = None,
    tsa_roots: Annotated[
        list[Path] | None,
        Option("--tsa-root", metavar="CERT", help="Whose earliest timestamp stays if the exhibit is full."),
    ] = None,
    json: Json = False,
) -> None:
    """Add attestations that witnesses sent you to their exhibit."""
    refuse_pasted_secret(file)
    exhibit_id = read_archive(file).signed.id
    envelopes = [read_envelope(path, exhibit_id) for path in attestations]
    policy = build_policy(trust_files=trust_files or (), tsa_roots=tsa_roots or ())
    attached = add_attestations(file, envelopes, exhibit_id=exhibit_id, policy=policy)
    message = f"added {counted(len(attached.added), 'attestation')} to {file}"
    if repeated := len(envelopes) - len(attached.added):
        message += f", which had {repeated} already"
    if attached.evicted:
        message += f"; it was full, and {counted(len(attached.evicted), 'untrusted attestation')} made room"
    if json:
        fields = {"file": file, "id": attached.id, "added": attached.added, "evicted": attached.evicted}
        terminal.print_json(outcome_fields(None, message) | fields)
    else:
        terminal.say(message[0].upper(), message[1:])
