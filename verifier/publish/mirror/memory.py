"""Which record holds which collection, kept under exf's own folder. It never holds a token."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from exhibit_format.atomic import replacing
from exhibit_format.errors import UsageError
from verifier.support import home
from verifier.support.cache import cache_key, locked
from verifier.support.presence import is_absent


class State(msgspec.Struct, frozen=True):
    """What is known of a collection's record on one server.

    `creating` is the word in the description of a draft that was asked for, and may or may not exist.
    """

    record: str | None = None
    creating: str | None = None


@dataclass(frozen=True)
class Memory:
    """The file that holds one `State`."""

    path: Path

    def load(self) -> State:
        if is_absent(self.path):
            return State()
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=State)
        except msgspec.DecodeError:
            hint = "name the collection's record with --record ID, or add --new-record if it has none"
            raise UsageError("unreadable-file", f"{self.path} is damaged", hint) from None

    def save(self, state: State) -> None:
        with replacing(self.path) as file:
            file.write(msgspec.json.encode(state))


@contextmanager
def remembering(server: str, first_index: str) -> Iterator[Memory]:
    """Yield a collection's memory for a server, under a lock, so that pushes of it take turns.

    A collection is known by its first index, wherever it moves and however it grows.
    """
    folder = home.data_folder() / "mirrors"
    folder.mkdir(parents=True, exist_ok=True)
    name = cache_key(server, first_index)
    with locked(folder / f"{name}.lock"):
        yield Memory(folder / f"{name}.json")
