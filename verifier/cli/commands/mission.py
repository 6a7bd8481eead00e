"""`exf mission`: run coding agents and grade their work."""

import dataclasses
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from exhibit_format.errors import ExhibitError
from verifier.cli import screens, terminal
from verifier.cli.agent_options import AGENT_HELP, AgentOptions
from verifier.cli.options import Json, Key, Reruns, SandboxOption, Strict
from verifier.cli.progress import showing_progress
from verifier.cli.summary import case_fields, concern_fields
from verifier.keys.signing import load_signer
from verifier.sandbox.context import Context
from verifier.support.errors import NotProven, gravest, outcome_fields

if TYPE_CHECKING:
    from verifier.agents.missions.running import AgentResult


def command(
    *,
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The mission.", readable=False, show_default=False)],
    agent: Annotated[list[str], Option(metavar="NAME=COMMAND", help=AGENT_HELP, show_default=False)],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="The collection to add to.", show_default="FILE-results"),
    ] = None,
    agent_options: AgentOptions,
    pack_home: Annotated[
        bool, Option("--pack-home", help="Pack each agent's home and /tmp too. They can hold credentials.")
    ] = False,
    rules: Annotated[
        Literal["mission/2", "mission/1"],
        Option("--rules", metavar="RULES", help="The rules to grade by. Older versions can verify only mission/1."),
    ] = "mission/2",
    reruns: Reruns = None,
    strict: Strict = False,
    key: Key = None,
    sandbox: SandboxOption = "auto",
    json: Json = False,
) -> None:
    """Give coding agents one brief, grade what each leaves on disk, and sign the results."""
    from verifier.agents.execution import parse_agent
    from verifier.agents.missions.mission_file import read_mission
    from verifier.agents.missions.running import MissionRun

    mission = read_mission(file)
    agents = [parse_agent(text) for text in agent]
    access = agent_options.access(key)
    if reruns:
        mission = dataclasses.replace(mission, settings={**mission.settings, "reruns": reruns})
    if mission.agent_seconds and agent_options.agent_timeout == AgentOptions.agent_timeout:
        access = dataclasses.replace(access, seconds=mission.agent_seconds)
    folder = output or Path(f"{file.stem}-results")
    context = Context(sandbox)
    with showing_progress() as context.progress:
        signer = load_signer(key, context.progress)
        run = MissionRun(mission, agents, access, folder, signer, context, rules)
    fingerprint = signer.public_key.fingerprint
    statuses = []
    written = False
    for each in agents:
        try:
            with showing_progress() as context.progress:
                result = run.run(each, pack_home=pack_home)
        except ExhibitError as error:  # the other agents still get their turn
            statuses.append(_refused(each.name, error, json=json))
        else:
            statuses.append(_present(result, fingerprint, strict=strict, json=json))
            written = True
    if written and not json:
        terminal.say("To grade them again: ", shlex.join(["exf", "verify", str(folder), "--signer", fingerprint]))
    terminal.finish(gravest(statuses))


def _refused(name: str, error: ExhibitError, *, json: bool) -> str:
    """Print why an agent has no result, and return the status."""
    if json:
        terminal.print_json(outcome_fields(error) | {"agent": name, "verdict": None})
    terminal.note(f"{name} has no result")
    terminal.print_error(error)
    return error.status


def _present(result: "AgentResult", signer: str, *, strict: bool, json: bool) -> str:
    """Print an agent's grade, and return the status."""
    from verifier.source.secret_files import secret_warnings
    from verifier.trial.concerns import concerns_of
    from verifier.trial.strictness import strict_refusal

    case, member = result.graded.case, result.member
    warnings = [*secret_warnings(result.secrets), *result.graded.warnings]
    grade = case.judgement
    concerns = concerns_of(case, result.graded.draft.environment)
    refusal = strict_refusal(concerns) if strict else None
    error = NotProven(grade.reason, grade.detail) if grade.reason else refusal
    if json:
        fields = outcome_fields(error, grade.detail) | case_fields(case, result.graded.draft.states)
        fields |= {"id": member.id, "file": member.path, "signer": signer, "kept": result.kept, "warnings": warnings}
        fields["secrets"] = [secret.path for secret in result.secrets]
        terminal.print_json(fields | concern_fields(concerns))
    else:
        screens.headline(grade.verdict, case.claim.agent.name)
        screens.show_grade(case)
        screens.show_concerns(concerns)
        screens.show_warnings(warnings)
        terminal.row("wrote", member.path)
        terminal.row("kept", f"{result.kept} has its home and /tmp")
        if refusal:
            terminal.print_error(refusal)
        terminal.say()
    return error.status if error else "ok"
