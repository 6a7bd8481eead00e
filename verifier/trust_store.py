"""The user's own trust file and revocation list, and others that they name."""

from pathlib import Path

from exhibit_format.allowed_signers import AllowedSigner, read_allowed_signers, read_revoked
from exhibit_format.errors import UsageError
from verifier import home


def trust_path() -> Path:
    return home.config_folder() / "allowed_signers"


def revoked_path() -> Path:
    return home.config_folder() / "revoked_keys"


def load_signers(named: Path | None = None) -> list[AllowedSigner]:
    path = named or trust_path()
    return list(read_allowed_signers(_read(path, required=bool(named)), str(path)).values())


def load_revoked(named: Path | None = None) -> frozenset[str]:
    path = named or revoked_path()
    return read_revoked(_read(path, required=bool(named)), str(path))


def _read(path: Path, *, required: bool) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        if required:
            raise UsageError("missing-file", f"{path} does not exist") from None
        return b""
