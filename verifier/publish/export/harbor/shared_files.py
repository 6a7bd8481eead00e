"""The large files of tasks, such as a toolchain's archive. Each is written once, and later tasks get a hard link.

Harbor wants every task whole in its own folder. Equal archives also give equal image layers, which Docker stores once.
"""

import os
import shutil
from collections.abc import Callable, Hashable, Iterable, Mapping
from pathlib import Path

from verifier.publish.export.tools import write_tools
from verifier.sandbox.images import folder_archive
from verifier.support.scratch import scratch_folder

# Harbor itself runs the first three. The rest are for the solver.
_FURTHER_TOOLS = ("chown", "find", "tar", "diff", "xargs", "tmux")


class SharedFiles:
    """Writes the files that the tasks of one export have in common."""

    def __init__(self) -> None:
        self._written: dict[Hashable, Path] = {}

    def add_folder(self, target: Path, place: str, folder: Path) -> None:
        """Write a tar archive that has a folder of the cache at `place`."""
        self.add(target, (place, folder), lambda: write_archive(target, {place: folder}))

    def add_filled(self, target: Path, place: str, fill: Callable[[Path], None]) -> None:
        """Write a tar archive that has at `place` what `fill` puts into an empty folder."""

        def write() -> None:
            with scratch_folder() as folder:
                fill(folder)
                write_archive(target, {place: folder})

        self.add(target, (place, fill), write)

    def add_tools(self, target: Path) -> None:
        """Write the archive of bash, git and the other programs that come from this machine."""
        self.add_filled(target, "/", _write_tools)

    def add(self, target: Path, key: Hashable, write: Callable[[], None]) -> None:
        """Link `target` to the earlier file with this key. If there is none, `write` makes it."""
        earlier = self._written.setdefault(key, target)
        if earlier == target:
            write()
            return
        try:
            os.link(earlier, target)
        except OSError:  # the file system has no hard links, or no more for this file
            shutil.copyfile(earlier, target)
            self._written[key] = target


def write_archive(target: Path, folders: Mapping[str, Path]) -> None:
    """Write a tar archive that has each folder at its place."""
    write_chunks(target, folder_archive(folders))


def write_chunks(target: Path, chunks: Iterable[bytes]) -> None:
    with target.open("xb") as file:
        file.writelines(chunks)


def _write_tools(folder: Path) -> None:
    write_tools(folder, _FURTHER_TOOLS)
