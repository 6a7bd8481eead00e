import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from exhibit_format.errors import UsageError
from verifier.cli import screens, terminal
from verifier.cli.options import EnvironmentSource, Json, Reruns, SandboxOption
from verifier.cli.progress import showing_progress
from verifier.cli.trust_options import TrustOptions
from verifier.errors import gravest
from verifier.keys.sources import refuse_pasted_secret
from verifier.summary import report_fields
from verifier.verify import Checks, verify_exhibit
from verifier.workshop import Workshop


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
    source: EnvironmentSource,
    accept: Annotated[
        Literal["partial"] | None, Option(case_sensitive=False, help="Let a failure with no fix exit 0.")
    ] = None,
    check_index: Annotated[
        bool, Option("--check-index", help="Compare each wheel's hash with your package index. Uses the network.")
    ] = False,
    since: Annotated[
        str | None, Option(metavar="INDEX_ID|FILE", help="Demand that a collection extends this index, seen before.")
    ] = None,
    sandbox: SandboxOption = "auto",
    json: Json = False,
) -> None:
    """Check an exhibit or a collection and replay it, offline."""
    if no_replay and (reruns or source.python):
        raise UsageError("bad-option", "--no-replay runs nothing, so --reruns and --python have no use")
    refuse_pasted_secret(since)
    if since is not None and (len(files) > 1 or files[0].is_file()):
        raise UsageError("bad-option", "--since is about one collection, so name its folder and nothing else")
    checks = Checks(
        policy=trust.policy(),
        now=trust.now(),
        replay=None if no_replay else source.replay_options(reruns),
        accept_partial=accept == "partial",
        check_index=check_index,
    )
    statuses, shop = [], Workshop(sandbox)
    for path in files:
        if since is not None or os.path.isdir(path):
            statuses.append(_verify_collection(path, checks, shop, since, json=json))
            continue
        with showing_progress() as shop.progress:
            report = verify_exhibit(path, checks, shop)
        statuses.append(report.status)
        if json:
            terminal.print_json(report_fields(report))
            continue
        if len(files) > 1:
            terminal.say(terminal.Styled("\n" if statuses[1:] else ""), terminal.paint(f"{path}:", terminal.FAINT))
        screens.show_report(report)
    terminal.finish(gravest(statuses))


def _verify_collection(folder: Path, checks: Checks, shop: Workshop, since: str | None, *, json: bool) -> str:
    from verifier.cli.collections import check_collection
    from verifier.collection.checking import verify_member
    from verifier.collection.reading import index_id_of

    return check_collection(
        folder,
        checks,
        shop,
        lambda collection, member: (verify_member(collection, member, checks, shop), {}),
        json=json,
        since=None if since is None else index_id_of(since),
    )
