"""The user's signing key."""

from pathlib import Path

from exhibit_format.atomic import replacing
from exhibit_format.errors import UsageError
from exhibit_format.keys import PrivateKey, PublicKey, Signer
from verifier import home
from verifier.progress import Progress

_MAX_KEY_BYTES = 1 << 16


def default_key_path() -> Path:
    return home.config_folder() / "key"


def public_path(key: Path) -> Path:
    return key.with_name(key.name + ".pub")


def generate_key(path: Path) -> PrivateKey:
    """Write `path` and its `.pub`. An existing key is never replaced."""
    key = PrivateKey.generate()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with replacing(path, overwrite=False, mode=0o600) as file:
            file.write(key.to_file_bytes())
    except FileExistsError:
        raise UsageError("output-exists", f"{path} exists already", "name another file with -o") from None
    with replacing(public_path(path)) as file:
        file.write(f"{key.public_key.openssh}\n".encode())
    return key


def load_signer(named: str | None, progress: Progress) -> Signer:
    """The key that `--key` names, or else the user's own, which is made on first use."""
    path = Path(named) if named else default_key_path()
    if not named and not path.exists():
        key = generate_key(path)
        progress.note(f"made your signing key, {path} ({key.public_key.fingerprint})")
        return key
    if not path.is_file():
        raise UsageError("missing-file", f"the key {path} does not exist", "`exf keygen -o KEY` makes one")
    with path.open("rb") as file:
        return PrivateKey.from_file_bytes(file.read(_MAX_KEY_BYTES))


def own_public_key() -> PublicKey | None:
    path = public_path(default_key_path())
    return PublicKey.from_openssh(path.read_text()) if path.is_file() else None
