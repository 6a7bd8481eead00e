"""Run an agent on a private copy of a tree, and take what it left once its last process has ended."""

import dataclasses
import os
import time
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import GITLINK, Tree, tree_id
from verifier.agents.execution.agent import READ_ONLY_FOLDER, Access, Agent, with_brief
from verifier.agents.execution.agent_output import (
    Transcript,
    with_absent_submodules,
    with_withheld_files,
    without_caches,
    without_secrets,
)
from verifier.agents.execution.programs import Needs, find_needs
from verifier.agents.execution.redaction import NOT_SECRET_HINT, Secrets
from verifier.agents.execution.view import PLACES, build_view
from verifier.ecosystems.registry import supervisor_system
from verifier.sandbox.base import PYTHON_PREFIX, HostView, Sandbox
from verifier.sandbox.choose import choose_sandbox
from verifier.sandbox.context import Context
from verifier.sandbox.job import Collect, Command, Job, Pipes, run_job
from verifier.sandbox.job_output import SNAPSHOTS, JobOutput
from verifier.sandbox.mounts import HOST_PROGRAMS
from verifier.support.files import FolderWriter
from verifier.support.scratch import scratch_folder
from verifier.support.systems import require_linux

OUTPUTS_VARIABLE = "EXF_OUTPUTS"
_START_FAILURES = (126, 127)  # how shells, `env`, the loader and our supervisor say "not executable" and "not found"
_MAX_QUOTE_LENGTH = 300
_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin", f"{PYTHON_PREFIX}/bin")


@dataclass(frozen=True)
class AgentRun:
    """What an agent left behind.

    No part holds the value of a passed variable. Every tree but `tree` is in a SHA-256 store of its own.
    """

    tree: Tree
    outputs: Tree
    home: Tree
    tmp: Tree
    status: int  # negative for a signal
    stopped: str | None  # "time", "memory", "disk", "processes", "output" or "crashed"
    collected: bool  # False if the whole sandbox was ended: `tree` is then the given one, and the others are empty
    log: bytes
    stdout: bytes
    seconds: float
    redacted: tuple[str, ...]  # "log", and paths below work/, outputs/, home/ and tmp/

    @property
    def home_digest(self) -> str:
        return tree_id("sha256", self.home.files)

    @property
    def tmp_digest(self) -> str:
        return tree_id("sha256", self.tmp.files)


def check_agent(agent: Agent, access: Access, context: Context) -> None:
    """Raise now, ahead of any long work, what would keep the agent from starting."""
    Secrets.named(access.variables)
    find_needs(agent)
    if agent.key_variable and not access.network:
        hint = f"add --network --pass-env {agent.key_variable}"
        raise UsageError("bad-option", f"the agent {agent.name} needs the network to reach its service", hint)
    if agent.key_variable and not access.variables:
        advice = f"if its service asks for one, add --pass-env {agent.key_variable}"
        context.progress.note(f"the agent {agent.name} gets no stored login and no key; {advice}")
    _sandbox(context)


def run_agent(
    agent: Agent,
    brief: str,
    tree: Tree,
    access: Access,
    context: Context,
    *,
    read_only: bool = False,
    keep: Path | None = None,
) -> AgentRun:
    """Run the agent once, and return what it left. Raises `CannotRun` if its command does not start.

    With `keep`, the agent's home and /tmp are written to `keep/home` and `keep/tmp`, which must not exist.
    """
    secrets = Secrets.named(access.variables)
    needs = find_needs(agent)
    sandbox = _sandbox(context)
    _refuse_known_secrets(secrets, agent, brief, tree)
    if keep:
        keep.mkdir(mode=0o700, parents=True, exist_ok=True)
        access = dataclasses.replace(access, hidden=(*access.hidden, keep))
    transcript = Transcript(secrets)
    command = Command(with_brief(tuple(needs.argv), brief), env={**_variables(needs), **secrets.values})
    with scratch_folder() as scratch:
        view = build_view(needs, access, scratch)
        if read_only:
            view = _with_tree(view, tree, scratch)
        job = Job(
            system=dataclasses.replace(supervisor_system(sandbox, context), toolchain=True, view=view),
            trees=[Tree(tree.objects, {}) if read_only else tree],
            command=lambda _: command,
            directory=READ_ONLY_FOLDER if read_only else "",
            seconds=min(access.seconds, sandbox.ceilings.seconds),
            streams=Pipes(brief.encode(errors="replace"), transcript.stdout, transcript.stderr),
            collect=Collect.SNAPSHOTS,
        )
        started = time.monotonic()
        output = run_job(sandbox, job)
    seconds = time.monotonic() - started
    log, stdout = transcript.finish(_host_paths(needs, access))
    left, redacted = _redacted_snapshots(output, tree, secrets)
    if output.status in _START_FAILURES and not stdout and _left_nothing(left, tree, read_only=read_only):
        raise _not_started(agent, output.status, log)
    if keep:
        _write(left["home"], keep / "home")
        _write(left["tmp"], keep / "tmp")
    if transcript.held_secret:
        redacted.insert(0, "log")
    stopped = output.stopped
    if not stopped and not output.supervised:
        stopped = "crashed"
    return AgentRun(
        tree=left["work"] if output.supervised and not read_only else tree,
        outputs=left["outputs"],
        home=left["home"],
        tmp=left["tmp"],
        status=output.status,
        stopped=stopped,
        collected=output.supervised,
        log=log,
        stdout=stdout,
        seconds=seconds,
        redacted=tuple(redacted),
    )


def _left_nothing(left: dict[str, Tree], given: Tree, *, read_only: bool) -> bool:
    """Return whether the tree is as it was given, and the agent's other folders are empty."""
    unchanged = read_only or left["work"].files == given.files
    return unchanged and not any(left[name].files for name in ("outputs", "home", "tmp"))


def _not_started(agent: Agent, status: int, log: bytes) -> CannotRun:
    message = f"the agent {agent.name} did not start (status {status})"
    last_line = log.decode(errors="replace").strip().rpartition("\n")[2]
    if last_line:
        message += f": {last_line[:_MAX_QUOTE_LENGTH]}"
    hint = "an agent sees little of this machine; show it the programs and libraries that it needs with --agent-path"
    return CannotRun("agent-not-started", message, hint)


def _sandbox(context: Context) -> Sandbox:
    """Return bubblewrap. Only it can show the host's programs, so --sandbox and --image are for the tests alone."""
    require_linux("running an agent")
    try:
        if context.sandbox_name in ("auto", "bwrap") and not context.image and context.sandbox.name == "bwrap":
            return context.sandbox
    except CannotRun:
        pass
    try:
        return choose_sandbox("bwrap")
    except CannotRun as error:
        message = f"an agent runs only in bubblewrap, never in Docker or unconfined, and {error.message}"
        raise CannotRun("no-sandbox", message, error.hint) from None


def _with_tree(view: HostView, tree: Tree, scratch: Path) -> HostView:
    """Return the view with a read-only copy of the tree added."""
    _write(tree, scratch / "tree")
    return dataclasses.replace(view, shown={**view.shown, f"{PLACES.work}/{READ_ONLY_FOLDER}": scratch / "tree"})


def _write(tree: Tree, folder: Path) -> None:
    folder.mkdir()
    folder.chmod(0o755)
    FolderWriter(folder).tree(tree)


def _variables(needs: Needs) -> dict[str, str]:
    folders = dict.fromkeys((*map(str, needs.search_path), *_PATH))
    return {"PATH": ":".join(folders), OUTPUTS_VARIABLE: f"{PLACES.tools}/outputs"}


def _refuse_known_secrets(secrets: Secrets, agent: Agent, brief: str, tree: Tree) -> None:
    """Raise UsageError if the value of a passed variable is in what the agent is given.

    That gets packed as it is, and a command line is open to every user of the machine.
    """

    def refuse(where: str) -> None:
        raise UsageError("secret-in-input", f"the value of a passed variable is in {where}", NOT_SECRET_HINT)

    if any(secrets.are_in([text.encode(errors="replace")]) for text in (brief, agent.name, *agent.argv)):
        refuse("the brief or the agent's command")
    if not secrets.values:
        return
    for path, entry in tree.files.items():
        if secrets.are_in([paths.to_bytes(path)]):
            refuse("the name of a file")
        if entry.mode != GITLINK and secrets.are_in(tree.objects.chunks(entry.oid)):
            refuse(repr(path))


def _host_paths(needs: Needs, access: Access) -> set[bytes]:
    """Return the paths of this machine that may say whose it is, to be taken out of the log."""
    candidates = [Path(word) for word in needs.argv if os.path.isabs(word) and os.path.exists(word)]
    candidates += needs.installed
    candidates += [script.parent for script in needs.scripts]
    candidates += [path.absolute() for path in access.paths]
    common = (*HOST_PROGRAMS, "/dev", "/proc", "/etc")
    found = set()
    for path in candidates:
        is_top_level = len(path.parts) <= 2
        if not is_top_level and not any(map(path.is_relative_to, common)):
            found.add(bytes(path))
    return found


def _redacted_snapshots(output: JobOutput, given: Tree, secrets: Secrets) -> tuple[dict[str, Tree], list[str]]:
    """Return each of the agent's folders without secrets, and the paths that held one."""
    own = ObjectStore()
    left: dict[str, Tree] = {}
    redacted: list[str] = []
    for name in SNAPSHOTS:
        raw = output.snapshots[name] if output.supervised else Tree(own, {})
        if name == "work":
            tree, found = without_secrets(without_caches(raw, given), given.objects, secrets)
            left[name] = with_withheld_files(with_absent_submodules(tree, given), given)
        else:
            left[name], found = without_secrets(raw, own, secrets)
        redacted += [f"{name}/{path}" for path in found]
    return left, redacted
