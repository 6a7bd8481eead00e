"""Repositories on other machines: fetching one over HTTPS, and naming one in public."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from exhibit_format.errors import CannotRun, UsageError
from verifier.source.git import Repository, find_repository, git_output, git_problem, run_git
from verifier.support.cache import Cache, cache_key, locked
from verifier.support.errors import is_nearly_full, no_space, refuse_full_disk
from verifier.support.progress import Progress

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*(://|::)")
_SCP_STYLE = re.compile(r"(?:[^/@:]+@)?([^/@:]+):(?!//)(.+)")
_PUBLIC_HOST = re.compile(r"(?:[a-z0-9-]+\.)+([a-z]{2,})")
_PRIVATE_ENDINGS = {"arpa", "corp", "home", "internal", "intranet", "lan", "local", "localdomain", "localhost", "test"}
_PLAIN_PATH = re.compile(r"(?:/~?\w[\w.-]*)+", re.ASCII)
_HOST_FOLDERS = ("/home/", "/Users/", "/root/", "/srv/", "/var/", "/opt/", "/mnt/")
_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_LEFT_BY_KILLED_GIT = ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*")
_GIVE_UP_WHEN_STALLED = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "60"}


def is_url(text: str) -> bool:
    """Return whether git would take the text for a remote's address."""
    return bool(_URL.match(text) or ("@" in text and _SCP_STYLE.fullmatch(text)))


def public_url(remote: str) -> str | None:
    """Return the remote as a plain https address, if it looks like one that a stranger could open."""
    scp_style = _SCP_STYLE.fullmatch(remote)
    if scp_style and not _URL.match(remote):
        if scp_style[2].startswith("/"):
            return None
        remote = f"ssh://{scp_style[1]}/{scp_style[2]}"
    try:
        parts = urlsplit(remote)
        port = parts.port
    except ValueError:
        return None
    host = _PUBLIC_HOST.fullmatch(parts.hostname or "")
    path = parts.path.rstrip("/").removesuffix(".git")
    if not host or host[1] in _PRIVATE_ENDINGS:
        return None
    if not _PLAIN_PATH.fullmatch(path) or path.startswith(_HOST_FOLDERS):
        return None
    is_public = (parts.scheme == "https" and port in (None, 443)) or (parts.scheme == "ssh" and "~" not in path)
    return f"https://{host[0]}{path}" if is_public else None


def fetch_repository(url: str, cache: Cache, progress: Progress, *, wanted: Iterable[str] = ()) -> Repository:
    """Return an up-to-date bare clone in the cache. Full ids in `wanted` are fetched even if no branch has them."""
    address = _without_secrets(url)
    cache.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    place = cache.folder.absolute() / "clones" / cache_key(address)
    place.parent.mkdir(exist_ok=True)
    progress.step(f"Fetching {address}")
    with locked(place.with_suffix(".lock")):
        repository = _refresh_clone(place, url, progress) or _clone(place, url)
        for revision in wanted:
            if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", revision) and not repository.find_commit(revision):
                _fetch(place, url, f"{revision}:refs/wanted/{revision}")  # a failure shows as a missing revision
        place.with_suffix(".seal").touch()  # its time is when the clone was last used
    return repository


def _refresh_clone(place: Path, url: str, progress: Progress) -> Repository | None:
    """Bring an earlier clone up to date if the remote answers, and return it. Return None if there is none."""
    repository = find_repository(place) if place.is_dir() else None
    if not repository or repository.git_folder != place.resolve():
        return None
    for pattern in _LEFT_BY_KILLED_GIT:  # a stale lock would keep its branch from ever being updated
        for leftover in list(place.glob(pattern)):
            leftover.unlink(missing_ok=True)
    done = _fetch(place, url, *_REFS)
    if done.returncode:
        progress.note(
            f"using the copy fetched earlier, which may be out of date: {_problem_without_secrets(done, url)}"
        )
        return repository
    listing = _run_git_online(place, "ls-remote", "--symref", url, "HEAD").stdout
    head = re.match(rb"ref: (refs/heads/\S+)\tHEAD", listing)
    if head:  # the default branch may have changed
        repository.ask("symbolic-ref", "HEAD", head[1].decode(errors="surrogateescape"))
    return repository


def _clone(place: Path, url: str) -> Repository:
    """Make a bare clone, whole or not at all, that keeps no credentials."""
    staging = place.with_suffix(".staging")
    for leftover in (place, staging):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        done = _run_git_online(
            place.parent, "clone", "--quiet", "--bare", "--template=", "-o", "origin", url, str(staging)
        )
        if done.returncode:
            message = f"cannot fetch {_without_secrets(url)}: {_problem_without_secrets(done, url)}"
            raise CannotRun("clone-failed", message, "check the address, or clone it yourself and give its folder")
        git_output(staging, "config", "--file", "config", "remote.origin.url", _without_secrets(url))
        staging.rename(place)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    repository = find_repository(place)
    assert repository
    return repository


def _fetch(place: Path, url: str, *refs: str) -> subprocess.CompletedProcess[bytes]:
    return _run_git_online(
        place, "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules", url, *refs
    )


def _run_git_online(folder: Path, *args: str) -> subprocess.CompletedProcess[bytes]:
    """Run git in a folder of the cache, and return how it ended. Raise `CannotRun` if it failed for want of room."""
    done = run_git(folder, *args, env={"GIT_ALLOW_PROTOCOL": "https"}, settings=_GIVE_UP_WHEN_STALLED)
    if done.returncode:
        if is_nearly_full(folder):  # some of git's messages leave the cause out
            raise no_space(folder)
        refuse_full_disk("git", done.stderr.decode(errors="replace"))  # a failed clone has freed its room again
    return done


def _without_secrets(url: str) -> str:
    """Return an HTTPS address without its user, password and query. Raise `UsageError` for any other address."""
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if not parts or not url.startswith("https://") or not parts.hostname or not url.isprintable():
        hint = "give an https:// address, or clone it yourself and give its folder"
        raise UsageError("unsupported-url", "exf fetches only from well-formed HTTPS addresses", hint)
    host_and_port = parts.netloc.rpartition("@")[2]
    return f"https://{host_and_port}{parts.path.rstrip('/')}"


def _problem_without_secrets(done: subprocess.CompletedProcess[bytes], url: str) -> str:
    """Return what git says went wrong, without the address's password or query."""
    problem = re.sub(r"(?<=://)[^/\s]*@", "", git_problem(done.stderr))
    parts = urlsplit(url)
    for secret in (parts.password, parts.query):
        if secret:
            problem = problem.replace(secret, "***").replace(unquote(secret), "***")
    return problem
