"""`exf witness`: replay an exhibit and cosign it."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Option

from exhibit_format.errors import UsageError
from verifier.cli import screens, terminal
from verifier.cli.collections import check_collection
from verifier.cli.options import (
    Acceptable,
    EnvironmentSource,
    ExhibitOrCollection,
    Force,
    Json,
    Key,
    Reruns,
    SandboxOption,
    Strict,
)
from verifier.cli.progress import showing_progress
from verifier.cli.summary import report_fields
from verifier.cli.trust_options import TrustOptions
from verifier.collection import Collection, Member
from verifier.collection.checking import witness_member
from verifier.keys.signing import load_signer
from verifier.keys.sources import refuse_pasted_secret
from verifier.sandbox.context import Context
from verifier.support.wording import clock_text, emulation_text
from verifier.verify.verifying import Checks, Report
from verifier.verify.witness import Witnessed, witness_exhibit

_SIGNED = {
    "reproduced": "that you reproduced it",
    "diverged": "a dissent: you could not reproduce it",
    "intact": "that it is intact, which does not count as a reproduction",
}


def command(
    *,
    file: ExhibitOrCollection,
    trust: TrustOptions,
    key: Key = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write the attestation here, for `exf attach` to add later."),
    ] = None,
    force: Force = False,
    dissent: Annotated[bool, Option("--dissent", help="If the replay diverges, sign what you saw.")] = False,
    accept: Annotated[
        list[Acceptable] | None,
        Option(case_sensitive=False, help="Also cosign a verdict with waivers. A failure with no fix always will do."),
    ] = None,
    strict: Strict = False,
    no_replay: Annotated[bool, Option("--no-replay", help="Run nothing: sign only that it is intact.")] = False,
    reruns: Reruns = None,
    source: EnvironmentSource,
    sandbox: SandboxOption = "auto",
    json: Json = False,
) -> None:
    """Check and replay someone else's exhibit, and cosign it if all of it holds."""
    refuse_pasted_secret(file, output)
    if no_replay and (reruns or source.is_independent or dissent):
        raise UsageError(
            "bad-option", "--no-replay runs nothing, so --reruns, --toolchain, --python and --dissent have no use"
        )
    if no_replay and source.fetch:
        raise UsageError("bad-option", "--no-replay runs nothing, so --fetch has no use")
    checks = Checks(
        policy=trust.policy(),
        now=trust.now(),
        replay=None if no_replay else source.replay_options(reruns),
        accept_qualified=Acceptable.QUALIFIED in (accept or ()),
        strict=strict,
    )
    if os.path.isdir(file):
        if output:
            raise UsageError("bad-option", "-o holds one attestation, and each member of a collection gets its own")
        terminal.finish(_witness_collection(file, checks, key, Context(sandbox), dissent=dissent, json=json))
    with showing_progress() as progress:
        signer = load_signer(key, progress)
        context = Context(sandbox, progress)
        result = witness_exhibit(file, checks, signer, context, dissent=dissent, output=output, overwrite=force)
    if json:
        terminal.print_json(report_fields(result.report) | {"attestation": _attestation_fields(result)})
    else:
        _show(result)
    terminal.finish(result.report.status)


def _witness_collection(
    folder: Path, checks: Checks, key: str | None, context: Context, *, dissent: bool, json: bool
) -> str:
    """Witness and print every member of a collection, and return the worst status."""

    def check(collection: Collection, member: Member) -> tuple[Report, dict[str, Any]]:
        result = witness_member(collection, member, checks, signer, context, dissent=dissent)
        return result.report, {"attestation": _attestation_fields(result)}

    with showing_progress() as progress:
        signer = load_signer(key, progress)
    return check_collection(folder, checks, context, check, json=json)


def _attestation_fields(result: Witnessed) -> dict[str, Any] | None:
    attestation = result.attestation
    if not attestation:
        return None
    said: dict[str, Any] = msgspec.to_builtins(attestation.testimony)
    return said | {"fingerprint": attestation.signer.fingerprint, "file": result.written}


def _show(result: Witnessed) -> None:
    report = result.report
    others = tuple(each for each in report.witnesses if each.attestation != result.attestation)
    screens.show_report(replace(report, witnesses=others))
    if attestation := result.attestation:
        said = attestation.testimony
        signed = "that you reproduced the grade FAILED" if said.verdict == "FAILED" else _SIGNED[said.outcome]
        how = clock_text(said.clock) + emulation_text(said.emulated)
        terminal.row("signed", signed, how, f", as {attestation.signer.fingerprint}")
        terminal.row("wrote", result.written)
        if result.written != report.path:
            terminal.row("next", shlex.join(["exf", "attach", str(report.path), str(result.written)]))
    elif report.replay and report.replay.divergence:
        terminal.note("nothing was signed; --dissent would sign what you saw")
    elif report.status != "usage":
        terminal.note("nothing was signed")
