"""The result of packing, for every command that makes an exhibit."""

import shlex
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from exhibit_format.envelope.keys import Signer
from verifier.cli import screens, terminal
from verifier.cli.summary import case_fields
from verifier.support.errors import NotProven, outcome_fields
from verifier.support.progress import Progress
from verifier.support.wording import counted, size_text, some_of

if TYPE_CHECKING:
    from verifier.pack.packing import Packed

_LOG_LINES = 12


def keep_if_uncertain(packed: "Packed", signer: Signer, progress: Progress) -> Path | None:
    """Where the ledger has its record."""
    from verifier.collection import ledger

    proof = packed.proof
    if proof.case.judgement.verdict != "UNCERTAIN":
        return None
    if not (record := ledger.keep_silence(proof.draft, signer, proof.message)):
        progress.note(f"the records of this attempt could not be kept in {ledger.ledger_folder()}")
    return record


def present(packed: "Packed", *, json: bool, record: Path | None = None, more: Mapping[str, Any] = {}) -> None:
    """`record` is where the ledger keeps an UNCERTAIN pack. `more` has JSON fields of another command's."""
    if json:
        terminal.print_json(packed_fields(packed, record, more))
    else:
        _show(packed)
        terminal.rows("kept", [f"{record}, in your private ledger"] if record else [])
    if error := _refusal(packed):
        terminal.fail(error)


def packed_fields(packed: "Packed", record: Path | None = None, more: Mapping[str, Any] = {}) -> dict[str, Any]:
    proof = packed.proof
    fields = outcome_fields(_refusal(packed), proof.message) | dict(more) | case_fields(proof.case, proof.draft.states)
    fields |= {"id": packed.id, "file": packed.path, "signer": packed.signer, "witnesses": [], "record": record}
    fields |= {"warnings": [*more.get("warnings", ()), *proof.warnings], "cites": list(proof.draft.cites)}
    fields |= {"minimized": msgspec.to_builtins(proof.minimized)} if proof.minimized else {}
    return fields | {"dropped": proof.dropped, "secrets": [secret.path for secret in proof.secrets]}


def _refusal(packed: "Packed") -> NotProven | None:
    proof, reason = packed.proof, packed.proof.case.judgement.reason
    details = {"log": str(proof.log)} if proof.log else {}
    return NotProven(reason, proof.message, proof.hint, details) if reason else None


def _show(packed: "Packed") -> None:
    proof = packed.proof
    screens.headline(proof.case.judgement.verdict, proof.case.claim.text)
    screens.show_case(proof.case, proof.draft.states, proof.draft.objects)
    if shrunk := proof.minimized:
        origin = f"commit {shrunk.original.commit}" if shrunk.original.commit else f"tree {shrunk.original.tree}"
        terminal.row("shrunk", f"{some_of(shrunk.modules)}, from {shrunk.lines_before} lines to {shrunk.lines_after}")
        terminal.row("", f"the fixed state is the fix, {origin}, with that one change")
    terminal.rows("cites", proof.draft.cites)
    screens.show_provenance(proof.draft.provenance)
    reasons = Counter(proof.dropped.values())
    alone = {why: test for test, why in proof.dropped.items() if reasons[why] == 1}
    terminal.rows("left out", (f"{alone.get(why) or counted(count, 'test')}: {why}" for why, count in reasons.items()))
    screens.show_warnings(proof.warnings)
    if proof.log:
        terminal.row("log", proof.log)
        for line in proof.log.read_text(errors="replace").rstrip().splitlines()[-_LOG_LINES:]:
            terminal.row("", terminal.paint(line[:160], terminal.FAINT))
    if packed.path:
        terminal.row("result", proof.message)
        terminal.row("wrote", f"{packed.path} ({size_text(packed.path.stat().st_size)})")
        partial = ["--accept", "partial"] if proof.case.judgement.verdict == "PARTIAL" else []
        terminal.row("next", shlex.join(["exf", "verify", str(packed.path), "--signer", packed.signer, *partial]))
