"""`exf investigate`: have an agent propose a test."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from typer import Option

from exhibit_format.errors import ExhibitError, UsageError
from verifier.agents.execution.agent import parse_agent
from verifier.cli import screens, terminal
from verifier.cli.agent_options import AGENT_HELP, DEFAULT_ATTEMPTS, AgentOptions, Attempts
from verifier.cli.options import Force, Json, Key, NoRuntime, OutputFile, SandboxOption, Thin
from verifier.cli.pack_options import SharedPackOptions
from verifier.cli.packed import packed_fields, present
from verifier.cli.watching import Watch, showing_and_serving
from verifier.keys.signing import load_signer
from verifier.sandbox.context import Context
from verifier.support.errors import outcome_fields
from verifier.support.progress import ForwardingProgress

if TYPE_CHECKING:
    from verifier.agents.investigation.investigating import Investigated
    from verifier.pack.request import PackRequest

# The events that --events promises to programs. Others serve the live view alone.
_PRINTED_EVENTS = ("started", "attempt", "answered", "judged")


def command(
    *,
    claim: Annotated[str | None, Option(metavar="TEXT", help="What the bug is said to be.")] = None,
    buggy: Annotated[
        str | None,
        Option(metavar="STATE", help="A revision, folder or sdist that is said to have it. In a review, the branch."),
    ] = None,
    fixed: Annotated[str | None, Option(metavar="STATE", help="One that does not. Without it, add --expect.")] = None,
    review: Annotated[
        bool, Option("--review", help="Take no claim, and look for what a branch broke. By default that is HEAD.")
    ] = False,
    base: Annotated[str | None, Option(metavar="REV", help="In a review, what the branch started from.")] = None,
    repo: Annotated[str | None, Option(metavar="PATH|URL", help="The repository, if not the one you are in.")] = None,
    agent: Annotated[str, Option(metavar="NAME=COMMAND", help=AGENT_HELP)],
    attempts: Attempts = DEFAULT_ATTEMPTS,
    agent_options: AgentOptions,
    pack_options: SharedPackOptions,
    key: Key = None,
    sandbox: SandboxOption = "auto",
    thin: Thin = False,
    no_runtime: NoRuntime = False,
    output: OutputFile = None,
    force: Force = False,
    events: Annotated[bool, Option("--events", help="Print each step, then the result, as JSON Lines.")] = False,
    watch: Watch = False,
    json: Json = False,
) -> None:
    """Have an agent propose a test for a claim, or for what a branch broke. It ends with an exhibit or silence."""
    from verifier.agents.investigation.inquiry import Investigator
    from verifier.agents.investigation.investigating import investigate
    from verifier.agents.investigation.reviewing import check_review
    from verifier.pack.packing import Output

    try:
        request = pack_options.request(repo=repo, buggy=buggy, fixed=fixed, base=base, claim=claim)
        if review:
            check_review(request)
        else:
            _check_claim(request)
        hidden = [output] if output else []
        investigator = Investigator(parse_agent(agent), agent_options.access(key, hidden), attempts)
        with showing_and_serving(watch, "investigate", claim or "What did the branch break?") as progress:
            context = Context(
                sandbox, _PrintingEvents(progress) if events else progress, image=request.environment.image
            )
            signer = load_signer(key, progress)
            written = Output(path=output, thin=thin, no_runtime=no_runtime, overwrite=force)
            result = investigate(request, investigator, written, signer, context, is_review=review)
            progress.event("investigated", _fields(result))
    except ExhibitError as error:
        if not events:
            raise
        _print_event("finished", outcome_fields(error))
        terminal.fail(error)
    if events:
        _print_event("finished", _fields(result))
    elif json:
        terminal.print_json(_fields(result))
    elif result.packed:
        present(result.packed, json=False)
    else:
        subject = "the branch" if review else "the bug"
        screens.headline("UNCERTAIN", f"no test was admitted, so there is nothing to say about {subject}")
        screens.show_provenance(result.finding.provenance)
        terminal.row("kept", f"{result.record or 'a note'}, in your private ledger")
    if silence := result.finding.silence:
        terminal.fail(silence)


class _PrintingEvents(ForwardingProgress):
    """Prints the events of --events on standard output."""

    def event(self, name: str, fields: Mapping[str, Any], note: str | None = None) -> None:
        if name in _PRINTED_EVENTS:
            _print_event(name, fields)
        super().event(name, fields, note)


def _print_event(name: str, fields: Mapping[str, Any]) -> None:
    terminal.print_json({"event": name, **fields})


def _check_claim(request: "PackRequest") -> None:
    """Raise UsageError unless the options state a claim, and the code that it is about."""
    if request.base is not None:
        raise UsageError("bad-option", "--base goes with --review", "add --review, or name the states with --buggy")
    if request.claim is None or request.buggy is None:
        missing = "--claim" if request.claim is None else "--buggy"
        hint = "give --claim and --buggy, or look for what a branch broke with --review and --base"
        raise UsageError("bad-option", f"{missing} is missing", hint)
    if not request.claim.strip():
        raise UsageError("bad-option", "--claim is empty", "say what the bug is; the agent has nothing else")


def _fields(result: "Investigated") -> dict[str, Any]:
    finding = result.finding
    if result.packed:
        fields = packed_fields(result.packed)
    else:
        fields = outcome_fields(finding.silence) | {"verdict": "UNCERTAIN", "id": None, "file": None}
    more = {"record": result.record, "provenance": msgspec.to_builtins(finding.provenance)}
    return fields | more | {"agent_log": finding.agent_log}
