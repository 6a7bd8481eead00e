"""Find distributions that install the same modules, as forks and renamed packages do. No resolver notices that."""

import re
import zipfile
from collections import Counter

from verifier.ecosystems.python.plan.declared.model import distribution_of
from verifier.ecosystems.python.plan.resolve import Resolved

# Careless wheels share their tests, and the portions of a namespace share an `__init__.py` or two.
_MODULE = re.compile(r"(?!(tests?|docs?|examples?)/).*\.(py|so)")
_MIN_SHARED_MODULES = 3


def find_overlaps(resolved: Resolved) -> dict[str, str]:
    """Return, for each distribution that shares several modules with another, the name of that other."""
    first_holders: dict[str, str] = {}  # by module path
    shared: Counter[tuple[str, str]] = Counter()
    for wheel in resolved.wheels:
        name = distribution_of(wheel)
        with zipfile.ZipFile(resolved.blobs[wheel.sha256].path) as archive:
            modules = [path for path in archive.namelist() if _MODULE.fullmatch(path)]
        for path in modules:
            other = first_holders.setdefault(path, name)
            if other != name:
                shared[other, name] += 1
                shared[name, other] += 1
    return {name: other for (name, other), count in shared.items() if count >= _MIN_SHARED_MODULES}
