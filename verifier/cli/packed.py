"""The result of packing, for every command that makes an exhibit."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from exhibit_format.envelope.keys import Signer
from exhibit_format.model.layers import services_of
from verifier.cli import screens, terminal
from verifier.cli.summary import case_fields, concern_fields, service_fields
from verifier.ecosystems.registry import describe_environment
from verifier.support.errors import NotProven, outcome_fields
from verifier.support.progress import Progress
from verifier.support.wording import accept_options, counted, size_text, some_of
from verifier.trial.strictness import strict_refusal

if TYPE_CHECKING:
    from verifier.pack.packing import Packed

_MAX_LOG_LINES = 12
_MAX_LOG_LINE_LENGTH = 160


def keep_if_uncertain(packed: "Packed", signer: Signer, progress: Progress) -> Path | None:
    """Keep the records of an UNCERTAIN pack in the ledger, and return their file."""
    from verifier.collection import ledger

    proof = packed.proof
    if proof.case.judgement.verdict != "UNCERTAIN":
        return None
    record = ledger.keep_silence(proof.draft, signer, proof.message)
    if not record:
        progress.note(f"the records of this attempt could not be kept in {ledger.ledger_folder()}")
    return record


def present(packed: "Packed", *, json: bool, record: Path | None = None, more: Mapping[str, Any] = {}) -> None:
    """Print the result of packing, and end the command with an error if nothing was proven.

    `record` is where the ledger keeps an UNCERTAIN pack. `more` has JSON fields that the calling command adds.
    """
    if json:
        terminal.print_json(packed_fields(packed, record, more))
    else:
        _show(packed)
        terminal.rows("kept", [f"{record}, in your private ledger"] if record else [])
    if error := _not_proven(packed):
        terminal.fail(error)


def packed_fields(packed: "Packed", record: Path | None = None, more: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Return the JSON fields of a pack."""
    proof = packed.proof
    fields = (
        outcome_fields(_not_proven(packed), proof.message) | dict(more) | case_fields(proof.case, proof.draft.states)
    )
    fields |= {"id": packed.id, "file": packed.path, "signer": packed.signer, "witnesses": [], "record": record}
    fields |= {"warnings": [*more.get("warnings", ()), *proof.warnings], "cites": list(proof.draft.cites)}
    fields |= concern_fields(packed.concerns) | service_fields(proof.draft.environment)
    if proof.minimized:
        fields["minimized"] = msgspec.to_builtins(proof.minimized)
    return fields | {"dropped": proof.dropped, "secrets": [secret.path for secret in proof.secrets]}


def _not_proven(packed: "Packed") -> NotProven | None:
    proof = packed.proof
    reason = proof.case.judgement.reason
    details = {"log": str(proof.log)} if proof.log else {}
    if reason:
        return NotProven(reason, proof.message, proof.hint, details)
    return None if packed.path else strict_refusal(packed.concerns)


def _show(packed: "Packed") -> None:
    proof = packed.proof
    screens.headline(proof.case.judgement.verdict, proof.case.claim.text)
    screens.show_case(proof.case, proof.draft.states, proof.draft.objects)
    if shrunk := proof.minimized:
        origin = f"commit {shrunk.original.commit}" if shrunk.original.commit else f"tree {shrunk.original.tree}"
        terminal.row("shrunk", f"{some_of(shrunk.modules)}, from {shrunk.lines_before} lines to {shrunk.lines_after}")
        terminal.row("", f"the fixed state is the fix, {origin}, with that one change")
    terminal.rows("services", [service.name for service in services_of(proof.draft.environment)])
    terminal.rows("cites", proof.draft.cites)
    screens.show_provenance(proof.draft.provenance)
    terminal.rows("left out", _left_out_lines(proof.dropped))
    screens.show_concerns(packed.concerns)
    screens.show_warnings(proof.warnings)
    if proof.log:
        terminal.row("log", proof.log)
        for line in proof.log.read_text(errors="replace").rstrip().splitlines()[-_MAX_LOG_LINES:]:
            terminal.row("", terminal.paint(line[:_MAX_LOG_LINE_LENGTH], terminal.FAINT))
    if packed.path:
        terminal.row("result", proof.message)
        terminal.row("wrote", f"{packed.path} ({size_text(packed.path.stat().st_size)})")
        options = accept_options([proof.case.judgement.verdict])
        summary = describe_environment(proof.draft.environment)
        if summary and packed.left_out:
            runtime = ", ".join([f"{summary.toolchain} {summary.version}", *summary.additions])
            terminal.row("", f"without {runtime}; a verifier needs their own")
            if set(packed.left_out) - summary.runtime_blobs:
                options = [*options, "--fetch"]
        if packed.lacks_built_packages:
            terminal.row(
                "", "without the packages that you built, which nobody can fetch; --no-runtime would keep them"
            )
        terminal.row("next", shlex.join(["exf", "verify", str(packed.path), "--signer", packed.signer, *options]))


def _left_out_lines(dropped: Mapping[str, str]) -> list[str]:
    """Return a line for each reason why tests were left out. It names the test if there is only one."""
    tests_by_reason = defaultdict(list)
    for test, reason in dropped.items():
        tests_by_reason[reason].append(test)
    lines = []
    for reason, tests in tests_by_reason.items():
        subject = tests[0] if len(tests) == 1 else counted(len(tests), "test")
        lines.append(f"{subject}: {reason}")
    return lines
