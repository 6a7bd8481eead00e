"""`exf unpack`: write an exhibit out as a git repository."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from exhibit_format.git.withheld import withheld_paths
from verifier.cli import terminal
from verifier.cli.options import ExhibitFile, Json
from verifier.cli.trust_options import TrustOptions
from verifier.support.errors import outcome_fields
from verifier.verify.verifying import open_verified


def command(
    *,
    file: ExhibitFile,
    folder: Annotated[
        Path | None, Argument(metavar="[FOLDER]", help="A new or empty folder.", show_default="named after FILE")
    ] = None,
    trust: TrustOptions,
    json: Json = False,
) -> None:
    """Write an exhibit out as a git repository with both states, the test and the logs."""
    from verifier.publish.unpack import unpack_exhibit
    from verifier.reuse.shell import claimed_tests, test_command

    opened = open_verified(file, trust.policy(), trust.now())
    folder = folder or Path(file.stem if file.suffix else f"{file.name}-unpacked")
    unpacked = unpack_exhibit(opened, folder)
    if json:
        fields = {"id": opened.id, "folder": folder, "branches": unpacked.branches, "evidence": unpacked.evidence}
        terminal.print_json(outcome_fields(None, f"wrote {folder}") | fields)
        return
    terminal.say(f"Wrote the git repository {folder}. Nothing was run, and nothing here has a sandbox.")
    for branch, commit in unpacked.branches.items():
        remark = " (checked out)" if branch == unpacked.checked_out else ""
        terminal.row("branch", f"{commit[:12]} {branch}", remark)
    terminal.rows("test", opened.predicate.claim.tests, limit=3)
    terminal.rows("withheld", withheld_paths(opened.contents.states.values()), limit=3)
    terminal.row("logs", unpacked.evidence)
    if opened.contents.case.tests_ran and claimed_tests(opened):
        command = test_command(opened)
        trusting = ["--any-signer"] if trust.any_signer else ["--signer", opened.archive.signed.signer.fingerprint]
        terminal.row("run", f"{shlex.join(['exf', 'shell', str(file), *trusting])} -- {command}")
        place = shlex.quote(str(folder / opened.predicate.run.directory))
        terminal.row("", f"or with no sandbox, once you have installed its dependencies: cd {place} && {command}")
