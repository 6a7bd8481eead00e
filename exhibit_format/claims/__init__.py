"""One model and one judge per kind of claim."""

from exhibit_format.claims.flip import FLIP_RULES, FlipClaim

Claim = FlipClaim

RULES = {"flip": {FLIP_RULES}}
