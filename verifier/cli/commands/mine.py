"""`exf mine`: choose commits from history by a stated rule, and write a manifest."""

import shlex
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from exhibit_format.errors import UsageError
from verifier.batch.selection import ChangeKind, Rule, Selection, companion_of
from verifier.cli import terminal
from verifier.cli.options import Force, Json, moment
from verifier.cli.progress import showing_progress
from verifier.support import outputs
from verifier.support.cache import Cache
from verifier.support.errors import NotProven, outcome_fields
from verifier.support.progress import Progress
from verifier.support.wording import counted

_MAX_NUMBER = 2**53 - 1  # what any reader of JSON keeps exactly


def command(
    *,
    repos: Annotated[list[str], Argument(metavar="REPO...", help="Clones, or HTTPS addresses.", show_default=False)],
    output: Annotated[Path, Option("--output", "-o", metavar="MANIFEST", help="The CSV file to write.")],
    kind: Annotated[
        ChangeKind, Option(case_sensitive=False, help="What a commit's message has to declare.")
    ] = ChangeKind.FIX,
    since: Annotated[str | None, Option(metavar="DATE", help="Only commits of this day or later, in UTC.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Only commits of this day or earlier, in UTC.")] = None,
    per_repo: Annotated[
        int | None, Option(min=1, max=_MAX_NUMBER, metavar="N", help="At most this many from each repository.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, max=_MAX_NUMBER, metavar="N", help="At most this many in all.")] = None,
    seed: Annotated[
        int | None, Option(min=0, max=_MAX_NUMBER, metavar="N", help="Draw a random sample, in place of the newest.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, Option(metavar="MANIFEST", help="Leave out the commits of this manifest.", readable=False)
    ] = None,
    exclude_repos: Annotated[
        list[Path] | None,
        Option(metavar="MANIFEST", help="Leave out every repository that this manifest uses.", readable=False),
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Choose commits from history by a stated rule, and write a manifest for `exf batch`."""
    from verifier.batch.mining.choosing import Chooser
    from verifier.batch.mining.exclusions import EarlierManifest
    from verifier.batch.mining.repositories import open_sources
    from verifier.batch.mining.writing import write_manifest

    outputs.check_file(output, overwrite=force)
    outputs.check_file(companion_of(output), overwrite=force)
    excluded = [EarlierManifest(path) for path in exclude or ()]
    excluded_repos = [EarlierManifest(path) for path in exclude_repos or ()]
    rule = Rule(
        kind=kind,
        since=None if since is None else moment(since, "--since", end_of_day=False),
        until=None if until is None else moment(until, "--until", end_of_day=True),
        per_repo=per_repo,
        limit=limit,
        seed=seed,
        exclude=[manifest.summary for manifest in excluded],
        exclude_repos=[manifest.summary for manifest in excluded_repos],
    )
    if rule.since and rule.until and rule.since > rule.until:
        raise UsageError("bad-option", "--since is later than --until", "swap the two dates")
    with showing_progress() as progress:
        sources = open_sources(repos, output.parent, Cache(), progress)
        tallies = Chooser(rule, excluded, excluded_repos).choose(sources, progress)
        selection = write_manifest(output, rule, tallies, overwrite=force)
        _note_short_histories(selection, progress)
    _report(selection, output, json)


def _note_short_histories(selection: Selection, progress: Progress) -> None:
    for repository in selection.repositories:
        if not repository.head:
            progress.note(f"the current branch of {repository.name} has no commits")
        elif repository.shallow:
            progress.note(f"{repository.name} is a shallow clone; fetch the rest with: git fetch --unshallow")


def _report(selection: Selection, output: Path, json: bool) -> None:
    """Print what was chosen and left out, and fail if the manifest has no row."""
    repositories = counted(len(selection.repositories), "repository", "repositories")
    message = f"chose {selection.chosen:,} of {counted(selection.commits, 'commit')} in {repositories}"
    error = None
    if not selection.chosen:
        error = NotProven("nothing-chosen", "no commit meets the rule", f"{companion_of(output)} counts the reasons")
    if json:
        files = {"manifest": output, "rule_file": companion_of(output)}
        terminal.print_json(outcome_fields(error, message) | files | msgspec.to_builtins(selection))
    else:
        terminal.say(terminal.paint(message.capitalize(), terminal.STRONG))
        terminal.rows("left out", (f"{count:,} {loss}" for loss, count in selection.left_out.items()), limit=20)
        terminal.row("manifest", output)
        terminal.row("rule", companion_of(output))
        if not error:
            terminal.row("next", shlex.join(["exf", "batch", str(output), "-o", "FOLDER"]))
    if error:
        terminal.fail(error)
