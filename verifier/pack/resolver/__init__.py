"""From requirements to wheels in the cache, for the exhibit's runtime and as of a date."""

from verifier.pack.resolver.resolver import Resolver, release_date
from verifier.pack.resolver.store import Resolved

__all__ = ["Resolved", "Resolver", "release_date"]
