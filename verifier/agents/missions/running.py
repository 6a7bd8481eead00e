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
class Result:
    """`kept` has the agent's home and /tmp."""

    graded: Graded
    member: Member
    kept: Path
    secrets: Sequence[Secret] = ()


class MissionRun:
    """Making one raises whatever can be known to go wrong, so that no agent's work is wasted."""

    def __init__(
        self,
        mission: MissionFile,
        agents: Sequence[Agent],
        access: Access,
        folder: Path,
        signer: Signer,
        context: Context,
    ) -> None:
        self._mission, self._folder, self._signer, self._shop = mission, folder, signer, context
        _check_collection(folder, [agent.name for agent in agents], signer)
        for agent in agents:
            check_agent(agent, access, context)
        self._layout = lay_out(mission, [*access.hidden, folder, home.data_folder()], context)
        for tree in self._layout.trees.values():
            refuse_own_key(tree.objects, signer.public_key, {entry.oid for entry in tree.files.values()})
        self._secrets = warn_of_secrets(self._layout.trees, context.progress)
        self._access = dataclasses.replace(access, hidden=(*access.hidden, folder.absolute(), *self._layout.private))
        self._grader = Grader(mission, self._layout, context)

    def run(self, agent: Agent, *, pack_home: bool) -> Result:
        (kept_runs := home.data_folder() / "missions").mkdir(mode=0o700, parents=True, exist_ok=True)
        kept = Path(tempfile.mkdtemp(prefix=f"{agent.name}-", dir=kept_runs))
        self._shop.progress.step(f"{agent.name} is at work")
        start = self._layout.trees[BEFORE]
        try:
            work = run_agent(agent, self._mission.brief, start, self._access, self._shop, keep=kept)
        except ExhibitError:
            shutil.rmtree(kept)  # there is no result that would lead anyone to it
            raise
        graded = self._grader.grade(agent.name, self._access, work, pack_home=pack_home)
        draft = graded.draft
        states = read_states(draft.objects, dict(draft.states), tuple(draft.submodules))
        secrets = warn_of_secrets(states, self._shop.progress, told=self._secrets)
        self._shop.progress.step("Writing the exhibit")
        try:
            return Result(graded, add_draft(self._folder, draft, agent.name, self._signer), kept, secrets)
        except Rejected as error:  # there is no exhibit yet to be at fault
            raise UsageError(error.reason, f"the work of {agent.name} cannot be packed: {error.message}") from None


def _check_collection(folder: Path, names: Sequence[str], signer: Signer) -> None:
    for name, count in Counter(names).items():
        check_name(name)
        if count > 1:
            raise UsageError("name-taken", f"two agents have the name {name}", "give each its own")
    if is_collection(folder):
        add_to_collection(folder, [], signer)  # adds nothing, but refuses another curator's collection
        if taken := {entry.name for entry in listed_entries(folder, current_index(folder))}.intersection(names):
            message = f"{folder} already has a result named {min(filter(None, taken))}"
            raise UsageError("name-taken", message, "rename the agent, or name another folder with -o")
    check_growing_folder(folder)
