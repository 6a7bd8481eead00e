"""Cache entries that are made from this machine's files, and made again once one of those has changed."""

import json
from collections.abc import Callable
from pathlib import Path

from verifier.rootfs.filesystem import FileSystem, HostFiles, stamp
from verifier.rootfs.space import disk_errors
from verifier.support.cache import Cache, cache_key

_INPUTS = "inputs.json"


def cached_capture(cache: Cache, kind: str, key: str, write: Callable[[FileSystem, Path], None]) -> Path:
    """Return the folder that `write` has filled from this machine's files. `key` names its other inputs."""

    def make(folder: Path) -> None:
        source = HostFiles()
        write(source, folder)
        (folder / _INPUTS).write_text(json.dumps([source.consulted, stamp(source.consulted)]))

    # Which files are inputs is known only afterwards. So an entry lists them, and once they have changed,
    # their new state is the key to the entry that follows it.
    while True:
        with disk_errors(cache):
            folder = cache.entry(kind, key, make)
        consulted, stamp_at_capture = json.loads((folder / _INPUTS).read_text())
        current_stamp = stamp(consulted)
        if current_stamp == stamp_at_capture:
            return folder
        key = cache_key(key, current_stamp)
