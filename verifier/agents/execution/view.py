"""What of the host an agent sees: what its command needs, less everything that is private.

Installed programs are mounted, with masks over what is hidden. A script's folder is copied instead, since it is often
where the key and the results are, and a copy also leaves out whatever is put there later.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.agents.execution.agent import WORK_FOLDER, Access
from verifier.agents.execution.programs import Needs
from verifier.sandbox.account import is_host_root
from verifier.sandbox.base import PYTHON_PREFIX, HostView, Places
from verifier.sandbox.mounts import HOST_PROGRAMS
from verifier.support import home
from verifier.support.files import real_path

PLACES = Places(work=WORK_FOLDER, tools="/agent/exf", home="/agent/home")

_SYSTEM = tuple(map(Path, HOST_PROGRAMS))
_RESERVED = tuple(map(Path, ("/agent", "/proc", "/dev", "/sys", "/run", PYTHON_PREFIX)))
_SETTINGS = ("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/os-release", "/etc/mime.types")
_TRUST_STORES = ("/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust", "/etc/ca-certificates")
_NETWORK_SETTINGS = ("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/gai.conf")
_MAX_COPIED_PATHS = 2000
_MAX_COPIED_BYTES = 64 << 20
_MAX_KEY_FILE_BYTES = 16_384


def build_view(needs: Needs, access: Access, scratch: Path) -> HostView:
    """Return what the agent sees. The copies go into `scratch`, which has to last as long as the run."""
    view = _ViewBuilder(access.hidden, scratch)
    for path in access.paths:
        view.add_named(Path(os.path.abspath(path)))
    for folder in needs.installed:
        view.add_installed(folder)
    for program in needs.programs:
        view.add_program(program)
    for script in needs.scripts:
        view.add_script(script)
    view.make_mount_points()
    settings = [*_SETTINGS, *_TRUST_STORES]
    if access.network:
        settings += _NETWORK_SETTINGS
    shown = {place: real_path(place) for place in settings if os.path.exists(place)}
    shown |= {str(place): source for place, source in (view.mounted | view.copied).items()}
    return HostView(PLACES, shown, view.masks(), access.network, view.links_to_make(needs.links))


class _ViewBuilder:
    """Collects the places to show. `mounted` and `copied` give the source on the host for each."""

    def __init__(self, hidden: Iterable[Path], scratch: Path) -> None:
        user = real_path(os.path.expanduser("~"))
        own = (home.config_folder(), home.cache_folder(), home.data_folder(), user / ".ssh", user / ".gnupg")
        self._hidden = sorted({real_path(path) for path in (*own, *hidden)})
        self._never_whole = (user, Path("/tmp"), real_path(tempfile.gettempdir()), *_RESERVED)
        self._scratch = real_path(scratch)
        self.mounted: dict[Path, Path] = {}
        self.copied: dict[Path, Path] = {}

    def add_named(self, path: Path) -> None:
        """Show a path that the user named with --agent-path, or raise UsageError."""
        if not path.is_dir() and not path.is_file():
            raise UsageError("bad-option", f"--agent-path names {path}, which is neither a folder nor a file")
        if not self._may_show(path):
            hint = "name only the folder that the agent needs"
            raise UsageError("bad-option", f"{path} is private or too wide to be shown to an agent", hint)
        if not self._show(path):
            hint = "as root, exf runs agents as nobody: make it readable for all"
            raise UsageError("bad-option", f"the agent could not read {path}", hint)

    def add_installed(self, folder: Path) -> None:
        if self._may_show(folder):
            self._show(folder)

    def add_program(self, program: Path) -> None:
        """Show a program by itself, unless its folder is shown already."""
        if not _within(program, (*_SYSTEM, *self.mounted, *self.copied)):
            self._copy_alone(program)

    def add_script(self, script: Path) -> None:
        """Show a script with a copy of its folder, or by itself if that folder cannot be shown."""
        mounted = _within(script, (*_SYSTEM, *self.mounted)) and not _within(script, self._hidden)
        if mounted and _agent_may_use(script) and _agent_may_use(script.parent):
            return
        copied = self._may_show(script.parent) and self._copy(script.parent, dot_files=False)
        if not copied or not (self.copied[script.parent] / script.name).exists():
            self._copy_alone(script)

    def make_mount_points(self) -> None:
        """Make the mount points that lie within copies. A copy is read-only by the time that they are needed."""
        for place, source in (self.mounted | self.copied).items():
            holder = self._holder(place.parent)
            if holder not in self.copied:
                continue
            point = self.copied[holder] / place.relative_to(holder)
            if real_path(point) != point:
                continue  # a link that was copied leads elsewhere
            folders = list(reversed(point.parents))
            if source.is_dir():
                folders.append(point)
            for folder in folders:
                if not folder.exists():
                    folder.mkdir()
                    folder.chmod(0o755)
            if not point.exists():
                point.touch()

    def links_to_make(self, links: Iterable[Path]) -> dict[str, Path]:
        """Return the final target of each of these links of the host that an agent may see, by the link's place."""
        return {str(link): real_path(link) for link in links if not _within(link, (*self._hidden, *_RESERVED))}

    def masks(self) -> list[Path]:
        """Return the places within mounts that must look empty, because a hidden path lies there."""
        masks: list[Path] = []
        system_mounts = [(folder, folder) for folder in _SYSTEM]
        for place, source in (*system_mounts, *self.mounted.items()):
            for path in self._hidden:
                if path.is_relative_to(source) and os.path.exists(path):
                    way = [folder for folder in path.parents if folder.is_relative_to(source)]
                    mask = place / path.relative_to(source)
                    # What the agent's account cannot reach needs no mask, and bubblewrap could not put one there.
                    if all(_agent_may_use(folder, stat.S_IXOTH) for folder in way) and not _within(mask, masks):
                        masks.append(mask)
        return [mask for mask in masks if self._holder(mask) not in self.copied]

    def _holder(self, path: Path) -> Path:
        """Return the innermost of the shown places that `path` lies in, or else the root."""
        for place in (path, *path.parents):
            if place in self.mounted or place in self.copied:
                return place
        return Path("/")

    def _may_show(self, path: Path) -> bool:
        """Return whether a path, both as written and resolved, is neither private nor too wide."""
        for spelling in (path, real_path(path)):
            is_private = _within(spelling, (*self._hidden, *_RESERVED))
            is_too_wide = any(folder.is_relative_to(spelling) for folder in self._never_whole)
            if is_private or is_too_wide:
                return False
        return True

    def _show(self, path: Path) -> bool:
        """Mount a path, or copy it if the agent's account could not read it. Return whether it is now shown."""
        if _within(path, (*_SYSTEM, *self.mounted, *self.copied)):
            return True
        if _agent_may_use(path):
            self.mounted[path] = real_path(path)
            return True
        return self._copy(path, dot_files=True)

    def _copy_alone(self, file: Path) -> None:
        if real_path(file) in self._hidden or _within(file, _RESERVED):
            raise UsageError("bad-agent", f"{file} cannot be shown to an agent", "keep it somewhere else")
        self.copied[file] = self._new_place()
        _copy_file(file, self.copied[file])

    def _copy(self, top: Path, *, dot_files: bool) -> bool:
        """Show a copy of `top` without private keys. Return False, and show nothing, if it is too large."""
        real = real_path(top)
        chosen = []
        size = 0
        for path, facts in self._walk(real, dot_files):
            chosen.append((path, facts.st_mode))
            size += facts.st_size
            if len(chosen) > _MAX_COPIED_PATHS or size > _MAX_COPIED_BYTES:
                return False
        self.copied[top] = copy = self._new_place()
        for path, mode in chosen:
            target = copy / path.relative_to(real)
            if stat.S_ISDIR(mode):
                target.mkdir()
                target.chmod(0o755)
            elif stat.S_ISLNK(mode):
                target.symlink_to(path.readlink())
            elif stat.S_ISREG(mode) and not _is_private_key(path):
                _copy_file(path, target)
        return True

    def _walk(self, top: Path, dot_files: bool) -> Iterator[tuple[Path, os.stat_result]]:
        """Yield each path to copy with its status, a folder before its contents."""
        waiting = [top]
        while waiting:
            path = waiting.pop()
            unwanted = path in self.mounted or (path.name.startswith(".") and not dot_files)
            if path in self._hidden or path == self._scratch or (unwanted and path != top):
                continue
            try:
                facts = path.lstat()
                if stat.S_ISDIR(facts.st_mode):
                    waiting += path.iterdir()
            except OSError:
                continue
            yield path, facts

    def _new_place(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch), "copy")


def _copy_file(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    target.chmod(0o755 if os.access(source, os.X_OK) else 0o644)


def _is_private_key(path: Path) -> bool:
    """Return whether a file holds a private key. One that cannot be read counts as such."""
    try:
        with path.open("rb") as file:
            start = file.read(_MAX_KEY_FILE_BYTES).lstrip()
    except OSError:
        return True
    return start.startswith(b"-----BEGIN ") and b"PRIVATE KEY-----" in start


def _agent_may_use(path: Path, needed: int = stat.S_IROTH) -> bool:
    """Return whether the agent's account, which under root is nobody, may use it."""
    return not is_host_root() or bool(path.stat().st_mode & needed)


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))
