"""The rows of SWE-smith, whose patch adds the bug to working code."""

import re

from verifier.batch.rows import Row

# A repository of SWE-smith starts with the working code. Each bug is a branch, which later loses the failing tests.
# So this names the working code whichever branch a clone has checked out.
_WORKING_CODE = "HEAD^{/^Initial commit}"
_IMAGE = re.compile(r"(^|/)swesmith\.")
_REPOSITORY = re.compile(r"swesmith/[^/]+__[^/]+")


def is_swesmith(row: Row) -> bool:
    """Return whether a row has a patch, no test patch, and the repository or the image of SWE-smith."""
    filled = row.filled()
    if "patch" not in dict(row.cells) or filled.keys() & {"test_patch", "buggy"}:
        return False
    return bool(_REPOSITORY.fullmatch(str(filled.get("repo"))) or _IMAGE.search(str(filled.get("image_name"))))


def from_swesmith(row: Row) -> Row:
    """Return the row with the working code as its base. A column `fixed` can name that code.

    Its own `base_commit` is not used, since that is on the bug's branch, and branches have been made anew.
    """
    base = row.filled().get("fixed", _WORKING_CODE)
    kept = [cell for cell in row.cells if cell[0] not in ("base_commit", "fixed", "image_name")]
    return Row(row.place, [*kept, ("base_commit", base)], {**row.implied, "adds_bug": True})
