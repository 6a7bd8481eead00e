"""The paths of a Maven repository, which are also those of an exhibit's dependency tree (spec §27.4)."""

import re
from typing import NamedTuple

VERSION_LIST = "maven-metadata.xml"

_NAME = r"[A-Za-z0-9_+-][A-Za-z0-9_.+-]{0,199}"
_PATH = re.compile(rf"{_NAME}(/{_NAME}){{1,31}}")


class Artifact(NamedTuple):
    """What a file belongs to. `name` is GROUP:ARTIFACT."""

    name: str
    version: str


def artifact_at(path: str) -> Artifact | None:
    """Return the artifact whose jar, pom or other file has this path, or None if there can be none."""
    names = path.split("/")
    if not _PATH.fullmatch(path) or len(names) < 4:
        return None
    *group, artifact, version, file = names
    # The files of a snapshot may have a time in place of that word.
    if not file.startswith(f"{artifact}-{version.removesuffix('SNAPSHOT')}"):
        return None
    return Artifact(f"{'.'.join(group)}:{artifact}", version)


def is_version_list(path: str) -> bool:
    """Return whether this is the path of a list of versions, which Maven reads for a range or a snapshot."""
    return bool(_PATH.fullmatch(path)) and path.endswith(f"/{VERSION_LIST}")
