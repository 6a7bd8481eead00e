"""Reading the states of a claim: git revisions, the uncommitted tree, folders and sdists."""

from verifier.source.intake.choice import open_repository
from verifier.source.intake.contents import carry_submodules, needed_objects
from verifier.source.intake.sdists import read_sdist
from verifier.source.intake.states import Intake, take_state, take_states, with_test_modules, without_places

__all__ = [
    "Intake",
    "carry_submodules",
    "needed_objects",
    "open_repository",
    "read_sdist",
    "take_state",
    "take_states",
    "with_test_modules",
    "without_places",
]
