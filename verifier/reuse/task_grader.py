"""The grader of an exported task. It runs in the task's own image, and judges a patch as `exf retest` does.

Its arguments are the exhibit, its id, the folder of its blobs, the solver's patch and the folder for the results.
"""

import json
import os
import sys
from collections.abc import Collection
from pathlib import Path

from exhibit_format.envelope.archive import read_archive
from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.trees import Files
from exhibit_format.reader import Opened, open_trusted
from exhibit_format.trust.policy import Trust
from verifier.reuse.code import buggy_code, patched
from verifier.reuse.results import RetestResult
from verifier.reuse.retest import retest
from verifier.reuse.retester import PreparedCode, Retester
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.context import Context
from verifier.sandbox.own_container import OwnContainer
from verifier.support.errors import NotProven
from verifier.support.files import remove
from verifier.verify.options import ReplayOptions


class _RetesterWithoutCompiler(Retester):
    """Uses the exhibit's build wherever the code changes none of its inputs, since the image has no compiler."""

    def prepare(
        self, code: Files, *, reuse_build: bool = True, opened_by_tests: Collection[str] = ()
    ) -> PreparedCode | RetestResult:
        return super().prepare(code, reuse_build=True, opened_by_tests=opened_by_tests)


def main() -> None:
    """Grade the patch, and write the reward. If the grader itself fails, it leaves none."""
    exhibit, exhibit_id, blobs, patch, results = sys.argv[1:]
    os.umask(0o022)
    context = Context()
    context.sandbox = OwnContainer(Ceilings.from_environment())
    opened = _open(Path(exhibit), exhibit_id)
    try:
        result = _grade(opened, Path(patch), ReplayOptions(blob_folders=[Path(blobs)]), context)
    finally:
        # Where the engine ignores a shared folder's permissions, the tests could have written these.
        for name in ("reward.json", "reward.txt", "result.json", "tests.log"):
            if os.path.lexists(Path(results, name)):
                remove(Path(results, name))
    _report(result, Path(results))


def _open(exhibit: Path, exhibit_id: str) -> Opened:
    """Open the exhibit. Whoever exported the task decided to trust it, and the id says that it is the same one."""
    archive = read_archive(exhibit)
    if archive.signed.id != exhibit_id:
        raise Rejected("digest-mismatch", f"{exhibit} is not the exhibit that the task was made from")
    return open_trusted(archive, Trust("any-signer", None, ()), keep_files=True)


def _grade(opened: Opened, patch: Path, options: ReplayOptions, context: Context) -> RetestResult:
    if not patch.is_file():
        return RetestResult("inconclusive", "no patch came from the solver's container", "missing-file")
    code = buggy_code(opened)
    changes = patch.read_bytes()
    if changes:
        try:
            code = patched(opened, code, changes)
        except (NotProven, Rejected, UsageError) as error:
            return RetestResult("inconclusive", error.message, error.reason)
    return retest(_RetesterWithoutCompiler(opened, options, context), code)


def _report(result: RetestResult, folder: Path) -> None:
    reward = int(result.kind == "passes")
    fields = {
        "reward": reward,
        "result": result.kind,
        "reason": result.reason,
        "message": result.message,
        "broken": list(result.broken),
        "concerns": [concern.code for concern in result.concerns],
        "warnings": list(result.warnings),
    }
    text = json.dumps(fields, indent=2) + "\n"
    sys.stdout.write(text)
    (folder / "result.json").write_text(text)
    (folder / "tests.log").write_bytes(result.log)
    (folder / "reward.txt").write_text(f"{reward}\n")
