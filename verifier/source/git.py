"""Reading a repository through the git program, without changing it or running anything that it configures.

No hook, filter or file system monitor runs, replace refs and grafts are off, and nothing is fetched unless asked for.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from exhibit_format import limits
from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import CHUNK_BYTES, HashFormat, Kind, ObjectStore
from exhibit_format.git.trees import FOLDER, GITLINK, SYMLINK, Entry, Files, entries

# These say where git and the user's settings are. Any other GIT_ variable could point git at other data.
_INHERITED = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH", "GIT_SSL_CA")
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_ASKPASS": "",
    "GIT_GRAFT_FILE": os.path.join(os.devnull, "none"),
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
}
_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.safecrlf": "false",
    "core.splitIndex": "false",
    "core.useReplaceRefs": "false",
    "credential.interactive": "false",
    "gc.auto": "0",
    "log.showSignature": "false",
    "maintenance.auto": "false",
}
_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class CommitSummary(NamedTuple):
    """What a list of commits shows of one."""

    oid: str
    parents: tuple[str, ...]
    date: datetime
    subject: str


def run_git(
    folder: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}, settings: Mapping[str, str] = {}
) -> subprocess.CompletedProcess[bytes]:
    """Run git in a folder with exf's safe settings, and return the finished process, whatever its exit status."""
    variables = _environment(settings) | dict(env)
    try:
        return subprocess.run(["git", "-C", folder, *args], input=stdin, env=variables, capture_output=True)
    except FileNotFoundError:
        raise no_git() from None


def no_git() -> CannotRun:
    """Return the error for a machine without git."""
    return CannotRun("no-git", "git is not installed", "install git 2.31 or later")


def git_output(
    folder: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}, settings: Mapping[str, str] = {}
) -> bytes:
    """Run git as `run_git` does, and return what it prints. Raise `CannotRun` if it fails."""
    done = run_git(folder, *args, stdin=stdin, env=env, settings=settings)
    if done.returncode:
        raise CannotRun("git-failed", f"git {args[0]} failed: {git_problem(done.stderr)}")
    return done.stdout


def git_problem(stderr: bytes) -> str:
    """Return the line of git's output that says what went wrong."""
    lines = stderr.decode(errors="replace").strip().splitlines() or ["it gave no reason"]
    errors = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
    return errors[0] if errors else lines[-1]


def split_paths(output: bytes) -> list[bytes]:
    """Return the items of git's `-z` output, each of which ends in a NUL."""
    return output.split(b"\0")[:-1]


def read_staged(listing: bytes) -> dict[str, Entry]:
    """Return the files in the output of `git ls-files --stage -z`."""
    files = {}
    for line in split_paths(listing):
        facts, _, raw = line.partition(b"\t")
        mode, oid, _stage = facts.decode().split()
        files[paths.to_text(raw)] = Entry(int(mode, 8), oid)
    return files


def commit_date(commit: bytes) -> datetime | None:
    """Return the committer's date in a commit's bytes, or None if it has no usable one."""
    stamp = re.search(rb"^committer .*> +(\d{1,11}) ", commit.partition(b"\n\n")[0], re.MULTILINE)
    return datetime.fromtimestamp(int(stamp[1]), UTC) if stamp else None


@dataclass(frozen=True)
class Repository:
    """A git repository on this machine. `root` is the top of the work tree; a bare repository has none."""

    git_folder: Path
    root: Path | None
    hash_format: HashFormat

    @property
    def folder(self) -> Path:
        return self.root or self.git_folder

    def output(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        """Run git in the repository with all its filters switched off, and return what git prints."""
        settings = {}
        for name in self.filters:
            for key in ("clean", "smudge", "process", "required"):
                settings[f"filter.{name}.{key}"] = ""
        variables = self._location_variables | dict(env)
        return git_output(self.folder, *args, stdin=stdin, env=variables, settings=settings)

    def ask(self, *args: str) -> str | None:
        """Return git's answer, or None if it fails. Use it only for commands that read no file of the work tree."""
        done = run_git(self.folder, *args, env=self._location_variables)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    @cached_property
    def filters(self) -> frozenset[str]:
        """The names of the filters that git is configured with."""
        keys = self.ask("config", "--null", "--name-only", "--get-regexp", r"^filter\..*\.") or ""
        return frozenset(key.removeprefix("filter.").rpartition(".")[0] for key in keys.split("\0") if key)

    @property
    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def find_commit(self, revision: str) -> str | None:
        """Return the id of the commit that a revision names, or None."""
        if not revision or revision.startswith("-") or "\0" in revision:
            return None
        # In two steps, since a suffix would become part of a search such as `:/text`.
        oid = self.ask("rev-parse", "--verify", "--quiet", revision)
        if not oid or not _ID.fullmatch(oid):
            return None
        return self.ask("rev-parse", "--verify", "--quiet", f"{oid}^{{commit}}")

    def summary(self, commit: str) -> CommitSummary:
        """Return a commit's summary. It is from the commit's bytes, so it names parents that a shallow clone hides."""
        return _summarise(commit, self.output("cat-file", "commit", commit))

    def list_commits(self, *revisions: str, limit: int | None = None, merges: bool = True) -> list[CommitSummary]:
        """Return the commits of revisions or ranges such as `v1..main`, newest first."""
        options = []
        if limit is not None:
            options.append(f"--max-count={limit}")
        if not merges:
            options.append("--no-merges")
        listing = self.ask("rev-list", "--topo-order", *options, "--end-of-options", *revisions, "--")
        if listing is None:
            raise UsageError("missing-revision", f"the repository has no revisions {' '.join(revisions)!r}")
        with self._reader() as reader:
            summaries = []
            for oid in listing.split():
                _, chunks = reader.open("commit", oid, f"the commit {oid}")
                summaries.append(_summarise(oid, b"".join(chunks)))
            return summaries

    def copy_commit(self, commit: str, objects: ObjectStore) -> str:
        """Add a commit with its trees and blobs to the store, and return its tree.

        A regular file that the repository lacks is marked as withheld in the store.
        """
        with self._reader() as reader:
            reader.copy("commit", commit, objects)
            root = objects.commit(commit).tree
            lacking = self._lacking_objects(root)
            waiting = [("", root)]
            seen = {root}
            while waiting:
                folder, tree = waiting.pop()
                reader.copy("tree", tree, objects, f"the folder {folder or '.'} of commit {commit[:12]}")
                for name, entry in entries(objects, tree):
                    path = paths.join(folder, paths.to_text(name))
                    if entry.mode == FOLDER and entry.oid not in seen:
                        seen.add(entry.oid)
                        waiting.append((path, entry.oid))
                    elif entry.mode not in (FOLDER, GITLINK):
                        reader.copy_file(path, entry, objects, lacking)
        return root

    def copy_files(self, files: Files, objects: ObjectStore) -> None:
        """Add the blobs of these files to the store, and mark as withheld those of HEAD that the repository lacks."""
        lacking = self._lacking_objects("HEAD^{tree}")
        with self._reader() as reader:
            for path, entry in files.items():
                if entry.mode != GITLINK:
                    reader.copy_file(path, entry, objects, lacking)

    def copy_blobs(self, blobs: list[str], objects: ObjectStore, *, env: Mapping[str, str] = {}) -> None:
        """Add these blobs of the repository to the store."""
        with self._reader(env) as reader:
            for blob in blobs:
                reader.copy("blob", blob, objects)

    def _lacking_objects(self, tree: str) -> set[str]:
        """Return the ids below a tree that the repository lacks. In a partial clone, git ends if asked for one."""
        listing = self.ask("rev-list", "--objects", "--missing=print", "--quiet", tree, "--") or ""
        return {line.removeprefix("?") for line in listing.splitlines() if line.startswith("?")}

    @property
    def _location_variables(self) -> dict[str, str]:
        """The variables that tell git where a repository without a work tree is."""
        return {} if self.root else {"GIT_DIR": str(self.git_folder)}

    @contextmanager
    def _reader(self, env: Mapping[str, str] = {}) -> Iterator["_ObjectReader"]:
        argv = ["git", "-C", str(self.folder), "cat-file", "--batch"]
        variables = _environment({}) | self._location_variables
        pipe = subprocess.PIPE
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=errors, env=variables | dict(env)) as process,
        ):
            assert process.stdin and process.stdout
            yield _ObjectReader(process.stdin, process.stdout, errors)


def find_repository(folder: Path) -> Repository | None:
    """Return the repository that the folder is in, or None."""
    done = run_git(folder, "rev-parse", "--show-object-format", "--is-inside-work-tree", "--absolute-git-dir")
    if done.returncode:
        problem = git_problem(done.stderr)
        if problem.startswith(("not a git repository", "invalid gitfile")):
            return None
        hint = "if you trust it: git config --global --add safe.directory PATH" if "ownership" in problem else None
        raise UsageError("unreadable-repository", f"git cannot read {folder}: {problem}", hint)
    hash_format, inside, git_folder = os.fsdecode(done.stdout).removesuffix("\n").split("\n", 2)
    root = None
    if inside == "true":
        root = Path(os.fsdecode(git_output(folder, "rev-parse", "--show-toplevel")).removesuffix("\n"))
    return Repository(Path(git_folder), root, "sha256" if hash_format == "sha256" else "sha1")


class _ObjectReader:
    """One `git cat-file --batch`, asked for one object at a time."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes], errors: IO[bytes]) -> None:
        self._requests = requests
        self._replies = replies
        self._errors = errors
        self._total_bytes = 0

    def copy_file(self, path: str, entry: Entry, objects: ObjectStore, lacking: Collection[str]) -> None:
        """Add a file's blob to the store, or mark it there as withheld if only the `lacking` ids have it."""
        is_at_hand = entry.oid in objects.blobs or entry.oid not in lacking
        if is_at_hand or entry.mode == SYMLINK:
            self.copy("blob", entry.oid, objects, f"the file {path}")
        else:
            objects.withheld.add(entry.oid)

    def copy(self, kind: Kind, oid: str, objects: ObjectStore, what: str | None = None) -> None:
        """Add an object to the store unless it is there, and check that it has its id. `what` names it in an error."""
        if oid in objects.blobs or oid in objects.trees or oid in objects.commits:
            return
        what = what or f"the {kind} {oid}"
        size, chunks = self.open(kind, oid, what)
        self._total_bytes += size
        limits.enforce(self._total_bytes, limits.MAX_EXPANDED_BYTES, "the size of a tree")
        found = objects.add_blob(size, chunks) if kind == "blob" else objects.add(kind, b"".join(chunks))
        if found != oid:
            raise UsageError("damaged-repository", f"{what} does not have its own hash", "run git fsck")

    def open(self, kind: Kind, oid: str, what: str) -> tuple[int, Iterator[bytes]]:
        """Return an object's size and its chunks, which must all be read before the next object is opened."""
        with suppress(BrokenPipeError):  # the empty reply reports it
            os.write(self._requests.fileno(), f"{oid}\n".encode())
        header = self._replies.readline().split()
        if len(header) != 3 or header[1] != kind.encode():
            raise self._missing(what)
        size = int(header[2])
        return size, self._body(what, size)

    def _body(self, what: str, left: int) -> Iterator[bytes]:
        while left:
            chunk = self._replies.read(min(left, CHUNK_BYTES))
            if not chunk:
                raise self._missing(what)
            left -= len(chunk)
            yield chunk
        self._replies.read(1)  # the newline that follows every object

    def _missing(self, what: str) -> UsageError:
        self._errors.seek(0)
        stderr = self._errors.read()
        cause = f" ({git_problem(stderr)})" if stderr else ""
        return incomplete_repository(f"{what}{cause}")


def incomplete_repository(what: str) -> UsageError:
    """Return the error for a repository that lacks something which cannot be left out."""
    hint = "in a partial clone, checking out each commit once fetches its files; otherwise run git fsck"
    return UsageError("incomplete-repository", f"the repository lacks {what}", hint)


def _summarise(oid: str, data: bytes) -> CommitSummary:
    """Return the summary of a commit's bytes."""
    head, _, message = data.partition(b"\n\n")
    parents = tuple(parent.decode() for parent in re.findall(rb"^parent ([0-9a-f]+)$", head, re.MULTILINE))
    date = commit_date(data) or datetime.now(UTC)
    encoding = re.search(rb"^encoding ([\w-]+)$", head, re.MULTILINE)
    try:
        text = message.decode(encoding[1].decode() if encoding else "utf-8", errors="replace")
    except (LookupError, UnicodeError):
        text = message.decode(errors="replace")
    subject = text.strip().partition("\n")[0].strip()
    return CommitSummary(oid, parents, date, subject)


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Return the environment for git: the user's, without what could redirect git, and with these settings."""
    env = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name.startswith(_INHERITED)
    }
    pairs = _SETTINGS | dict(settings)
    for number, (key, value) in enumerate(pairs.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env | _VARIABLES | {"GIT_CONFIG_COUNT": str(len(pairs))}
