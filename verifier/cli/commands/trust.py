"""`exf trust`: keep the lists of trusted and revoked keys."""

import os
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from exhibit_format.envelope.archive import read_archive
from exhibit_format.envelope.in_toto import timestamp
from exhibit_format.envelope.keys import PublicKey
from exhibit_format.errors import UsageError
from exhibit_format.trust.allowed_signers import NAMESPACES, AllowedSigner
from verifier.cli import terminal
from verifier.cli.options import Json, moment
from verifier.keys import trust_store
from verifier.keys.public import NamedKey, is_pasted, named_keys
from verifier.keys.signing import own_public_key
from verifier.keys.sources import refuse_pasted_secret
from verifier.support.errors import outcome_fields
from verifier.support.wording import counted

app = typer.Typer(help="Keep the list of authors and witnesses whom you trust.")

TrustFile = Annotated[Path | None, Option("--trust", metavar="FILE", help="The trust file.", show_default="yours")]
RevokedFile = Annotated[
    Path | None, Option("--revoked", metavar="FILE", help="The revocation list.", show_default="yours")
]
Who = Annotated[str, Argument(metavar="NAME|KEY", help="A name in the trust file, or a key.", show_default=False)]


@app.command()
def add(
    name: Annotated[str, Argument(metavar="NAME", help="What you call them.", show_default=False)],
    key: Annotated[
        str, Argument(metavar="KEY", help="A file of public keys, a pasted line or a fingerprint.", show_default=False)
    ],
    role: Annotated[
        Literal["author", "witness", "both"], Option(case_sensitive=False, help="What to trust the key as.")
    ] = "author",
    valid_after: Annotated[str | None, Option(metavar="TIME", help="The first valid day or time.")] = None,
    valid_before: Annotated[str | None, Option(metavar="TIME", help="The last valid day or time.")] = None,
    exhibit: Annotated[
        Path | None, Option("--from", metavar="EXHIBIT", help="An exhibit that holds the key of a fingerprint.")
    ] = None,
    trust: TrustFile = None,
    json: Json = False,
) -> None:
    """Trust a key as an author, a witness or both."""
    refuse_pasted_secret(valid_after, valid_before, exhibit)
    first = _bound(valid_after, "--valid-after", end_of_day=False)
    last = _bound(valid_before, "--valid-before", end_of_day=True)
    keys = [_whole_key(each, exhibit) for each in named_keys(key)]
    roles = [each for each in NAMESPACES if role in (each, "both")]
    entries = []
    for public in keys:
        entries += [AllowedSigner(name, public, (each,), first, last) for each in roles]
    path = trust or trust_store.trust_path()
    trust_store.add_signers(path, entries)
    _present(f"added to {path}", path, entries, (), json=json)
    if len(keys) > 1 and role != "author":
        terminal.note(f"witnesses are counted by key, so these can count as {len(keys)}; keep one for each person")


@app.command("list")
def list_(trust: TrustFile = None, revoked: RevokedFile = None, json: Json = False) -> None:
    """Show whom you trust, and which keys are revoked."""
    path = trust or trust_store.trust_path()
    entries = trust_store.load_signers(trust)
    revoked_keys = trust_store.load_revoked() | trust_store.load_revoked(revoked)
    own = own_public_key()
    message = f"{counted(len({entry.key for entry in entries}), 'key')} in {path}"
    _present(
        message,
        path,
        entries,
        revoked_keys,
        json=json,
        own=own.fingerprint if own else None,
        revoked=sorted(revoked_keys),
    )
    if json:
        return
    if own:
        terminal.row("author", f"you, {own.fingerprint}", ", revoked" if own.fingerprint in revoked_keys else "")
    for fingerprint in sorted(revoked_keys - {entry.key.fingerprint for entry in entries}):
        terminal.row("revoked", fingerprint)


@app.command()
def remove(who: Who, trust: TrustFile = None, json: Json = False) -> None:
    """Delete a key's lines from the trust file. `--signer` can still name it."""
    path = trust or trust_store.trust_path()
    entries = trust_store.load_signers(trust)
    fingerprints = {each.fingerprint for each in _keys_of(who, entries)}
    if not any(entry.key.fingerprint in fingerprints for entry in entries):
        raise UsageError("not-in-trust-file", f"{path} does not have that key", "see `exf trust list`")
    _present(f"removed from {path}", path, trust_store.remove_signers(path, fingerprints), None, json=json)


@app.command()
def revoke(who: Who, trust: TrustFile = None, revoked: RevokedFile = None, json: Json = False) -> None:
    """Refuse a key from now on, whatever it signed and whichever option names it."""
    path = revoked or trust_store.revoked_path()
    keys = _keys_of(who, trust_store.load_signers(trust))
    trust_store.revoke_keys(path, keys)
    fingerprints = [each.fingerprint for each in keys]
    if json:
        terminal.print_json(outcome_fields(None, f"added to {path}") | {"file": path, "revoked": fingerprints})
        return
    terminal.say(f"Added to {path}")
    for fingerprint in fingerprints:
        terminal.row("revoked", fingerprint)


def _bound(text: str | None, option: str, *, end_of_day: bool) -> datetime | None:
    """Return one end of a key's validity, in whole seconds, or None if it was not given."""
    if text is None:
        return None
    found = moment(text, option, end_of_day=end_of_day).replace(microsecond=0)
    if not datetime(1970, 1, 1, tzinfo=UTC) < found <= datetime.max.replace(tzinfo=UTC):
        raise UsageError("bad-option", f"{option} is outside the years that OpenSSH can read, 1970 to 9999")
    return found


def _whole_key(named: NamedKey, exhibit: Path | None) -> PublicKey:
    """Return the public key that was named, looking in an exhibit if only its fingerprint was given.

    The exhibit need not be trusted, since the key has to match the fingerprint that the user gave.
    """
    if named.key:
        return named.key
    if not exhibit:
        hint = "give the public key, or add --from EXHIBIT, an exhibit that it signed"
        raise UsageError("bad-key", "a trust file holds whole keys, and this is only a fingerprint", hint)
    archive = read_archive(exhibit)
    for key in (archive.signed.signer, *(each.signer for each in archive.attestations.values())):
        if key.fingerprint == named.fingerprint:
            return key
    raise UsageError("bad-key", f"nothing in {exhibit} was signed by {named.fingerprint}")


def _keys_of(who: str, entries: Sequence[AllowedSigner]) -> list[NamedKey]:
    """Return the keys that a name in the trust file, a key file or a pasted key stands for."""
    refuse_pasted_secret(who)
    if by_name := {entry.key: None for entry in entries if who in (entry.name, *entry.name.split(","))}:
        return [NamedKey(key.fingerprint, key) for key in by_name]
    if not is_pasted(who) and not os.path.lexists(os.path.expanduser(who)):
        raise UsageError("not-in-trust-file", "that is neither a trusted name nor a key", "see `exf trust list`")
    whole = {entry.key.fingerprint: entry.key for entry in entries}
    return [NamedKey(each.fingerprint, each.key or whole.get(each.fingerprint)) for each in named_keys(who)]


def _present(
    message: str,
    path: Path,
    entries: Sequence[AllowedSigner],
    revoked_keys: Collection[str] | None,
    *,
    json: bool,
    **more: object,
) -> None:
    keys = []
    for entry in entries:
        keys += _fields(entry, revoked_keys)
    if json:
        terminal.print_json(outcome_fields(None, message) | {"file": path, "keys": keys} | more)
        return
    terminal.say(message[0].upper(), message[1:])
    for each in keys:
        window = (("from", each["valid_after"]), ("until", each["valid_before"]))
        remarks = [f"{word} {time}" for word, time in window if time]
        if each["standing"] in ("expired", "revoked"):
            remarks.append(each["standing"])
        terminal.row(each["role"], ", ".join([each["name"], each["fingerprint"], *remarks]))


def _fields(entry: AllowedSigner, revoked: Collection[str] | None) -> list[dict[str, Any]]:
    """Return an entry's JSON fields for each of its roles. `revoked` is None if the entry has been removed."""
    return [
        {
            "name": entry.name,
            "role": role,
            "fingerprint": entry.key.fingerprint,
            "public_key": entry.key.openssh,
            "valid_after": entry.valid_after and timestamp(entry.valid_after),
            "valid_before": entry.valid_before and timestamp(entry.valid_before),
            "standing": _trust_status(entry, revoked),
        }
        for role in entry.roles
    ]


def _trust_status(entry: AllowedSigner, revoked: Collection[str] | None) -> str:
    if revoked is None:
        return "unknown"
    if entry.key.fingerprint in revoked:
        return "revoked"
    return "trusted" if entry.grants[0].holds(datetime.now(UTC)) else "expired"
