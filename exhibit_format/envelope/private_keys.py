"""An Ed25519 private key that is held in memory."""

from typing import Self

from nacl import bindings

from exhibit_format.envelope import key_files
from exhibit_format.envelope.keys import SIGNATURE_BYTES, PublicKey

_SEED_BYTES = 32


class PrivateKey:
    """A `Signer` that is made from a seed of 32 bytes."""

    def __init__(self, seed: bytes) -> None:
        public, self._secret = bindings.crypto_sign_seed_keypair(seed)
        self.public_key = PublicKey(public)

    @classmethod
    def generate(cls) -> Self:
        """Return a new random key."""
        return cls(bindings.randombytes(_SEED_BYTES))

    @classmethod
    def from_file_bytes(cls, data: bytes, passphrase: bytes | None = None) -> Self:
        """Read an OpenSSH or PEM key. The reason `passphrase-needed` asks for another try."""
        return cls(key_files.read_seed(data, passphrase))

    def to_file_bytes(self, passphrase: bytes | None = None) -> bytes:
        """Return the key as an OpenSSH key file, encrypted if there is a passphrase."""
        return key_files.write_seed(self._secret[:_SEED_BYTES], passphrase)

    def sign(self, message: bytes) -> bytes:
        """Return the signature of a message."""
        return bindings.crypto_sign(message, self._secret)[:SIGNATURE_BYTES]

    def __repr__(self) -> str:
        return f"<PrivateKey {self.public_key.fingerprint}>"
