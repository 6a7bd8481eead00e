"""The mode `witness`: replay exhibits, cosign copies of them, and write the step's outputs and its summary.

The key reaches exf through a pipe, so it is in no file, and in the environment of neither exf nor anything that exf
starts. The sandbox hides the runner's files and processes, this one included, from the code that is replayed.
"""

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from step import SetupError, action_input, annotate, common_options, exf_results, further_arguments, is_true
from witness_report import Result, report

# These would leave the sandbox, sign without a replay, change the key or the output, or widen the input `signers`.
_REFUSED_OPTIONS = ("--sandbox", "--no-replay", "--key", "--output", "-o", "--any-signer", "--signer", "--vouch")
_NOT_IN_ARTIFACT_NAMES = re.compile(r'[%":<>|*?\r\n]')  # and the percent sign, by which the others are escaped


def run() -> bool:
    """Witness all that the input `exhibits` names, and return whether all of it passed."""
    key = os.environ.pop("EXF_KEY", "")
    if not key.strip():
        raise SetupError(
            "the input `key` is empty, and a throwaway key's word is worth nothing; pass in a secret made with "
            "`exf keygen -o KEY`. Forks and Dependabot get no secrets, so they cannot witness"
        )
    options = [*_trust_options(), *_checked_options(), "--key=/dev/stdin"]
    root = Path(action_input("PATH") or os.curdir).resolve()
    names = _find_exhibits(root)
    folder = Path(tempfile.mkdtemp(prefix="witnessed-", dir=os.environ.get("RUNNER_TEMP"))).resolve()
    results = []
    for name in names:
        for result in _witness_copy(root, name, folder, options, key):
            for level, message in result.annotations():
                annotate(level, message)
            results.append(result)
    report(results, folder)
    return all(result.passed for result in results)


def _lines_of(name: str) -> list[str]:
    """Return an input's lines, without blank ones and comments."""
    lines = map(str.strip, action_input(name).split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def _trust_options() -> list[str]:
    """Return the options that say whose code may run. The workflow has to say so, whatever the runner has saved."""
    signers = _lines_of("SIGNERS")
    if is_true("ANY_SIGNER"):
        if signers:
            raise SetupError("the inputs `signers` and `any-signer` contradict each other; leave one out")
        return ["--any-signer"]
    if not signers:
        raise SetupError("a replay runs its author's code; name the authors in `signers`, or set `any-signer`")
    return [f"--signer={signer}" for signer in signers]


def _checked_options() -> list[str]:
    for word in further_arguments():
        option = word.partition("=")[0] if word.startswith("--") else word[:2]
        if option in _REFUSED_OPTIONS:
            raise SetupError(f"a witness's `arguments` cannot hold {option}; the action's own inputs settle that")
    return common_options()


def _find_exhibits(root: Path) -> list[Path]:
    """Return the files and folders that the input `exhibits` names, from `root`. Each line has to match."""
    patterns = _lines_of("EXHIBITS")
    if not patterns:
        raise SetupError("the input `exhibits` is empty; name files or collections, one name or pattern a line")
    found = set()
    for pattern in patterns:
        matches = [pattern] if os.path.lexists(root / pattern) else glob.glob(pattern, root_dir=root, recursive=True)
        if not matches:
            raise SetupError(f"nothing in {root} matches {pattern!a} of the input `exhibits`")
        for match in matches:
            path = Path(os.path.normpath(root / match))
            if not path.is_relative_to(root):
                raise SetupError(f"{match!a} is outside {root}; name the folder that holds it in the input `path`")
            found.add(path.relative_to(root))
    # A collection's members are witnessed with it.
    return sorted(name for name in found if found.isdisjoint(name.parents))


def _witness_copy(root: Path, name: Path, folder: Path, options: Sequence[str], key: str) -> list[Result]:
    """Witness a copy of one exhibit or collection, which stays in `folder` only if something was signed."""
    escaped = _NOT_IN_ARTIFACT_NAMES.sub(lambda found: f"%{ord(found[0]):02X}", str(name))
    copy = folder / escaped
    try:
        _copy(root / name, copy)
        printed = exf_results("witness", *options, "--", str(copy), stdin=key)
    except (SetupError, OSError) as error:
        printed = [{"status": "cannot-run", "reason": "cannot-access", "message": str(error), "hint": None}]
    results = _results_of(str(name), printed)
    if not any(result.attestation for result in results):
        _remove(copy)
    return results


def _results_of(name: str, printed: Sequence[dict[str, Any]]) -> list[Result]:
    """Return a result for the exhibit, or for each member of the collection, or for a collection that did not open."""
    *members, last = printed
    results = [Result(f"{name}: {member['name'] or member['member']}", member) for member in members]
    if last.get("count") == 0:
        return [Result(name, last | {"status": "usage", "reason": "missing-member", "message": "it has no members"})]
    if "count" not in last:  # the members' total adds nothing
        results.append(Result(name, last))
    return results


def _copy(source: Path, copy: Path) -> None:
    """Copy an exhibit, or a collection without its dot files."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    _refuse_link(source)
    if not source.is_dir():
        shutil.copyfile(source, copy)
        return

    def dot_files(parent: str, names: list[str]) -> list[str]:
        hidden = [name for name in names if name.startswith(".")]
        for name in set(names).difference(hidden):
            _refuse_link(Path(parent, name))
        return hidden

    shutil.copytree(source, copy, ignore=dot_files, copy_function=shutil.copyfile, dirs_exist_ok=True)


def _refuse_link(path: Path) -> None:
    """Raise SetupError if a link leads to the path. It could bring a file of the runner's into the artifact."""
    if Path(os.path.realpath(path)) != path:
        raise SetupError(f"{path} is reached through a symbolic link, which a witness does not follow")


def _remove(copy: Path) -> None:
    if copy.is_dir():
        shutil.rmtree(copy)
    else:
        copy.unlink(missing_ok=True)
