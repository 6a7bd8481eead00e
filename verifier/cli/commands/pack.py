import os
from typing import Annotated

from typer import Option

from verifier.cli.options import Force, Json, Key, OutputFile, SandboxOption, Thin
from verifier.cli.pack_options import EnvironmentChoices, RunOptions, StateOptions
from verifier.cli.packed import keep_if_uncertain, present
from verifier.cli.progress import showing_progress
from verifier.keys.signing import load_signer
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context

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
    thin: Thin = False,
    output: OutputFile = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Pack a fix and its test into an exhibit. Right after committing a fix, no option is needed."""
    from verifier.collection import ledger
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
        context = Context(sandbox, progress, image=environment.image)
        signer = load_signer(key, progress)
        with ledger.noting_failures(what=_what(request)):
            packed = pack(request, Output(path=output, thin=thin, overwrite=force), signer, context)
        record = keep_if_uncertain(packed, signer, progress)
    present(packed, json=json, record=record)


def _what(request: PackRequest) -> str:
    repo = request.repo or os.curdir
    return " ".join(filter(None, [os.path.abspath(repo) if os.path.exists(repo) else repo, request.fixed]))
