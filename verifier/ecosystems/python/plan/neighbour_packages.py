"""Choose the small packages that only neighbouring tests import. Without them, a fix could break those unseen."""

from collections.abc import Iterable

from packaging.requirements import Requirement

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.plan.assembly import Solution
from verifier.ecosystems.python.plan.declared.model import distribution_of, name_of
from verifier.ecosystems.python.plan.resolve import Resolver
from verifier.ecosystems.python.plan.selection import known_distributions
from verifier.ecosystems.python.plan.versions import pins

_MAX_BYTES = 6_000_000  # of all the wheels that are added
_MAX_TRIES = 8  # a package has to be downloaded to be measured


def small_packages(wanted: Iterable[Requirement], solution: Solution, resolver: Resolver) -> list[str]:
    """Return the names of the wanted packages that fit into the budget, and that change no version of the solution."""
    wheels = list(solution.resolved.wheels)
    present = set(map(distribution_of, wheels)) | solution.code.names
    absent = [each for each in wanted if name_of(each) not in present]
    worth_measuring = [each for each in absent if not known_distributions.is_large_or_on_demand(name_of(each))]

    names = []
    bytes_left = _MAX_BYTES
    for requirement in worth_measuring[:_MAX_TRIES]:
        versions = [f"{name}=={version}" for name, version in map(pins.release_of, wheels)]
        try:
            resolved = resolver.resolve([str(requirement)], constraints=versions, leave_out=solution.code.names)
        except CannotRun:  # the claim does not need it, and the result counts the tests that lack it
            continue
        added = [wheel for wheel in resolved.wheels if distribution_of(wheel) not in present]
        size = sum(resolved.blobs[wheel.sha256].blob.size for wheel in added)
        if size <= bytes_left:
            names.append(name_of(requirement))
            bytes_left -= size
            wheels += added
            present.update(map(distribution_of, added))
    return names
