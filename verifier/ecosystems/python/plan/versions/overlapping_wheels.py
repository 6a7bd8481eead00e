"""Distributions that install the same modules, as forks and renamed packages do. No resolver notices."""

import re
import zipfile
from collections import Counter

from verifier.ecosystems.python.plan.declared.model import distribution_of
from verifier.ecosystems.python.plan.resolve import Resolved

# Careless wheels share their tests, and the portions of a namespace share an `__init__.py` or two.
_MODULE = re.compile(r"(?!(tests?|docs?|examples?)/).*\.(py|so)")
_SHARED_MODULES = 3


def find_overlaps(resolved: Resolved) -> dict[str, str]:
    """Each distribution that has a rival, with that rival."""
    holders: dict[str, str] = {}
    shared: Counter[tuple[str, str]] = Counter()
    for wheel in resolved.wheels:
        name = distribution_of(wheel)
        with zipfile.ZipFile(resolved.blobs[wheel.sha256].path) as archive:
            for path in filter(_MODULE.fullmatch, archive.namelist()):
                if (first := holders.setdefault(path, name)) != name:
                    shared.update([(first, name), (name, first)])
    return {name: rival for (name, rival), count in shared.items() if count >= _SHARED_MODULES}
