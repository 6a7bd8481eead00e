"""`exf demo`: pack and verify an example."""

import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Option

from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.trust.policy import Grant, TrustPolicy
from verifier.cli import screens, terminal
from verifier.cli.options import Force
from verifier.cli.packed import present
from verifier.cli.progress import showing_progress
from verifier.sandbox.context import Context
from verifier.support.scratch import scratch_folder
from verifier.support.wording import size_text
from verifier.verify.verifying import Checks, verify_exhibit


def command(
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Keep the exhibit here.")] = None,
    force: Force = False,
) -> None:
    """Pack and verify a tiny example of exf's own. Only pytest is downloaded."""
    from verifier.cli.demo import altered_copy, sandbox_for_example, write_example
    from verifier.pack.packing import Output, pack

    sandbox, why_none = sandbox_for_example()
    if why_none:
        terminal.note(f"there is no sandbox here ({why_none})")
        terminal.note("the demo runs exf's own example with no sandbox; any other exhibit needs one: see `exf doctor`")
    key = PrivateKey.generate()
    context = Context(sandbox)
    policy = TrustPolicy(grants=(Grant(key.public_key.fingerprint, "author", "the demo's throwaway key"),))
    checks = Checks(policy=policy, now=datetime.now(UTC))
    with scratch_folder() as scratch:
        path = output or scratch / "demo.exf"
        altered = scratch / "altered.exf"
        _step("1. An author packs a one-line fix and its test.")
        with showing_progress() as context.progress:
            packed = pack(write_example(scratch), Output(path=path, overwrite=force), key, context)
        if not packed.path:
            present(packed, json=False)
        terminal.say(f"Wrote {path.name}, {size_text(path.stat().st_size)} with its Python and its wheels.")
        _step("2. A stranger verifies it, offline.")
        with showing_progress() as context.progress:
            report = verify_exhibit(path, checks, context)
        screens.show_report(report)
        _step("3. Someone changes one bit of the file.")
        altered_copy(path, altered)
        refusal = verify_exhibit(altered, checks, context)
        terminal.say(terminal.paint(refusal.status.upper(), terminal.BAD), "  ", refusal.error and refusal.error.reason)
    _step("Now commit a fix with its test, and run: exf pack")
    if output:
        terminal.say("Or read this one: ", shlex.join(["exf", "show", str(output)]))
    terminal.finish(report.status)


def _step(text: str) -> None:
    terminal.say()
    terminal.say(terminal.paint(text, terminal.STRONG))
