"""What `exf collect` calls the exhibits that it is given."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from exhibit_format.envelope.archive import read_archive
from exhibit_format.trust.policy import TrustPolicy
from verifier.collection.reading import check_id, check_present, open_collection

_MAX_NAME_LENGTH = 200


def named_after_files(paths: Iterable[Path], policy: TrustPolicy, now: datetime) -> list[tuple[Path, str | None]]:
    """Return each exhibit's path and name. A folder stands for its collection's members, which keep their names."""
    exhibits: list[tuple[Path, str | None]] = []
    for path in paths:
        if not path.is_dir():
            exhibits.append((path, _name_of(path)))
            continue
        for member in open_collection(path, policy, now).members:
            check_present(member)
            check_id(member, read_archive(member.path))
            exhibits.append((member.path, member.name))
    return exhibits


def _name_of(path: Path) -> str | None:
    """Return a member's name that is made from the file's name, or None if that gives no useful one."""
    name = re.sub(r"[^A-Za-z0-9._+-]+", "-", path.name.removesuffix(".exf")).strip(".+-")[:_MAX_NAME_LENGTH]
    if not name or re.fullmatch("[0-9a-f]{64}", name):  # an id makes a poor name
        return None
    return name
