"""A task's `instruction.md`. It says what is wrong, and never how it was fixed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from exhibit_format.envelope.archive import open_file
from exhibit_format.errors import ExhibitError, UsageError
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.reader import Opened
from exhibit_format.rules.registry import rules_for
from exhibit_format.text import decode_text
from verifier.publish.export.harbor.leaks import quotes_fix
from verifier.publish.export.harbor.solver_image import WORK
from verifier.support.errors import naming

_MAX_FAILURES = 5
_MAX_ACCOUNT_BYTES = 1 << 20
_TASK = f"""\
The project in `{WORK}` has a bug. Fix it by changing the files there.

{{problem}}

Tests that you cannot see will check the fix, and the tests that pass now have to keep passing. Changes to tests or to
their configuration do not count, and neither do files that git ignores or that lie outside `{WORK}`.
"""


@dataclass(frozen=True)
class Instruction:
    """The text for the solver, and where its account of the problem comes from."""

    text: str
    source: Literal["file", "claim", "failures"]


def read_instructions(folder: Path) -> dict[str, str]:
    """Return the text of each NAME.md in a folder, by NAME."""
    if not folder.is_dir():
        raise UsageError("missing-file", f"{folder} is not a folder", "give --instructions a folder of NAME.md files")
    accounts = {}
    for path in sorted(folder.glob("[!.]*.md")):
        with naming(path.name, ExhibitError), open_file(path) as file:
            data = file.read(_MAX_ACCOUNT_BYTES + 1)
            if len(data) > _MAX_ACCOUNT_BYTES:
                raise UsageError("bad-option", "an instruction can have at most 1 MiB")
            text = "\n".join(decode_text(data).splitlines()).strip()
            if not text or "\0" in text:
                raise UsageError("bad-option", "it holds no text", "describe the problem in it, or remove it")
        accounts[path.stem] = text
    return accounts


def instruction_for(opened: Opened, written: str | None, *, commit_messages: bool) -> Instruction:
    """Return the instruction with the account that the user has `written`, or else the claim, or else the failures.

    A claim is passed over if it quotes the fix. So is one from the fix's commit message, unless `commit_messages`.
    """
    if written is not None:
        return Instruction(_TASK.format(problem=written), "file")
    claim = opened.flip.claim.text.strip()
    names_test = any(test.partition("::")[0] in claim for test in opened.flip.claim.tests)
    tells_too_much = names_test or quotes_fix(opened, claim)
    if not tells_too_much and (commit_messages or not _is_from_commit_message(opened, claim)):
        return Instruction(_TASK.format(problem=claim), "claim")
    return Instruction(_TASK.format(problem=_failures(opened)), "failures")


def _is_from_commit_message(opened: Opened, claim: str) -> bool:
    """Return whether the claim is a part of the fixed commit's message, or has that message's subject in it."""
    commit = opened.predicate.source.states[FIXED].commit
    if not commit:
        return False
    message = opened.contents.objects.commits[commit].partition(b"\n\n")[2].decode(errors="replace")
    subject = _words(message.strip().partition("\n")[0])
    if _words(claim) in _words(message):
        return True
    return len(subject.split()) > 2 and subject in _words(claim)  # any claim may have "fix" or "fix bug" in it


def _words(text: str) -> str:
    """Return the words in lower case, with one space around each."""
    words = re.findall(r"\w+", text.casefold())
    return f" {' '.join(words)} "


def _failures(opened: Opened) -> str:
    """Return an account of how the tests failed without the fix. It names no test."""
    case = opened.flip
    [first_run, *_] = case.records.runs[BUGGY]
    results = rules_for(case.claim).results_in(case.claim, case.sides, first_run, case.claim.tests)
    accounts = []
    for result in results.values():
        failure = result.failure
        if not failure:
            continue
        account = f"{failure.exception}: {failure.message}".strip(": ")
        if failure.file and not case.sides.is_test_file(failure.file):
            account += f"\n(raised at {failure.file}, line {failure.line})"
        accounts.append("\n".join(f"    {line}" for line in account.splitlines()))
    if not accounts:
        return "With the bug, the code hangs or crashes."
    shown = list(dict.fromkeys(accounts))[:_MAX_FAILURES]
    return "\n\n".join(["This is how the bug shows:", *shown])
