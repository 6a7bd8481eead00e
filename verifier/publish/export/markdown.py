"""Text from an exhibit inside Markdown, where it has to stay text."""

import re

_LONGEST = 200


def literal(text: str) -> str:
    """One line, safe in a heading or a table's cell."""
    line = "".join(each if each.isprintable() else " " for each in " ".join(text.split()))
    line = line if len(line) <= _LONGEST else f"{line[: _LONGEST - 1]}…"
    return re.sub(r"[\\`*_\[\]<>|&~#!$@:]|(?<=www)\.", r"\\\g<0>", line)
