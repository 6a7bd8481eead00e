"""Tell a file that is not there from one that cannot be reached."""

import os
from pathlib import Path


def is_absent(path: Path) -> bool:
    """Return whether it is certain that nothing is at `path`.

    `os.path.exists` also says no behind a folder that cannot be entered, and behind a link that leads nowhere, as to
    a disk that is not mounted. A caller that takes "absent" for "empty" would then miss what the file says.
    """
    for place in (path, *path.parents):
        try:
            os.lstat(place)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return False
        return place != path and os.path.exists(place)
    return False
