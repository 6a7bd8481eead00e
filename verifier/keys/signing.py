"""The user's signing key: the one that `--key` names, or the one in `EXF_KEY`, or their own."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

from exhibit_format.atomic import replacing
from exhibit_format.envelope.key_files import public_half
from exhibit_format.envelope.keys import PublicKey, Signer
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.errors import ExhibitError, UsageError
from exhibit_format.trust.allowed_signers import decode
from verifier.keys.passphrases import unlock
from verifier.keys.public import NamedKey, is_pasted, keys_in, named_keys
from verifier.keys.sources import read_named, refuse_pasted_secret
from verifier.support import home
from verifier.support.errors import naming
from verifier.support.outputs import check_new_key
from verifier.support.progress import Progress
from verifier.support.systems import IS_WINDOWS

_VARIABLE = "EXF_KEY"


def default_key_path() -> Path:
    return home.config_folder() / "key"


def public_path(key: Path) -> Path:
    """Return where the public half of a key file lies."""
    return Path(f"{key}.pub")


def refuse_existing_key(path: Path) -> None:
    """Raise `UsageError` unless a new key pair can take this name."""
    refuse_pasted_secret(path)
    check_new_key(path, public_path(path))


def generate_key(path: Path, passphrase: bytes | None = None) -> PrivateKey:
    """Make a key, write it to `path` and then its `.pub`, and return it. Neither file is ever replaced."""
    refuse_existing_key(path)
    key = PrivateKey.generate()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _create_key_file(path, key.to_file_bytes(passphrase), 0o600)
    _create_key_file(public_path(path), f"{key.public_key.openssh}\n".encode(), 0o644)
    return key


def load_signer(named: str | None, progress: Progress) -> Signer:
    """Return the signer that `--key` names, or else that of `EXF_KEY`, or else the user's own.

    The user's own key is made on first use. A public key or a fingerprint means that ssh-agent signs.
    """
    if named is not None:
        return _from_agent(named_keys(named)) if is_pasted(named) else _from_file(named, progress)
    if _VARIABLE in os.environ:
        return _from_text(_key_in_variable(), _VARIABLE)
    path = default_key_path()
    try:
        key = generate_key(path)
    except UsageError as error:
        if error.reason != "output-exists":  # it was there, or another exf has just made it
            raise
        return _from_file(path if os.path.lexists(path) else public_path(path), progress)
    progress.note(f"made your signing key, {path} ({key.public_key.fingerprint})")
    return key


def own_public_key() -> PublicKey | None:
    """Return the key that signs when `--key` is not given, or None if none is usable. It asks for nothing."""
    path = default_key_path()
    with suppress(ExhibitError):
        data = _key_in_variable() if _VARIABLE in os.environ else read_named(path, "the key")
        return public_half(data) or PrivateKey.from_file_bytes(data).public_key
    with suppress(ExhibitError):  # a public key in the variable means that ssh-agent signs
        if _VARIABLE in os.environ:
            keys = keys_in(decode(_key_in_variable()), _VARIABLE)
            if len(keys) == 1:
                return keys[0].key
    with suppress(ExhibitError):
        return named_keys(str(public_path(path)))[0].key
    return None


def _create_key_file(path: Path, data: bytes, mode: int) -> None:
    """Write a file that must not exist yet."""
    try:
        with replacing(path, overwrite=False, mode=mode) as file:
            file.write(data)
    except FileExistsError:
        check_new_key(path)  # another exf has just made it
        raise
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        hint = "name a file in a folder that you can write in"
        if home.leads_to_own_folder(str(path.parent)):
            hint = f"set EXF_HOME to a folder that you can write in, or give a key with --key or {_VARIABLE}"
        raise UsageError("cannot-access", f"the new key {path} cannot be written: {error.strerror}", hint) from None


def _key_in_variable() -> bytes:
    """Return the key's text in `EXF_KEY`, or that of the file which the variable names."""
    value = os.environ[_VARIABLE]
    if not value.strip():  # a secret that CI withheld; a fresh key in its place would go unnoticed
        raise UsageError("bad-key", f"{_VARIABLE} is set, but empty", "give this job the secret, or unset the variable")
    # Some CI systems hand over a secret as the name of a file.
    return read_named(value, "the key") if os.path.isfile(value) else os.fsencode(value)


def _from_file(name: str | Path, progress: Progress) -> Signer:
    """Return the signer of a key file, and warn if other users can read a private one."""
    signer = _from_text(read_named(name, "the key", "`exf keygen -o KEY` makes one"), str(name))
    mode = os.stat(os.path.expanduser(name)).st_mode
    is_public = stat.S_ISREG(mode) and mode & stat.S_IROTH and not IS_WINDOWS  # there, every file has that bit
    if isinstance(signer, PrivateKey) and is_public:
        progress.note(f"other users may be able to read the key {name}; `chmod 600` keeps it to you")
    return signer


def _from_text(data: bytes, source: str) -> Signer:
    """Return the signer for the text of a private or a public key."""
    text = decode(data)
    is_public = "PRIVATE KEY" not in text and ("PUBLIC KEY" in text or " AAAA" in text)
    if is_public:
        keys = keys_in(text, source)
        with naming(source):
            return _from_agent(keys)
    data = text.encode(errors="replace")
    with naming(source):
        try:
            return PrivateKey.from_file_bytes(data)
        except UsageError as error:
            if error.reason != "passphrase-needed":
                raise
        public = public_half(data)
        if public:  # ssh-agent may hold the key, which saves asking for the passphrase
            with suppress(ExhibitError):
                return _from_agent([NamedKey(public.fingerprint)])
        return unlock(data, source)


def _from_agent(keys: list[NamedKey]) -> Signer:
    """Return a signer for one of these keys that ssh-agent holds."""
    from verifier.keys.agent import find_in_agent

    found = find_in_agent({key.fingerprint for key in keys})
    if found:
        return found
    hint = "`ssh-add` it, or name the private key's file with --key"
    raise UsageError("key-not-in-agent", f"ssh-agent has no Ed25519 key {keys[0].fingerprint}", hint)
