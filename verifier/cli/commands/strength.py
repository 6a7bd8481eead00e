"""`exf strength`: score an exhibit's tests by mutating the fix."""

import os
import shlex
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from exhibit_format.errors import UsageError
from verifier.cli import screens, terminal
from verifier.cli.options import EnvironmentSource, ExhibitOrCollection, Force, Json, Key, SandboxOption
from verifier.cli.progress import showing_progress
from verifier.cli.trust_options import TrustOptions
from verifier.sandbox.context import Context
from verifier.support.errors import gravest
from verifier.support.wording import counted, some_of
from verifier.verify.verifying import open_verified

if TYPE_CHECKING:
    from verifier.collection import Collection
    from verifier.reuse.strength.measuring import Measurement, StrengthRequest
    from verifier.reuse.strength.mutants import Mutant

_MAX_RANKED = 20
_CONTEXT = 30  # characters on each side of what a mutant changes


def command(
    *,
    file: ExhibitOrCollection,
    trust: TrustOptions,
    budget: Annotated[
        int, Option(min=1, max=86_400, metavar="SECONDS", help="Start no mutant after this long, in each exhibit.")
    ] = 60,
    sign: Annotated[bool, Option("--sign", help="Add the score to the exhibit, as a signed attestation.")] = False,
    key: Key = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Sign the score into this file, for `exf attach` to add later."),
    ] = None,
    force: Force = False,
    source: EnvironmentSource,
    sandbox: SandboxOption = "auto",
    json: Json = False,
) -> None:
    """Mutate the fix, and show which mutants its tests let through. A low score is not an error."""
    from verifier.collection import open_collection
    from verifier.keys.signing import load_signer
    from verifier.reuse.strength.measuring import StrengthRequest, measure

    if key and not (sign or output):
        raise UsageError("bad-option", "--key has no use without --sign or -o")
    if output and os.path.isdir(file):
        raise UsageError("bad-option", "-o holds one attestation, and each member of a collection gets its own")
    policy = trust.policy()
    now = trust.now()
    context = Context(sandbox)
    with showing_progress() as progress:
        signer = load_signer(key, progress) if sign or output else None
    options = source.replay_options()
    order = StrengthRequest(
        policy=policy, options=options, budget_seconds=budget, signer=signer, output=output, overwrite=force
    )
    if os.path.isdir(file):
        terminal.finish(_rank(open_collection(file, policy, now), order, context, json=json))
    with showing_progress() as context.progress:
        result = measure(file, partial(open_verified, file, policy, now), order, context)
    if json:
        terminal.print_json(result.fields())
    else:
        _show(result)
    if result.error:
        terminal.print_error(result.error)
    terminal.finish(result.status)


def _rank(collection: "Collection", order: "StrengthRequest", context: Context, *, json: bool) -> str:
    """Measure every member of a collection, print the weakest first, and return the worst status."""
    from verifier.reuse.strength.measuring import measure, weakest_first

    members = {member.path: member for member in collection.members}
    results = []
    for number, member in enumerate(collection.members, 1):
        with showing_progress() as context.progress:
            context.progress.note(f"{member.label} ({number:,} of {len(members):,})")
            result = measure(member.path, partial(collection.opened, member), order, context)
        results.append(result)
        if json:
            terminal.print_json(result.fields() | {"member": member.id, "name": member.name})
        elif result.error:
            terminal.note(f"{member.label}: {result.error}")
    ranked = weakest_first(results)
    # A member with no fix to mutate is no fault of a collection's.
    faults = [each.error for each in results if each.error and each.error.reason not in ("no-fix", "not-a-flip")]
    status = gravest([error.status for error in faults])
    unscored = Counter(each.error.reason if each.error else "nothing-judged" for each in results if each.share is None)
    message = f"{len(ranked):,} of {counted(len(results), 'member')} scored"
    if json:
        ranking = [{"member": each.id, "name": members[each.path].name, "score": each.share} for each in ranked]
        reason = next((error.reason for error in faults if error.status == status), None)
        fields = {"status": status, "reason": reason, "message": message, "hint": None, "collection": collection.folder}
        terminal.print_json(fields | {"index_id": collection.index_id, "ranking": ranking, "unscored": unscored})
        return status
    screens.headline("STRENGTH", collection.title or str(collection.folder))
    terminal.row("members", message)
    lines = (f"{members[each.path].label}: {each.message}{_unfinished(each)}" for each in ranked)
    terminal.rows("weakest", lines, limit=_MAX_RANKED)
    terminal.count_rows("no score", unscored)
    if ranked:
        terminal.row("next", f"`exf strength` shows the survivors of one, such as {ranked[0].path}")
    return status


def _unfinished(result: "Measurement") -> str:
    left = result.score.count("not-run") if result.score else 0
    return f", {left:,} not run" if left else ""


def _show(result: "Measurement") -> None:
    score = result.score
    if not score:
        return
    screens.headline("STRENGTH", result.claim or "")
    terminal.rows("test" if len(result.tests) == 1 else "tests", result.tests, limit=3)
    terminal.row("score", result.message, _unfinished(result))
    survivors = sorted(
        (each.mutant for each in score.with_outcome("survived")), key=lambda each: (each.path, each.line)
    )
    terminal.rows("survived", map(_one_line_diff, survivors), limit=len(survivors))
    unjudged = score.with_outcome("not-judged")
    terminal.rows("unjudged", (f"{each.mutant.path}:{each.mutant.line}  {each.detail}" for each in unjudged), limit=3)
    terminal.rows("prose", [f"not mutated: {some_of(score.prose)}"] if score.prose else [])
    screens.show_warnings(score.warnings)
    if result.written:
        terminal.row("signed", f"the score, into {result.written}")
        if result.written != result.path:
            terminal.row("next", shlex.join(["exf", "attach", str(result.path), str(result.written)]))


def _one_line_diff(mutant: "Mutant") -> str:
    """Return a mutant's place and its change, in the notation of `git diff --word-diff`."""
    old = mutant.before.split(" ")
    new = mutant.after.split(" ")
    lead = _common_start(old, new)
    trail = _common_start(old[lead:][::-1], new[lead:][::-1])
    head = " ".join(old[:lead])
    tail = " ".join(old[len(old) - trail :])
    removed, added = (" ".join(words[lead : len(words) - trail]) for words in (old, new))
    change = (f"[-{removed}-]" if removed else "") + (f"{{+{added}+}}" if added else "")
    if len(head) > _CONTEXT + len("..."):
        head = f"...{head[-_CONTEXT:]}"
    if len(tail) > _CONTEXT + len("..."):
        tail = f"{tail[:_CONTEXT]}..."
    return f"{mutant.path}:{mutant.line}  {' '.join(filter(None, [head, change, tail]))}  ({mutant.operator})"


def _common_start(first: list[str], second: list[str]) -> int:
    """Return how many words two lists share at their start."""
    shorter = min(len(first), len(second))
    return next((index for index in range(shorter) if first[index] != second[index]), shorter)
