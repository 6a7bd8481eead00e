"""Turn requirements into wheels in the cache, for the exhibit's runtime and as of a date."""

from verifier.ecosystems.python.plan.resolve.errors import ResolveError
from verifier.ecosystems.python.plan.resolve.resolver import Resolver, release_date
from verifier.ecosystems.python.plan.resolve.sdist_builds import UNDECLARED_BUILD_TOOLS
from verifier.ecosystems.python.plan.resolve.store import Resolved

__all__ = ["UNDECLARED_BUILD_TOOLS", "ResolveError", "Resolved", "Resolver", "release_date"]
