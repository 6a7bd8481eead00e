"""One model and one judge per kind of claim."""

from exhibit_format.model.flip import FLIP_RULES, FlipClaim
from exhibit_format.model.mission import MISSION_RULES, MissionClaim

Claim = FlipClaim | MissionClaim

RULES = {"flip": {FLIP_RULES}, "mission": {MISSION_RULES}}
