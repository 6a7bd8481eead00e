"""Text from an exhibit inside Markdown, where it has to stay text."""

import re

_MAX_CHARACTERS = 200


def literal(text: str) -> str:
    """Return text as one short line that is safe in a heading or a table's cell."""
    line = "".join(each if each.isprintable() else " " for each in " ".join(text.split()))
    line = line if len(line) <= _MAX_CHARACTERS else f"{line[: _MAX_CHARACTERS - 1]}…"
    return re.sub(r"[\\`*_\[\]<>|&~#!$@:]|(?<=www)\.", r"\\\g<0>", line)
