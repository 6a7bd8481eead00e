"""`exf verify`: check and replay exhibits."""

import os
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from exhibit_format.errors import UsageError
from verifier.cli import screens, terminal
from verifier.cli.options import (
    Acceptable,
    EnvironmentSource,
    HashSeeds,
    Jobs,
    Json,
    Reruns,
    SandboxOption,
    Scheduler,
    Strict,
)
from verifier.cli.progress import showing_progress
from verifier.cli.summary import report_fields
from verifier.cli.trust_options import TrustOptions
from verifier.keys.sources import refuse_pasted_secret
from verifier.sandbox.context import Context
from verifier.support.errors import gravest
from verifier.verify.verifying import Checks, Report, verify_exhibit

if TYPE_CHECKING:
    from verifier.batch.verifying import Replayers


def command(
    *,
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...", help="Exhibits, or the folders of collections.", readable=False, show_default=False
        ),
    ],
    trust: TrustOptions,
    no_replay: Annotated[bool, Option("--no-replay", help="Run nothing: judge the author's records alone.")] = False,
    reruns: Reruns = None,
    hash_seeds: HashSeeds = None,
    source: EnvironmentSource,
    accept: Annotated[
        list[Acceptable] | None,
        Option(case_sensitive=False, help="Let a failure with no fix, or a verdict with waivers, exit 0."),
    ] = None,
    strict: Strict = False,
    check_index: Annotated[
        bool, Option("--check-index", help="Compare each dependency with your package registry. Uses the network.")
    ] = False,
    since: Annotated[
        str | None, Option(metavar="INDEX_ID|FILE", help="Demand that a collection extends this index, seen before.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    sandbox: SandboxOption = "auto",
    json: Json = False,
) -> None:
    """Check an exhibit or a collection and replay it, offline."""
    if no_replay and (reruns or source.is_independent):
        raise UsageError("bad-option", "--no-replay runs nothing, so --reruns, --toolchain and --python have no use")
    if no_replay and source.fetch:
        raise UsageError("bad-option", "--no-replay runs nothing, so --fetch has no use")
    if no_replay and hash_seeds:
        raise UsageError("bad-option", "--no-replay runs nothing, so --hash-seed has no use")
    if no_replay and scheduler is not None:
        raise UsageError("bad-option", "--no-replay runs nothing, so --scheduler has no use")
    refuse_pasted_secret(since)
    if since is not None and (len(files) > 1 or files[0].is_file()):
        raise UsageError("bad-option", "--since is about one collection, so name its folder and nothing else")
    checks = Checks(
        policy=trust.policy(),
        now=trust.now(),
        replay=None if no_replay else source.replay_options(reruns, hash_seeds),
        accept_partial=Acceptable.PARTIAL in (accept or ()),
        accept_qualified=Acceptable.QUALIFIED in (accept or ()),
        strict=strict,
        check_index=check_index,
        blob_folders=tuple(source.blobs or ()),
    )
    from verifier.batch.verifying import replayers

    statuses = []
    context = Context(sandbox)
    collections = {path for path in files if since is not None or os.path.isdir(path)}
    exhibits = [path for path in files if path not in collections]
    with (
        replayers(context, jobs, scheduler) as workers,
        closing(workers.reports(exhibits, partial(verify_exhibit, context=context), checks)) as reports,
    ):
        for path in files:
            if path in collections:
                statuses.append(_verify_collection(path, checks, workers, since, json=json))
                continue
            with showing_progress() as context.progress:
                if checks.replay and len(exhibits) > 1:
                    context.progress.step(f"Verifying {path}")
                report = next(reports)
            statuses.append(report.status)
            if json:
                terminal.print_json(report_fields(report))
                continue
            if len(files) > 1:
                if len(statuses) > 1:
                    terminal.say()
                terminal.say(terminal.paint(f"{path}:", terminal.FAINT))
            screens.show_report(report)
    terminal.finish(gravest(statuses))


def _verify_collection(folder: Path, checks: Checks, workers: "Replayers", since: str | None, *, json: bool) -> str:
    """Verify and print every member of a collection, and return the worst status."""
    from verifier.cli.collections import check_collection
    from verifier.collection import Collection, Member
    from verifier.collection.checking import verify_member
    from verifier.collection.reading import index_id_of

    context = workers.context
    reports = None

    def check(collection: Collection, _next_member: Member) -> tuple[Report, dict[str, object]]:
        nonlocal reports
        if not reports:  # the first call starts the replays of all members, and each call takes the next report
            begun = workers.reports(collection.members, partial(verify_member, collection, context=context), checks)
            reports = stack.enter_context(closing(begun))
        return next(reports), {}

    with ExitStack() as stack:
        index = None if since is None else index_id_of(since)
        return check_collection(folder, checks, context, check, json=json, since=index)
