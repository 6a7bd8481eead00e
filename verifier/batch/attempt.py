"""One fix, from its row to an unsigned exhibit. All of this runs in a child process, which has no private key."""

import dataclasses
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exhibit_format.envelope.keys import PublicKey
from exhibit_format.errors import UsageError
from exhibit_format.git.packs import read_pack, write_pack
from exhibit_format.git.source import read_states
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.host import Host
from exhibit_format.model.statement import Claim
from exhibit_format.writer import Draft
from verifier.agents.investigation.inquiry import Investigator
from verifier.agents.investigation.untested import prove_or_inquire
from verifier.batch.manifest import Fix
from verifier.batch.swebench import patched
from verifier.pack.discovery import tree_path
from verifier.pack.packing import refuse_own_key
from verifier.pack.proof import Proof, prove, read_request
from verifier.pack.request import PackRequest
from verifier.sandbox.choose import SandboxName
from verifier.sandbox.context import Context
from verifier.source.intake import Intake
from verifier.source.intake.remotes import is_url
from verifier.source.secret_files import Secret
from verifier.support.progress import Progress
from verifier.support.scratch import scratch_folder

_OWNER_AND_NAME = re.compile(r"\w[\w.-]*/[\w.-]+", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    """What holds for every fix of a batch. `author` is there to keep the private half out of the sources."""

    sandbox: SandboxName = "auto"
    probe: bool = False
    clones: Path | None = None
    author: PublicKey | None = None
    investigator: Investigator | None = None  # for fixes that bring no test


@dataclass(frozen=True)
class Sources:
    """A request and its intake, in a form that needs nothing else from this machine."""

    request: PackRequest
    intake: dict[str, Any]
    pack: BlobFile
    requirement_files: dict[Path, bytes]


@dataclass(frozen=True)
class Attempt:
    """A proof in a form that can leave its process. `parts` are the draft's, less its objects and blobs."""

    parts: dict[str, Any]
    source: BlobFile
    blobs: tuple[BlobFile, ...]
    message: str
    hint: str | None
    warnings: tuple[str, ...]
    secrets: tuple[Secret, ...] = ()

    @property
    def claim(self) -> Claim:
        claim: Claim = self.parts["claim"]
        return claim

    @property
    def host(self) -> Host:
        host: Host = self.parts["host"]
        return host

    def draft(self) -> Draft:
        return Draft(objects=read_pack(self.source), blobs=self.blobs, **self.parts)


def prove_fix(request: PackRequest, intake: Intake, terms: BatchOptions, context: Context) -> Proof:
    """The one place where a row becomes a proof, here or on a cluster."""
    if terms.investigator:
        return prove_or_inquire(request, intake, terms.investigator, context)
    return prove(dataclasses.replace(request, reruns=1) if terms.probe else request, intake, context)


def attempt_fix(fix: Fix, terms: BatchOptions, pack: Path) -> Attempt:
    """`pack` is where to write the source."""
    context = _workshop(fix.request, terms)
    proof = prove_fix(*_read_fix(fix, terms, context), terms, context)
    return _attempt(proof, write_pack(proof.draft.objects, pack))


def gather_sources(fix: Fix, terms: BatchOptions, pack: Path) -> Sources:
    """The half of `attempt_fix` that needs the coordinator's disk."""
    if fix.request.environment.from_venv:
        hint = "give the output of `pip freeze` as requirements instead"
        raise UsageError("bad-option", "a virtual environment cannot travel to a cluster's workers", hint)
    request, intake = _read_fix(fix, terms, _workshop(fix.request, terms))
    named = [Path(each) for each in request.environment.requirement_files]
    files = {each: each.read_bytes() for each in named if each.is_file()}
    fields = _fields(intake, but={"objects"}) | {"root": None}
    return Sources(_from_the_root(request, intake), fields, write_pack(intake.objects, pack), files)


def attempt_sources(sources: Sources, terms: BatchOptions) -> Attempt:
    """The other half, on a worker. The source's pack has arrived in its cache, and the blobs leave from there."""
    context, environment = _workshop(sources.request, terms), sources.request.environment
    pack = BlobFile(sources.pack.blob, context.cache.blob_path(sources.pack.blob.sha256))
    with scratch_folder() as scratch:
        arrived = {path: scratch / f"{number}-{path.name}" for number, path in enumerate(sources.requirement_files)}
        for path, copy in arrived.items():
            copy.write_bytes(sources.requirement_files[path])
        files = tuple(arrived.get(Path(each), str(each)) for each in environment.requirement_files)
        environment = dataclasses.replace(environment, requirement_files=files)
        request = dataclasses.replace(sources.request, environment=environment)
        return _attempt(prove_fix(request, Intake(objects=read_pack(pack), **sources.intake), terms, context), pack)


class _Logged(Progress):
    """Into the child's output, which becomes the fix's log."""

    def step(self, text: str, total: int | None = None) -> None:
        self.note(text)

    def note(self, text: str) -> None:
        os.write(2, f"{text}\n".encode(errors="backslashreplace"))


def _workshop(request: PackRequest, terms: BatchOptions) -> Context:
    return Context(terms.sandbox, _Logged(), image=request.environment.image)


def _read_fix(fix: Fix, terms: BatchOptions, context: Context) -> tuple[PackRequest, Intake]:
    request = fix.request
    states = {side: _as_on_this_system(name) for side in ("buggy", "fixed") if (name := getattr(request, side))}
    request = dataclasses.replace(request, repo=_repository(fix, terms.clones), **states)  # type: ignore[arg-type]
    intake = read_request(request, context)
    if fix.patches:
        request, intake = patched(request, intake, fix.patches)
    if terms.author:
        refuse_own_key(intake.objects, terms.author)
    return request, intake


def _repository(fix: Fix, clones: Path | None) -> str | None:
    repo = fix.request.repo and _as_on_this_system(fix.request.repo)
    if not repo or is_url(repo):
        return repo
    if clones:
        names = (repo, repo.replace("/", "__"), repo.rpartition("/")[2]) if _OWNER_AND_NAME.fullmatch(repo) else (repo,)
        for place in (clones / f"{name}{suffix}" for name in names for suffix in ("", ".git")):
            if place.is_dir():
                return str(place)
    if not fix.patches or os.path.isdir(repo) or not _OWNER_AND_NAME.fullmatch(repo):
        return repo
    if clones:
        hint = f"clone it to {clones / repo.replace('/', '__')}, or leave out --repos to fetch it"
        raise UsageError("not-a-repository", f"{clones} has no clone of {repo}", hint)
    return f"https://github.com/{repo}"


def _as_on_this_system(name: str) -> str:
    """A path that was typed on Windows."""
    slashed = name.replace("\\", "/")
    return slashed if not os.path.exists(name) and os.path.exists(slashed) else name


def _from_the_root(request: PackRequest, intake: Intake) -> PackRequest:
    """A path from the manifest's folder would mean nothing to a worker."""
    trees = list(read_states(intake.objects, intake.states, intake.submodules).values())

    def respelled(text: str) -> str:
        mark = "!" if text.startswith("!") else ""
        file, separator, rest = text.removeprefix(mark).partition("::")
        with suppress(UsageError):  # the worker says what is wrong with it
            file = tree_path(file, trees, intake.root, "test") or "."
        return mark + file + separator + rest

    tests, also, files = (tuple(map(respelled, each)) for each in (request.tests, request.also, request.test_files))
    return dataclasses.replace(request, repo=None, tests=tests, also=also, test_files=files)


def _attempt(proof: Proof, source: BlobFile) -> Attempt:
    if proof.log:
        os.write(2, b"\n" + proof.log.read_bytes())
    parts = _fields(proof.draft, but={"objects", "blobs"})
    blobs = tuple(proof.draft.blobs)
    return Attempt(parts, source, blobs, proof.message, proof.hint, tuple(proof.warnings), tuple(proof.secrets))


def _fields(record: Draft | Intake, *, but: set[str]) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in dataclasses.fields(record) if each.name not in but}
