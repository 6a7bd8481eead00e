"""`exf shell`: open a shell in an exhibit's sandbox."""

from typing import Annotated

import typer
from typer import Argument, Option

from exhibit_format.git.withheld import withheld_paths
from verifier.cli import terminal
from verifier.cli.options import EnvironmentSource, ExhibitFile, SandboxOption
from verifier.cli.progress import showing_progress
from verifier.cli.trust_options import TrustOptions
from verifier.sandbox.context import Context
from verifier.sandbox.emulation import emulated_platform
from verifier.support.wording import emulation_note, some_of
from verifier.verify.verifying import open_verified


def command(
    *,
    file: ExhibitFile,
    program: Annotated[
        list[str] | None, Argument(metavar="[-- COMMAND...]", help="Run this in place of a shell.", show_default=False)
    ] = None,
    side: Annotated[
        str | None,
        Option(
            metavar="buggy|fixed",
            help="The state to open. A mission has before and after.",
            show_default="buggy, or after",
        ),
    ] = None,
    trust: TrustOptions,
    source: EnvironmentSource,
    sandbox: SandboxOption = "auto",
) -> None:
    """Open a shell in either state, in the sandbox. Nothing done there is kept."""
    from verifier.publish.unpack import side_of_interest
    from verifier.reuse.shell import lacking_tools, prepare_shell, run_shell, test_command

    opened = open_verified(file, trust.policy(), trust.now())
    side = side or side_of_interest(opened)
    with showing_progress() as progress:
        context = Context(sandbox, progress)
        job = prepare_shell(opened, side.lower(), program or (), source.replay_options(), context)
    emulated = emulated_platform(context.sandbox, job.system)
    if emulated:
        terminal.note(emulation_note(emulated))
    if not program:
        terminal.note(f"this is the {side} side, with no network; try: {test_command(opened)}")
        lacking = lacking_tools(job)
        if lacking:
            terminal.note(
                f"the exhibit lacks {', '.join(lacking)}; `exf unpack` writes its code out for your own tools"
            )
        withheld = withheld_paths(opened.contents.states.values())
        if withheld:
            terminal.note(f"withheld, and so not here: {some_of(withheld)}")
    raise typer.Exit(run_shell(job, context.sandbox))
