"""`exf keygen`: make a signing key."""

from pathlib import Path
from typing import Annotated

from typer import Option

from verifier.cli import terminal
from verifier.cli.options import Json
from verifier.keys.passphrases import choose_passphrase
from verifier.keys.signing import default_key_path, generate_key, public_path, refuse_existing_key
from verifier.support.errors import outcome_fields


def command(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="KEY", help="Where to write it.", show_default="your own key")
    ] = None,
    passphrase: Annotated[
        bool, Option("--passphrase", help="Protect it with a passphrase: typed, or from EXF_KEY_PASSPHRASE.")
    ] = False,
    json: Json = False,
) -> None:
    """Make an OpenSSH Ed25519 key, and KEY.pub beside it."""
    path = output or default_key_path()
    refuse_existing_key(path)  # before anyone types a passphrase
    public = generate_key(path, choose_passphrase() if passphrase else None).public_key
    if json:
        fields = {"file": path, "public_key": public.openssh, "fingerprint": public.fingerprint}
        terminal.print_json(outcome_fields(None, f"wrote {path}") | fields)
        return
    terminal.say(f"Made the key {public.fingerprint}")
    terminal.row("private", path, " (keep it to yourself)")
    terminal.row("public", public_path(path), " (give it to whoever verifies)")
