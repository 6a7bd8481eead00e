"""Limits and reason codes, read from the specification's own tables."""

import re
from pathlib import Path

SPEC = Path(__file__).parents[2] / "spec"


def _rows(page: str, pattern: str) -> list[tuple[str, str]]:
    return re.findall(pattern, (SPEC / page).read_text(encoding="utf-8"), re.MULTILINE)


_JUDGES_ROW = r"^\| \*\*\[([A-Z]+\d+)\]\*\* \| `([a-z-]+)`"

LIMIT = {name: int(value.replace(",", "")) for name, value in _rows("codes.md", r"^\| `(MAX_\w+)` \| ([0-9,]+) \|")}
JUDGES_REASONS = {reason for page in ("flip.md", "flip2.md") for _, reason in _rows(page, _JUDGES_ROW)}
STATUS = dict(_rows("codes.md", r"^\| `([a-z-]+)` \| `([a-z-]+)` \|"))
STATUS["ok"] = "ok"
STATUS |= dict.fromkeys([*JUDGES_REASONS, "partial", "qualified", "violation", "check-failed"], "not-proven")
STATUS |= dict.fromkeys(["bad-trust-file", "bad-revocation-list"], "usage")  # trust-files.md
