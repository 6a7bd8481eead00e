"""Turn one fix into an unsigned exhibit. All of this runs in a child process, which has no private key."""

import dataclasses
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exhibit_format.envelope.keys import PublicKey
from exhibit_format.errors import UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack, write_pack
from exhibit_format.git.source import read_states
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.host import Host
from exhibit_format.model.statement import Claim
from exhibit_format.model.test_ids import file_of
from exhibit_format.writer import Draft
from verifier.agents.investigation.inquiry import Investigator
from verifier.agents.investigation.untested import prove_or_inquire
from verifier.batch.manifest import Fix
from verifier.batch.relay import ChildProgress
from verifier.batch.swebench import patched
from verifier.pack.discovery import tree_path
from verifier.pack.packing import refuse_own_key
from verifier.pack.proof import Proof, prove, read_request
from verifier.pack.request import PackRequest, options_for
from verifier.sandbox.choose import SandboxName
from verifier.sandbox.context import Context
from verifier.source.intake import Intake
from verifier.source.intake.clones import OWNER_AND_NAME, find_clone
from verifier.source.intake.remotes import is_url
from verifier.source.secret_files import Secret
from verifier.support.declared_options import Kind, Place
from verifier.support.scratch import scratch_folder


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    """The options that hold for every fix of a batch.

    `author` is the signer's public key. A fix is refused if its sources hold the private half.
    """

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
    withheld_blobs: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Attempt:
    """A proof in a form that can leave its process. `parts` are the draft's fields, without objects and blobs."""

    parts: dict[str, Any]
    source: BlobFile
    blobs: tuple[BlobFile, ...]
    message: str
    hint: str | None
    warnings: tuple[str, ...]
    secrets: tuple[Secret, ...] = ()
    withheld_blobs: frozenset[str] = frozenset()

    @property
    def claim(self) -> Claim:
        claim: Claim = self.parts["claim"]
        return claim

    @property
    def host(self) -> Host:
        host: Host = self.parts["host"]
        return host

    def draft(self) -> Draft:
        return Draft(objects=_read_source(self.source, self.withheld_blobs), blobs=self.blobs, **self.parts)


def prove_fix(request: PackRequest, intake: Intake, options: BatchOptions, context: Context) -> Proof:
    """Return the proof of one row. Local processes and a cluster's workers both come through here."""
    if options.investigator:
        return prove_or_inquire(request, intake, options.investigator, context)
    if options.probe:
        request = dataclasses.replace(request, reruns=1)
    return prove(request, intake, context)


def attempt_fix(fix: Fix, options: BatchOptions, pack: Path, events: Path) -> Attempt:
    """Read and prove a fix on this machine. Its source is written to the file `pack`, and its events to `events`."""
    context = _context_for(fix.request, options, events)
    request, intake = _read_fix(fix, options, context)
    proof = prove_fix(request, intake, options, context)
    return _attempt(proof, write_pack(proof.draft.objects, pack))


def gather_sources(fix: Fix, options: BatchOptions, pack: Path) -> Sources:
    """Read a fix for a worker. This is the half of `attempt_fix` that needs the coordinator's disk."""
    if fix.request.environment.from_venv:
        hint = "give the output of `pip freeze` as requirements instead"
        raise UsageError("bad-option", "a virtual environment cannot travel to a cluster's workers", hint)
    request, intake = _read_fix(fix, options, _context_for(fix.request, options))
    named = [Path(each) for each in request.environment.requirement_files]
    files = {each: each.read_bytes() for each in named if each.is_file()}
    fields = _fields(intake, but={"objects", "before_withholding"}) | {"root": None}
    source = write_pack(intake.objects, pack)
    return Sources(_with_paths_from_root(request, intake), fields, source, files, frozenset(intake.objects.withheld))


def attempt_sources(sources: Sources, options: BatchOptions) -> Attempt:
    """Prove a fix on a worker. The source's pack is in the worker's cache, and the blobs are left there."""
    context = _context_for(sources.request, options)
    environment = sources.request.environment
    pack = BlobFile(sources.pack.blob, context.cache.blob_path(sources.pack.blob.sha256))
    with scratch_folder() as scratch:
        arrived = {path: scratch / f"{number}-{path.name}" for number, path in enumerate(sources.requirement_files)}
        for path, copy in arrived.items():
            copy.write_bytes(sources.requirement_files[path])
        files = tuple(arrived.get(Path(each), str(each)) for each in environment.requirement_files)
        environment = dataclasses.replace(environment, requirement_files=files)
        request = dataclasses.replace(sources.request, environment=environment)
        intake = Intake(objects=_read_source(pack, sources.withheld_blobs), **sources.intake)
        return _attempt(prove_fix(request, intake, options, context), pack)


def _read_source(pack: BlobFile, withheld_blobs: frozenset[str]) -> ObjectStore:
    """Return the store that a pack was written from. A pack does not say which blobs were left out on purpose."""
    objects = read_pack(pack)
    objects.withheld.update(withheld_blobs)
    return objects


def _context_for(request: PackRequest, options: BatchOptions, events: Path | None = None) -> Context:
    return Context(options.sandbox, ChildProgress(events), image=request.environment.image)


def _read_fix(fix: Fix, options: BatchOptions, context: Context) -> tuple[PackRequest, Intake]:
    """Return the request and the states of a fix, with its patches applied."""
    request = fix.request
    request = dataclasses.replace(
        request,
        repo=_repository(fix, options.clones),
        buggy=request.buggy and _with_forward_slashes(request.buggy),
        fixed=request.fixed and _with_forward_slashes(request.fixed),
    )
    intake = read_request(request, context, clones=options.clones)
    if fix.patches:
        request, intake = patched(request, intake, fix.patches)
    if options.author:
        refuse_own_key(intake.objects, options.author)
    return request, intake


def _repository(fix: Fix, clones: Path | None) -> str | None:
    """Return the path or address of a row's repository. Only a row with patches is looked for on GitHub."""
    repo = fix.request.repo and _with_forward_slashes(fix.request.repo)
    if not repo or is_url(repo):
        return repo
    clone = find_clone(repo, clones) if clones else None
    if clone:
        return str(clone)
    if not fix.patches or os.path.isdir(repo) or not OWNER_AND_NAME.fullmatch(repo):
        return repo
    if clones:
        hint = f"clone it to {clones / repo.replace('/', '__')}, or leave out --repos to fetch it"
        raise UsageError("not-a-repository", f"{clones} has no clone of {repo}", hint)
    return f"https://github.com/{repo}"


def _with_forward_slashes(name: str) -> str:
    """Return a path that was typed on Windows with forward slashes, if only that spelling exists."""
    slashed = name.replace("\\", "/")
    return slashed if not os.path.exists(name) and os.path.exists(slashed) else name


def _with_paths_from_root(request: PackRequest, intake: Intake) -> PackRequest:
    """Return the request with its tests named from the repository's root. A worker lacks the manifest's folder."""
    trees = list(read_states(intake.objects, intake.states, intake.submodules).values())

    def from_root(text: str) -> str:
        mark = "!" if text.startswith("!") else ""
        selector = text.removeprefix(mark)
        file = file_of(selector)
        within_file = selector.removeprefix(file)
        with suppress(UsageError):  # the worker says what is wrong with it
            file = tree_path(file, trees, intake.root, "test") or "."
        return mark + file + within_file

    values = request.option_values()
    for name, option in options_for(Place.MANIFEST).items():
        if option.kind in (Kind.TESTS, Kind.TEST_FILES):
            values[name] = tuple(map(from_root, values[name]))
    return request.with_options(values | {"repo": None})


def _attempt(proof: Proof, source: BlobFile) -> Attempt:
    """Return the proof as an `Attempt`, and add its log to the fix's log."""
    if proof.log:
        os.write(2, b"\n" + proof.log.read_bytes())
    parts = _fields(proof.draft, but={"objects", "blobs"})
    blobs = tuple(proof.draft.blobs)
    warnings, secrets = tuple(proof.warnings), tuple(proof.secrets)
    withheld_blobs = frozenset(proof.draft.objects.withheld)
    return Attempt(parts, source, blobs, proof.message, proof.hint, warnings, secrets, withheld_blobs)


def _fields(record: Draft | Intake, *, but: set[str]) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in dataclasses.fields(record) if each.name not in but}
