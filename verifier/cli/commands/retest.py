"""`exf retest`: run an exhibit's tests on other code."""

import dataclasses
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from typer import Argument, Option

from exhibit_format.errors import UsageError
from exhibit_format.git.withheld import withheld_paths
from exhibit_format.rules.flip1.results import describe
from verifier.cli import screens, terminal
from verifier.cli.options import EnvironmentSource, Force, Json, Key, Reruns, SandboxOption, Strict
from verifier.cli.packed import present
from verifier.cli.progress import showing_progress
from verifier.cli.summary import concern_fields
from verifier.cli.trust_options import CodeTrustOptions
from verifier.sandbox.context import Context
from verifier.support.errors import outcome_fields
from verifier.verify.verifying import open_verified

if TYPE_CHECKING:
    from exhibit_format.reader import Opened
    from verifier.reuse.code import Code
    from verifier.reuse.results import RetestResult

_CODE = "Which code"
_PACK = "A new exhibit"


@dataclasses.dataclass(frozen=True)
class CodeOptions:
    """The options that say which code to test."""

    repo: Annotated[
        str | None, Option(metavar="PATH|URL", help="The repository.", show_default="this one", rich_help_panel=_CODE)
    ] = None
    revision: Annotated[
        str | None,
        Option(
            "--at",
            metavar="REV|FOLDER",
            help="A revision, folder or sdist.",
            show_default="HEAD",
            rich_help_panel=_CODE,
        ),
    ] = None
    worktree: Annotated[
        bool, Option("--worktree", help="The repository's files as they are now.", rich_help_panel=_CODE)
    ] = False
    patch: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A patch, or - for stdin. Alone, it applies to the exhibit's buggy state.",
            readable=False,
            rich_help_panel=_CODE,
        ),
    ] = None

    def read(self, opened: "Opened", context: Context) -> "Code":
        """Return the code that the options name, with the patch applied if there is one."""
        from verifier.reuse.code import buggy_code, find_code, patched

        if self.patch is None:
            return find_code(opened, self.repo, self.revision, context, worktree=self.worktree)
        if str(self.patch) != "-" and not self.patch.exists():
            raise UsageError("missing-file", f"{self.patch} does not exist")
        patch = sys.stdin.buffer.read() if str(self.patch) == "-" else self.patch.read_bytes()
        base = dataclasses.replace(self, patch=None)
        code = buggy_code(opened) if base == CodeOptions() else base.read(opened, context)
        return patched(opened, code, patch)


def command(
    *,
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="An exhibit, or a collection for --predictions.", readable=False),
    ],
    which: CodeOptions,
    predictions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Grade these SWE-bench predictions.", readable=False, rich_help_panel=_CODE),
    ] = None,
    pack: Annotated[
        bool, Option("--pack", help="If the code fixes a PARTIAL exhibit, pack the two.", rich_help_panel=_PACK)
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.", rich_help_panel=_PACK)
    ] = None,
    key: Key = None,
    force: Force = False,
    trust: CodeTrustOptions,
    strict: Strict = False,
    reruns: Reruns = None,
    source: EnvironmentSource,
    sandbox: SandboxOption = "auto",
    json: Json = False,
) -> None:
    """Run an exhibit's tests on other code: a commit, a folder or a patch."""
    from verifier.cli.grading import grade_predictions
    from verifier.keys.signing import load_signer
    from verifier.pack.packing import Output
    from verifier.reuse.completing import check_completable, complete
    from verifier.reuse.retest import retest
    from verifier.reuse.retester import Retester

    if not pack and (output or key or force):
        raise UsageError("bad-option", "-o, --key and --force are for --pack")
    if predictions:
        if pack or which != CodeOptions():
            raise UsageError("conflicting-options", "--predictions brings its own patches, and packs nothing")
        grade_predictions(
            file, predictions, trust, source.replay_options(reruns), Context(sandbox), strict=strict, json=json
        )
    if os.path.isdir(file):
        raise UsageError("bad-option", f"{file} is a folder", "name one exhibit, or grade it with --predictions FILE")
    opened = open_verified(file, trust.policy(), trust.now())
    target = Output(path=output, overwrite=force, strict=strict)
    with showing_progress() as progress:
        retester = Retester(opened, source.replay_options(reruns), Context(sandbox, progress))
        if pack:
            check_completable(retester, target)
        signer = load_signer(key, progress) if pack else None
        code = which.read(opened, retester.context)
        outcome = retest(retester, code, strict=strict)
        packed = complete(retester, code, outcome, target, signer) if signer and not outcome.error else None
    log = retester.context.cache.save_log("retest", outcome.log) if outcome.error and outcome.log else None
    fields = _fields(opened, code, outcome) | {"log": log}
    if not json:
        _show(opened, code, outcome, log)
    if packed:
        present(packed, json=json, more=fields)
        return
    if json:
        terminal.print_json(outcome_fields(outcome.error, outcome.message) | fields | {"file": file})
    if error := outcome.error:
        if outcome.kind == "inconclusive" or outcome.refusal:
            terminal.print_error(error)
        terminal.finish(error.status)


def _fields(opened: "Opened", code: "Code", outcome: "RetestResult") -> dict[str, Any]:
    results = {
        test: {"result": result.kind, "failure": msgspec.to_builtins(result.failure)}
        for test, result in outcome.results.items()
    }
    return {
        "outcome": outcome.kind,
        "id": opened.id,
        "tests": list(opened.contents.case.claim.tests),
        "code": code.label,
        "commit": code.commit,
        "results": results,
        "reruns": outcome.runs,
        "emulated": outcome.emulated,
        "withheld": withheld_paths(opened.contents.states.values()),
        "also": {"pass": list(outcome.kept), "broken": list(outcome.broken)},
        "warnings": list(outcome.warnings),
        **concern_fields(outcome.concerns),
    }


def _show(opened: "Opened", code: "Code", outcome: "RetestResult", log: Path | None) -> None:
    claim = opened.contents.case.claim
    screens.headline(terminal.as_headline(outcome.kind), claim.text)
    terminal.row("exhibit", f"{opened.id[:16]}, {screens.signer_line(opened)}")
    terminal.rows("test" if len(claim.tests) == 1 else "tests", claim.tests, limit=3)
    terminal.row("code", code.label)
    terminal.rows("withheld", withheld_paths(opened.contents.states.values()), limit=3)
    failures = (describe(result.failure) for result in outcome.results.values() if result.failure)
    terminal.rows("failure", dict.fromkeys(failures), limit=2)
    if outcome.kind != "inconclusive":  # that one is printed as an error
        terminal.row("result", outcome.message)
    if log:
        terminal.row("log", log)
    screens.show_concerns(outcome.concerns)
    screens.show_warnings(outcome.warnings)
