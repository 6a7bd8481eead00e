import os
import shlex
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from typer import Option

from verifier.cli import screens, terminal
from verifier.cli.options import Force, Json, Key, SandboxOption
from verifier.cli.pack_options import EnvironmentChoices, RunOptions, StateOptions
from verifier.cli.progress import showing_progress
from verifier.errors import NotProven, outcome_fields
from verifier.keys.signing import load_signer
from verifier.pack.request import PackRequest
from verifier.summary import case_fields
from verifier.wording import counted, size_text, some_of
from verifier.workshop import Workshop

if TYPE_CHECKING:
    from verifier.pack.packing import Packed

_LOG_LINES = 12
_MINIMIZE_SECONDS = 60


def command(
    *,
    states: StateOptions,
    test: Annotated[
        list[str] | None,
        Option(
            metavar="NODE_ID",
            help="A test, module or folder. By default, the tests that flip in the modules that the fix changed.",
            rich_help_panel="Which tests",
        ),
    ] = None,
    claim: Annotated[
        str | None, Option(metavar="TEXT", help="What the bug is.", show_default="the commit's subject")
    ] = None,
    run: RunOptions,
    minimize: Annotated[
        bool,
        Option("--minimize", help="Shrink a test module that the fix adds.", rich_help_panel="Which tests"),
    ] = False,
    minimize_budget: Annotated[
        int | None,
        Option(
            min=1, max=86_400, metavar="SECONDS", help="For shrinking. By default 60.", rich_help_panel="Which tests"
        ),
    ] = None,
    environment: EnvironmentChoices,
    key: Key = None,
    sandbox: SandboxOption = "auto",
    thin: Annotated[bool, Option("--thin", help="Leave out the interpreter and the wheels.")] = False,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Pack a fix and its test into an exhibit. Right after committing a fix, no option is needed."""
    from verifier import ledger
    from verifier.pack.packing import Output, pack

    request = PackRequest(
        **vars(states),
        tests=tuple(test or ()),
        claim=claim,
        **run.request_fields(),
        environment=environment.options(),
        minimize_seconds=minimize_budget or (_MINIMIZE_SECONDS if minimize else None),
    )
    with showing_progress() as progress:
        shop = Workshop(sandbox, progress, image=environment.image)
        signer = load_signer(key, progress)
        with ledger.noting_failures(what=_what(request)):
            packed = pack(request, Output(path=output, thin=thin, overwrite=force), signer, shop)
        proof, record = packed.proof, None
        if proof.case.judgement.verdict == "UNCERTAIN":
            record = ledger.keep_silence(proof.draft, signer, proof.message)
            if not record:
                progress.note(f"the records of this attempt could not be kept in {ledger.ledger_folder()}")
    present(packed, json=json, record=record)


def _what(request: PackRequest) -> str:
    repo = request.repo or os.curdir
    return " ".join(filter(None, [os.path.abspath(repo) if os.path.exists(repo) else repo, request.fixed]))


def present(packed: "Packed", *, json: bool, record: Path | None = None, more: Mapping[str, Any] = {}) -> None:
    """`record` is where the ledger keeps an UNCERTAIN pack. `more` has JSON fields of another command's."""
    if json:
        terminal.print_json(packed_fields(packed, record, more))
    else:
        _show(packed)
        terminal.rows("kept", [f"{record}, in your private ledger"] if record else [])
    if error := _refusal(packed):
        terminal.complain(error)
        terminal.finish(error.status)


def packed_fields(packed: "Packed", record: Path | None = None, more: Mapping[str, Any] = {}) -> dict[str, Any]:
    proof = packed.proof
    fields = outcome_fields(_refusal(packed), proof.message) | dict(more) | case_fields(proof.case, proof.draft.states)
    fields |= {"id": packed.id, "file": packed.path, "signer": packed.signer, "witnesses": [], "record": record}
    fields |= {"warnings": [*more.get("warnings", ()), *proof.warnings], "cites": list(proof.draft.cites)}
    fields |= {"minimized": msgspec.to_builtins(proof.minimized)} if proof.minimized else {}
    return fields | {"dropped": proof.dropped}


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
