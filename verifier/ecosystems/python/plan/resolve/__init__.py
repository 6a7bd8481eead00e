"""Turn requirements into wheels in the cache, for the exhibit's runtime and as of a date."""

from verifier.ecosystems.python.plan.resolve.errors import ResolveError
from verifier.ecosystems.python.plan.resolve.resolver import Resolver, release_date
from verifier.ecosystems.python.plan.resolve.sdist_builds import missing_build_tools
from verifier.ecosystems.python.plan.resolve.store import Resolved

__all__ = ["ResolveError", "Resolved", "Resolver", "missing_build_tools", "release_date"]
