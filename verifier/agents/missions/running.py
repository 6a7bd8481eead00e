"""Run each agent in turn, grade its tree, and only then sign, here on the host."""

import dataclasses
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError, Rejected, UsageError
from exhibit_format.git.source import read_states
from exhibit_format.model.mission import BEFORE
from exhibit_format.model.mission2 import MISSION2_RULES
from verifier.agents.execution import Access, Agent, check_agent, run_agent
from verifier.agents.missions.grading import Graded, Grader
from verifier.agents.missions.layout import lay_out
from verifier.agents.missions.mission_file import MissionFile
from verifier.collection.reading import Member, current_index, is_collection, listed_entries
from verifier.collection.writing import add_draft, add_to_collection, check_name
from verifier.pack.packing import refuse_own_key
from verifier.sandbox.context import Context
from verifier.source.secret_files import Secret, warn_of_secrets
from verifier.support import home
from verifier.support.outputs import check_growing_folder


@dataclass(frozen=True)
class AgentResult:
    """One agent's grade and its exhibit in the collection. The folder `kept` has its home and /tmp."""

    graded: Graded
    member: Member
    kept: Path
    secrets: Sequence[Secret] = ()


class MissionRun:
    """A mission that is ready for its agents.

    Making one raises whatever can be known to go wrong, so that no agent's work is wasted.
    """

    def __init__(
        self,
        mission: MissionFile,
        agents: Sequence[Agent],
        access: Access,
        folder: Path,
        signer: Signer,
        context: Context,
        rules: str = MISSION2_RULES,
    ) -> None:
        self._mission = mission
        self._folder = folder
        self._signer = signer
        self._context = context
        _check_collection(folder, [agent.name for agent in agents], signer)
        for agent in agents:
            check_agent(agent, access, context)
        self._layout = lay_out(mission, [*access.hidden, folder, home.data_folder()], context)
        for tree in self._layout.trees.values():
            refuse_own_key(tree.objects, signer.public_key, {entry.oid for entry in tree.files.values()})
        self._secrets = warn_of_secrets(self._layout.trees, context.progress)
        self._access = dataclasses.replace(access, hidden=(*access.hidden, folder.absolute(), *self._layout.private))
        self._grader = Grader(mission, self._layout, context, rules)

    def run(self, agent: Agent, *, pack_home: bool) -> AgentResult:
        """Let one agent work, grade its tree, and add the exhibit to the collection."""
        kept_runs = home.data_folder() / "missions"
        kept_runs.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept = Path(tempfile.mkdtemp(prefix=f"{agent.name}-", dir=kept_runs))
        self._context.progress.step(f"{agent.name} is at work")
        start = self._layout.trees[BEFORE]
        try:
            work = run_agent(agent, self._mission.brief, start, self._access, self._context, keep=kept)
        except ExhibitError:
            shutil.rmtree(kept)  # there is no result that would lead anyone to it
            raise
        graded = self._grader.grade(agent.name, self._access, work, pack_home=pack_home)
        draft = graded.draft
        states = read_states(draft.objects, dict(draft.states), tuple(draft.submodules))
        secrets = warn_of_secrets(states, self._context.progress, told=self._secrets)
        self._context.progress.step("Writing the exhibit")
        try:
            member = add_draft(self._folder, draft, agent.name, self._signer)
        except Rejected as error:  # there is no exhibit yet to be at fault
            raise UsageError(error.reason, f"the work of {agent.name} cannot be packed: {error.message}") from None
        return AgentResult(graded, member, kept, secrets)


def _check_collection(folder: Path, names: Sequence[str], signer: Signer) -> None:
    """Raise UsageError unless the folder can take a result under each of these names."""
    for name, count in Counter(names).items():
        check_name(name)
        if count > 1:
            raise UsageError("name-taken", f"two agents have the name {name}", "give each its own")
    if is_collection(folder):
        add_to_collection(folder, [], signer)  # adds nothing, but refuses another curator's collection
        listed = {entry.name for entry in listed_entries(folder, current_index(folder))}
        taken = sorted(name for name in names if name in listed)
        if taken:
            message = f"{folder} already has a result named {taken[0]}"
            raise UsageError("name-taken", message, "rename the agent, or name another folder with -o")
    check_growing_folder(folder)
