"""`exf batch`: pack many fixes into a collection."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from exhibit_format.errors import UsageError
from exhibit_format.model import collection as layout
from verifier.agents.execution.agent import Access, parse_agent
from verifier.cli import terminal
from verifier.cli.agent_options import AGENT_HELP, DEFAULT_ATTEMPTS, AgentOptions, Attempts
from verifier.cli.options import Jobs, Json, Key, SandboxOption, Scheduler
from verifier.cli.pack_options import SharedPackOptions
from verifier.cli.progress import showing_progress
from verifier.cli.watching import Watch, showing_and_serving
from verifier.keys.signing import load_signer
from verifier.pack.request import PackRequest, options_for
from verifier.rootfs.services.requests import with_absolute_path
from verifier.support import outputs, protected_files
from verifier.support.declared_options import Kind, Place
from verifier.support.files import real_path
from verifier.support.wording import accept_options, counted, some_of

if TYPE_CHECKING:
    from verifier.agents.investigation.inquiry import Investigator

# The report's field, the label of its row, and the words after its numbers.
_SHARES = (
    ("reached_judge", "judged", "reached the judge"),
    ("verified_of_judged", "verified", "of those judged"),
    ("verified_overall", "", "overall"),
)


def command(
    *,
    manifest: Annotated[
        Path,
        Argument(
            metavar="MANIFEST",
            help="A CSV, JSON, JSON Lines or Parquet file of fixes, or a folder of SWE-bench tasks.",
            readable=False,
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="The collection to make or resume.")],
    repo: Annotated[str | None, Option(metavar="PATH|URL", help="The repository of rows that name none.")] = None,
    repos: Annotated[Path | None, Option(metavar="DIR", help="A folder of clones, to use in place of GitHub.")] = None,
    probe: Annotated[bool, Option("--probe", help="Only see whether each fix reaches the judge.")] = False,
    time_limit: Annotated[int, Option(min=1, metavar="SECONDS", help="The time limit for each fix.")] = 3600,
    total_time_limit: Annotated[
        int | None, Option(min=1, metavar="SECONDS", help="The time limit for this run of the batch.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    update: Annotated[bool, Option("--update", help="Go on although the manifest or the options changed.")] = False,
    retry: Annotated[bool, Option("--retry", help="Try again the fixes that failed before the judge.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write the report here too, as JSON.")] = None,
    public: Annotated[bool, Option("--public", help="Leave logs, paths and messages out of the report.")] = False,
    agent: Annotated[
        str | None, Option(metavar="NAME=COMMAND", help=f"Have it propose tests for fixes with none. {AGENT_HELP}")
    ] = None,
    attempts: Attempts = DEFAULT_ATTEMPTS,
    agent_options: AgentOptions,
    pack_options: SharedPackOptions,
    key: Key = None,
    sandbox: SandboxOption = "auto",
    watch: Watch = False,
    json: Json = False,
) -> None:
    """Pack many fixes into a collection. Run it again to resume. Options of `pack` are defaults for every row."""
    from verifier.batch.attempt import BatchOptions
    from verifier.batch.manifest import read_manifest
    from verifier.batch.packing import Schedule, run_batch
    from verifier.batch.report import batch_fields, write_report
    from verifier.batch.selection import companion_of

    _check_paths(output, repos, report)
    if agent is not None and (probe or scheduler):
        raise UsageError("bad-option", "--agent goes with neither --probe nor --scheduler")
    if agent is None and (agent_options != AgentOptions() or attempts != DEFAULT_ATTEMPTS):
        raise UsageError("bad-option", "there are options for an agent, but no agent", "name one with --agent")
    investigator = None if agent is None else _investigator(agent, agent_options.access(key, [output]), attempts)
    defaults = _with_absolute_paths(pack_options.request(repo=repo))
    fixes = read_manifest(manifest, defaults)
    if report and report.exists():
        for fix in fixes.fixes:
            protected_files.protect(*(fixes.folder / file for file in fix.request.environment.requirement_files))
        protected_files.protect(companion_of(manifest))
        outputs.check_file(report, overwrite=True)
    schedule = Schedule(
        jobs=jobs,
        scheduler=scheduler,
        seconds_each=time_limit,
        seconds_in_all=total_time_limit,
        update=update,
        retry=retry,
    )
    with showing_and_serving(watch, "batch", manifest.name) as progress:
        for note in fixes.notes:
            progress.note(note)
        signer = None if probe else load_signer(key, progress)
        author = signer.public_key if signer else None
        clones = repos and repos.absolute()
        options = BatchOptions(sandbox=sandbox, probe=probe, clones=clones, author=author, investigator=investigator)
        outcome = run_batch(fixes, output, signer, options, schedule, progress)
        progress.event("reported", batch_fields(outcome, public=False))
    if report:
        write_report(outcome, report, public=public)
    fields = batch_fields(outcome, public=public)
    if json:
        terminal.print_json(fields)
    else:
        _show(fields)
        if author and not public and any(each.is_member for each in outcome.done):
            accept = accept_options(each.verdict for each in outcome.done)
            terminal.row("next", shlex.join(["exf", "verify", str(output), "--signer", author.fingerprint, *accept]))
    if error := outcome.error:
        terminal.fail(error)


def _investigator(text: str, access: Access, attempts: int) -> "Investigator":
    """Return the investigator for --agent, after checking that the agent can be started."""
    from verifier.agents.execution import check_agent
    from verifier.agents.execution.programs import anchored
    from verifier.agents.investigation.inquiry import Investigator
    from verifier.sandbox.context import Context

    agent = anchored(parse_agent(text))
    with showing_progress() as progress:
        check_agent(agent, access, Context("bwrap", progress))
    return Investigator(agent, access, attempts)


def _check_paths(output: Path, repos: Path | None, report: Path | None) -> None:
    """Refuse unusable values of -o, --repos and --report before any work is done."""
    if repos and not repos.is_dir():
        raise UsageError("missing-file", f"there is no folder {repos}", "--repos takes a folder that holds clones")
    outputs.check_growing_folder(output)
    if not report:
        return
    place = real_path(report)
    folder = real_path(output)
    if place in (folder, folder / layout.INDEX, folder / layout.LIST):
        raise UsageError("cannot-write", f"{report} is where the collection goes", "name another file with --report")
    if output.exists() or place.parent != folder:  # otherwise the batch has yet to make the report's folder
        outputs.check_file(report, overwrite=True)


def _with_absolute_paths(request: PackRequest) -> PackRequest:
    """Return the request with its paths on the host made absolute.

    A path on the command line starts at the current folder, but rows are packed from the manifest's folder.
    """
    values = request.option_values()
    for name, option in options_for(Place.MANIFEST).items():
        if values[name]:
            values[name] = _absolute_value(option.kind, values[name])
    return request.with_options(values)


def _absolute_value(kind: Kind, value: Any) -> object:
    match kind:
        case Kind.REPOSITORY:
            return _absolute_if_it_exists(value)
        case Kind.TOOLCHAIN:
            return _absolute_if_a_path(value)
        case Kind.PROGRAMS:
            return tuple(map(_absolute_if_a_path, value))
        case Kind.SERVICES:
            return tuple(map(with_absolute_path, value))
        case Kind.FILES:
            return tuple(Path(_absolute_if_it_exists(str(file))) for file in value)
        case Kind.HOST_FOLDER:
            return value.absolute()
    return value


def _absolute_if_it_exists(name: str) -> str:
    return os.path.abspath(name) if os.path.exists(name) else name


def _absolute_if_a_path(name: str) -> str:
    """Leave a bare name or a version as it is, even if a file of that name exists."""
    return _absolute_if_it_exists(name) if os.sep in name else name


def _show(fields: Mapping[str, Any]) -> None:
    pending = f", {fields['pending']:,} still to do" if fields["pending"] else ""
    title = f"{fields['kind'].capitalize()} of {counted(fields['fixes'], 'fix', 'fixes')}{pending}"
    terminal.say(terminal.paint(title, terminal.STRONG))
    if fields["selection"]:
        _show_selection(fields["selection"])
    for name, label, meaning in _SHARES:
        share = fields.get(name)
        if share and share["of"]:
            low, high = share["interval"]
            interval = terminal.paint(f" (95% interval {low:.0%} to {high:.0%})", terminal.FAINT)
            terminal.row(label, f"{share['count']:,} of {share['of']:,} {meaning}: {share['share']:.0%}", interval)
    if fields.get("qualified"):
        terminal.row("qualified", f"{fields['qualified']:,}, with a rule waived; not counted as verified")
    if fields.get("partial"):
        terminal.row("partial", f"{fields['partial']:,}, with a failure and no fix; not counted as verified")
    terminal.rows("failures", (_category(each, fields["results"]) for each in fields["categories"]), limit=20)
    ran = [each for each in fields["platforms"] if each["sandbox"]] or fields["platforms"]
    terminal.rows("platform", (", ".join(filter(None, [each["platform"], each["sandbox"]])) for each in ran))
    if "report" in fields:
        terminal.row("report", f"{fields['report']}, with the logs beside it")


def _show_selection(selection: Mapping[str, Any]) -> None:
    """Print how `exf mine` chose the rows, and what it left out."""
    rule = selection["rule"]
    commits = counted(selection["commits"], "commit")
    terminal.row("chosen", f"{selection['chosen']:,} of {commits}, by the rule {rule['name']} for {rule['kind']}")
    if selection["manifest_edited"]:
        terminal.row("", "the manifest has been edited since, so these rows are not that sample")
    terminal.rows("left out", (f"{count:,} {loss}" for loss, count in selection["left_out"].items()), limit=20)


def _category(category: Mapping[str, Any], results: list[dict[str, Any]]) -> str:
    """Return a line that names the fixes that failed for one reason."""
    key = (category["reason"], category["reached_judge"])
    names = some_of(each["name"] for each in results if (each["reason"], each["reached_judge"]) == key)
    when = "" if category["reached_judge"] else ", before the judge"
    return f"{category['count']:,} {category['reason']}{when}: {names}"
