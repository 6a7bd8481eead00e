"""The user's own trust file and revocation list, and others that they name. An edit keeps all other lines."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.envelope.keys import ANY_KEY_TYPE
from exhibit_format.errors import UsageError
from exhibit_format.text import decode_text
from exhibit_format.trust.allowed_signers import AllowedSigner, read_allowed_signers, read_revoked, split_lines
from verifier.keys.public import NamedKey
from verifier.keys.sources import read_named, refuse_pasted_secret
from verifier.support import home
from verifier.support.files import real_path
from verifier.support.outputs import check_rewritable
from verifier.support.presence import is_absent
from verifier.support.rewriting import locked, replacing_locked

_NOT_A_PLAIN_NAME = re.compile(r'[",*?\\]|^[!# ]| $')  # each means something to OpenSSH


def trust_path() -> Path:
    return home.config_folder() / "allowed_signers"


def revoked_path() -> Path:
    return home.config_folder() / "revoked_keys"


def load_signers(named: Path | None = None) -> list[AllowedSigner]:
    """Return the lines of a trust file, by default the user's own."""
    path = named or trust_path()
    data = read_named(path, "the trust file") if named else _read_own(path, "the trust file")
    return list(read_allowed_signers(data, str(path)).values())


def load_revoked(named: Path | None = None) -> frozenset[str]:
    """Return the fingerprints in a revocation list, by default the user's own."""
    path = named or revoked_path()
    data = read_named(path, "the revocation list") if named else _read_own(path, "the revocation list")
    return read_revoked(data, str(path))


def add_signers(path: Path, entries: Sequence[AllowedSigner]) -> None:
    """Add entries to a trust file.

    Each replaces the lines for its key and role: lines add up, so an old one would undo a narrower window.
    """
    revoked = load_revoked()
    for entry in entries:
        _check_entry(entry, revoked)
    with _editing(path) as text:
        for entry in entries:
            lines = read_allowed_signers(text.data, str(path))
            same = {number: old for number, old in lines.items() if _has_same_key_and_role(old, entry)}
            is_granted_already = all(set(entry.grants) <= set(old.grants) for old in same.values())
            if same and is_granted_already:
                continue
            _check_replaceable(same, entry, text, path)
            text.drop(same)
            text.lines.append(entry.line.encode())


def remove_signers(path: Path, fingerprints: Collection[str]) -> list[AllowedSigner]:
    """Remove every line for these keys from a trust file, and return those lines."""
    with _editing(path) as text:
        lines = read_allowed_signers(text.data, str(path))
        removed = {number: line for number, line in lines.items() if line.key.fingerprint in fingerprints}
        text.drop(removed)
    return list(removed.values())


def revoke_keys(path: Path, keys: Sequence[NamedKey]) -> None:
    """Add to a revocation list those of the keys that it lacks."""
    with _editing(path) as text:
        revoked = read_revoked(text.data, str(path))
        new_lines = {each.fingerprint: each.key.openssh if each.key else each.fingerprint for each in keys}
        text.lines += [line.encode() for fingerprint, line in new_lines.items() if fingerprint not in revoked]


def _read_own(path: Path, what: str) -> bytes:
    """Return one of the user's own files. It counts as empty only if it is certainly not there."""
    if is_absent(path):
        return b""
    hint = "make it and its folder readable, mend any link on the way, or set EXF_HOME to a folder of your own"
    return read_named(path, what, hint)


def _has_same_key_and_role(one: AllowedSigner, other: AllowedSigner) -> bool:
    return one.key == other.key and not set(one.roles).isdisjoint(other.roles)


def _check_entry(entry: AllowedSigner, revoked: Collection[str]) -> None:
    """Raise `UsageError` unless the entry has a plain name, a possible window and a key that is not revoked."""
    name = entry.name
    refuse_pasted_secret(name)
    if not name or not name.isprintable() or _NOT_A_PLAIN_NAME.search(name) or ANY_KEY_TYPE.fullmatch(name.split()[0]):
        hint = 'the name comes before the key; it has none of " , * ? \\ and does not begin with ! or #'
        raise UsageError("bad-name", "a trust file cannot hold this name", hint)
    if entry.valid_after and entry.valid_before and entry.valid_before <= entry.valid_after:
        raise UsageError("bad-option", "--valid-before is not later than --valid-after")
    if entry.key.fingerprint in revoked:
        hint = f"if that was a mistake, delete its line from {revoked_path()}"
        raise UsageError("revoked-key", f"{entry.key.fingerprint} is revoked", hint)


@dataclass
class _EditedFile:
    """A file that is being edited. Its lines are bytes, so that those which stay are written back unchanged."""

    lines: list[bytes]

    @property
    def data(self) -> bytes:
        return b"".join(line + b"\n" for line in self.lines)

    def drop(self, numbers: Collection[int]) -> None:
        self.lines = [line for number, line in enumerate(self.lines, 1) if number not in numbers]


def _check_replaceable(same: dict[int, AllowedSigner], entry: AllowedSigner, text: _EditedFile, path: Path) -> None:
    """Raise `UsageError` unless exf wrote these lines for the same roles. One written by hand may serve git too."""
    for number, old in same.items():
        if old.roles != entry.roles or decode_text(text.lines[number - 1]) != old.line:
            hint = "edit that line, or delete it with `exf trust remove`"
            raise UsageError("already-trusted", f"{path}, line {number}, has this key on other terms", hint)


@contextmanager
def _editing(path: Path) -> Iterator[_EditedFile]:
    """Lock a file, making it if need be, and yield its lines. If the block changes them, they are written back."""
    refuse_pasted_secret(path)
    if path in (trust_path(), revoked_path()):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    check_rewritable(path)
    real = real_path(path)
    if not real.exists():
        real.touch(0o644)
    if not real.is_file():
        raise UsageError("not-a-file", f"{path} is not a regular file")
    with locked(real) as file:
        text = _EditedFile(split_lines(file.read()))
        before = text.data
        yield text
        if text.data != before:
            with replacing_locked(file, real) as new:
                new.write(text.data)
