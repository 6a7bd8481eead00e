"""Repositories on other machines: fetching one over HTTPS, and naming one in public."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from exhibit_format.errors import CannotRun, UsageError
from verifier.source.git import Repository, complaint, find_repository, git_output, run_git
from verifier.support.cache import Cache, cache_key, locked
from verifier.support.progress import Progress

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*(://|::)")
_SCP_STYLE = re.compile(r"(?:[^/@:]+@)?([^/@:]+):(?!//)(.+)")
_PUBLIC_HOST = re.compile(r"(?:[a-z0-9-]+\.)+([a-z]{2,})")
_PRIVATE_ENDINGS = {"arpa", "corp", "home", "internal", "intranet", "lan", "local", "localdomain", "localhost", "test"}
_PLAIN_PATH = re.compile(r"(?:/~?\w[\w.-]*)+", re.ASCII)
_HOST_FOLDERS = ("/home/", "/Users/", "/root/", "/srv/", "/var/", "/opt/", "/mnt/")
_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_GIVE_UP_WHEN_STALLED = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "60"}


def is_url(text: str) -> bool:
    return bool(_URL.match(text) or ("@" in text and _SCP_STYLE.fullmatch(text)))


def public_url(remote: str) -> str | None:
    """The remote as a plain https address, if it looks like one that a stranger could open."""
    if not _URL.match(remote) and (short := _SCP_STYLE.fullmatch(remote)):
        if short[2].startswith("/"):
            return None
        remote = f"ssh://{short[1]}/{short[2]}"
    try:
        parts = urlsplit(remote)
        port = parts.port
    except ValueError:
        return None
    host, path = _PUBLIC_HOST.fullmatch(parts.hostname or ""), parts.path.rstrip("/").removesuffix(".git")
    if not host or host[1] in _PRIVATE_ENDINGS or not _PLAIN_PATH.fullmatch(path) or path.startswith(_HOST_FOLDERS):
        return None
    is_public = (parts.scheme == "https" and port in (None, 443)) or (parts.scheme == "ssh" and "~" not in path)
    return f"https://{host[0]}{path}" if is_public else None


def fetch_repository(url: str, cache: Cache, progress: Progress, *, wanted: Iterable[str] = ()) -> Repository:
    """A bare clone in the cache, brought up to date. Full ids in `wanted` are fetched even if no branch has them."""
    address = _without_secrets(url)
    cache.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    place = cache.folder.absolute() / "clones" / cache_key(address)
    place.parent.mkdir(exist_ok=True)
    progress.step(f"Fetching {address}")
    with locked(place.with_suffix(".lock")):
        repository = _refreshed(place, url, progress) or _cloned(place, url)
        for revision in wanted:
            if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", revision) and not repository.find_commit(revision):
                _fetch(place, url, f"{revision}:refs/wanted/{revision}")  # a failure shows as a missing revision
        place.with_suffix(".seal").touch()  # its time is when the clone was last used
    return repository


def _refreshed(place: Path, url: str, progress: Progress) -> Repository | None:
    repository = find_repository(place) if place.is_dir() else None
    if not repository or repository.git_folder != place.resolve():
        return None
    done = _fetch(place, url, *_REFS)
    if done.returncode:
        progress.note(f"using the copy fetched earlier, which may be out of date: {_problem(done, url)}")
    elif head := re.match(rb"ref: (refs/heads/\S+)\tHEAD", _online(place, "ls-remote", "--symref", url, "HEAD").stdout):
        repository.ask("symbolic-ref", "HEAD", head[1].decode(errors="surrogateescape"))
    return repository


def _cloned(place: Path, url: str) -> Repository:
    staging = place.with_suffix(".staging")
    for leftover in (place, staging):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        done = _online(place.parent, "clone", "--quiet", "--bare", "--template=", "-o", "origin", url, str(staging))
        if done.returncode:
            message = f"cannot fetch {_without_secrets(url)}: {_problem(done, url)}"
            raise CannotRun("clone-failed", message, "check the address, or clone it yourself and give --repo PATH")
        git_output(staging, "config", "--file", "config", "remote.origin.url", _without_secrets(url))
        staging.rename(place)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    repository = find_repository(place)
    assert repository
    return repository


def _fetch(place: Path, url: str, *refs: str) -> subprocess.CompletedProcess[bytes]:
    return _online(place, "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules", url, *refs)


def _online(folder: Path, *args: str) -> subprocess.CompletedProcess[bytes]:
    return run_git(folder, *args, env={"GIT_ALLOW_PROTOCOL": "https"}, settings=_GIVE_UP_WHEN_STALLED)


def _without_secrets(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if not parts or not url.startswith("https://") or not parts.hostname or not url.isprintable():
        hint = "give an https:// address, or clone it yourself and give --repo PATH"
        raise UsageError("unsupported-url", "--repo fetches only from well-formed HTTPS addresses", hint)
    return f"https://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _problem(done: subprocess.CompletedProcess[bytes], url: str) -> str:
    problem, parts = re.sub(r"(?<=://)[^/\s]*@", "", complaint(done.stderr)), urlsplit(url)
    for secret in (parts.password, parts.query):
        if secret:
            problem = problem.replace(secret, "***").replace(unquote(secret), "***")
    return problem
