"""The SPDX tag of a tree, from its metadata or its licence file. In any doubt it is NOASSERTION."""

import configparser
import email
import re
import tomllib
from collections.abc import Iterator

from exhibit_format.git.trees import Tree
from exhibit_format.limits import KIB

NOASSERTION = "NOASSERTION"

_MAX_BYTES = 256 * KIB
_LICENSE_FILE = re.compile(r"(un)?licen[cs]e([.-][^/]*)?|copying([.-][^/]*)?", re.IGNORECASE)
_BSD = "redistribution and use in source and binary forms with or without modification are permitted provided"
# The GNU licences are absent: their text does not say whether later versions apply.
_PHRASES = {
    "MIT": ("permission is hereby granted free of charge to any person", "permission notice shall be included in all"),
    "Apache-2.0": ("apache license version 2 0",),
    "MPL-2.0": ("mozilla public license version 2 0",),
    "ISC": ("distribute this software for any purpose with or without fee is hereby granted provided that the above",),
    "Unlicense": ("this is free and unencumbered software released into the public domain",),
    "BSD": (_BSD, "redistributions in binary form must reproduce"),
}
_OTHER_TERMS = re.compile(
    "all advertising materials|commons clause|good not evil|python software foundation license|llvm exceptions"
    "|gnu (lesser |library |affero )?general public license"
)


def spdx_expression(text: object) -> str | None:
    """Return a value as a canonical SPDX expression, or None if it is not one."""
    from packaging.licenses import canonicalize_license_expression

    try:
        return str(canonicalize_license_expression(text)) if isinstance(text, str) and len(text) < 200 else None
    except (ValueError, SyntaxError):
        return None


def license_of(tree: Tree) -> str:
    """Return the one licence that a tree declares, or else that its licence files spell out."""
    declared = set(filter(None, map(spdx_expression, _declared(tree))))
    found = declared or {_recognised(_text(tree, path)) for path in tree.files if _LICENSE_FILE.fullmatch(path)}
    return found.pop() if len(found) == 1 else NOASSERTION


def _declared(tree: Tree) -> Iterator[object]:
    """Yield each value that the tree's metadata gives for its licence. Any of them may be absent or invalid."""
    metadata = email.message_from_string(_text(tree, "PKG-INFO"))
    yield metadata["License-Expression"] or metadata["License"]
    try:
        settings = tomllib.loads(_text(tree, "pyproject.toml"))
    except (tomllib.TOMLDecodeError, RecursionError):
        settings = {}
    for keys in (("project", "license"), ("project", "license", "text"), ("tool", "poetry", "license")):
        value: object = settings
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        yield value
    setup = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        setup.read_string(_text(tree, "setup.cfg"))
    except configparser.Error:
        return
    yield setup.get("metadata", "license", fallback=None)


def _recognised(text: str) -> str:
    """Return the tag of the one licence whose text this is, or NOASSERTION."""
    words = " ".join(re.findall(r"[a-z0-9]+", text.lower()))
    found = [tag for tag, phrases in _PHRASES.items() if all(phrase in words for phrase in phrases)]
    if found == ["MPL-2.0"]:  # whose own text names the GNU licences
        return found[0]
    if len(found) != 1 or _OTHER_TERMS.search(words) or words.count(_BSD) > 1:
        return NOASSERTION
    if found == ["BSD"]:
        return "BSD-3-Clause" if "endorse or promote" in words else "BSD-2-Clause"
    return found[0]


def _text(tree: Tree, path: str) -> str:
    readable = tree.is_file(path) and tree.size(path) <= _MAX_BYTES
    return tree.read(path).decode(errors="replace") if readable else ""
