"""From requirements to wheels in the cache, for the exhibit's runtime and as of a date."""

from verifier.ecosystems.python.plan.resolve.resolver import Resolver, release_date
from verifier.ecosystems.python.plan.resolve.store import Resolved

__all__ = ["CANNOT_BE_HAD", "Resolved", "Resolver", "release_date"]

# How the reasons begin for which other requirements, or another date, may do better.
CANNOT_BE_HAD = ("build-", "unresolvable", "unsupported-requirement")
