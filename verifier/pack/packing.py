"""Prove a request, and sign and write the exhibit if the judge admits it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from exhibit_format.envelope.key_files import public_half
from exhibit_format.envelope.keys import PublicKey, Signer
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.rules.sides import Sides
from exhibit_format.writer import writing_exhibit
from verifier.pack.leaving_out import has_built_packages, leave_out
from verifier.pack.proof import Proof, prove, read_request
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.source.intake import Intake
from verifier.support.outputs import check_file, placing_file
from verifier.support.scratch import scratch_folder
from verifier.trial.concerns import Concern, concerns_of

_KEY_FILE_BYTES = range(100, 2000)


@dataclass(frozen=True, kw_only=True)
class Output:
    """Where and how to write an exhibit. With no `path`, the exhibit is named after its project and its commit."""

    path: Path | None = None
    thin: bool = False
    no_runtime: bool = False
    overwrite: bool = False
    strict: bool = False  # write nothing if there is a concern


@dataclass(frozen=True)
class Packed:
    """A proof, and the file that was written for it. `path` and `id` are None if nothing was written.

    If a file was written, the proof has the trees that opening it gave, whose files cannot be read.
    """

    proof: Proof
    signer: str
    path: Path | None = None
    id: str | None = None
    concerns: Sequence[Concern] = ()
    left_out: Collection[str] = ()  # the digests of the blobs that the file does not carry
    lacks_built_packages: bool = False


def pack(request: PackRequest, output: Output, signer: Signer, context: Context) -> Packed:
    """Prove a request and write its exhibit. What can be refused without running tests is refused first."""
    intake = read_request(request, context)
    path = output.path or default_path(intake)
    check_file(path, overwrite=output.overwrite)
    refuse_own_key(intake.objects, signer.public_key)
    # `write_proof` frees the trees before it opens the file, so no variable here may still refer to them.
    proofs = [prove(request, intake, context)]
    del intake
    return write_proof(proofs.pop(), path, output, signer, context)


def write_proof(proof: Proof, path: Path, output: Output, signer: Signer, context: Context) -> Packed:
    """Sign a proof's draft and write it to `path`, unless it is UNCERTAIN or a strict output has a concern."""
    if proof.case.judgement.verdict == "UNCERTAIN":
        return Packed(proof, signer.public_key.fingerprint)
    concerns = concerns_of(proof.case, proof.draft.environment)
    if output.strict and concerns:
        return Packed(proof, signer.public_key.fingerprint, concerns=concerns)
    context.progress.step("Writing the exhibit")
    if output.thin or output.no_runtime:
        context.cache.keep_missing_blobs(proof.draft.blobs)
    try:
        with (
            placing_file(path, overwrite=output.overwrite),
            scratch_folder() as scratch,
            writing_exhibit(path, overwrite=output.overwrite) as exhibit,
        ):
            draft, left_out = leave_out(proof.draft, scratch, thin=output.thin, no_runtime=output.no_runtime)
            exhibit.write(draft, scratch, signer=signer, left_out=left_out)
            # The file is opened next, and its trees take the place of these, so that both are never held at once.
            del draft
            proof = _with_trees(proof, ObjectStore(), replace(proof.case.sides, trees={}, states={}))
    except Rejected as error:  # there is no exhibit yet to be at fault
        raise UsageError(error.reason, f"this cannot be packed: {error.message}") from None
    contents = exhibit.opened.contents
    proof = _with_trees(proof, contents.objects, contents.case.sides)
    lacks_built = output.thin and not output.no_runtime and has_built_packages(proof.draft)
    return Packed(proof, signer.public_key.fingerprint, path, exhibit.opened.id, concerns, left_out, lacks_built)


def _with_trees(proof: Proof, objects: ObjectStore, sides: Sides) -> Proof:
    return replace(proof, draft=replace(proof.draft, objects=objects), case=replace(proof.case, sides=sides))


def default_path(intake: Intake) -> Path:
    """Return a file name made of the project's name and the id of its last state."""
    state = list(intake.states.values())[-1]
    name = re.sub(r"[^A-Za-z0-9_]+", "-", intake.name or "").strip("-") or "fix"
    return Path(f"{name}-{(state.commit or state.tree)[:7]}.exf")


def refuse_own_key(objects: ObjectStore, key: PublicKey, among: Collection[str] | None = None) -> None:
    """Raise UsageError if a file in the store, or one with an id in `among`, is the private half of this key.

    A key behind a passphrase counts too, since whoever gets the exhibit has all the time to guess it.
    """
    for oid, (_, size) in objects.blobs.items():
        if size not in _KEY_FILE_BYTES or (among is not None and oid not in among):
            continue
        if _public_key_of(objects.read(oid)) == key:
            hint = "move the key out of the project, or have git ignore it"
            raise UsageError("key-in-source", "your private key is among the files that would be packed", hint)


def _public_key_of(data: bytes) -> PublicKey | None:
    """Return the public half of a private key file, or None if this is no key that exf could sign with."""
    if b" PRIVATE KEY-----" not in data or b" RSA " in data:
        return None
    try:
        return public_half(data) or PrivateKey.from_file_bytes(data).public_key
    except UsageError:
        return None
