"""Names, versions and ranges, as npm writes them."""

import re

import nodesemver

NAME = r"(?:@[\w~!*'()-][\w.~!*'()-]*/)?[\w~!*'()-][\w.~!*'()-]*"

_NAME = re.compile(NAME, re.ASCII)
_VERSION = re.compile(r"\d{1,16}\.\d{1,16}\.\d{1,16}[\w.+-]{0,200}", re.ASCII)
_TAG = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)
_MAX_NAME_LENGTH = 214
_MAX_RANGE_LENGTH = 256


def is_name(text: str) -> bool:
    """Return whether a package may have this name. Such a name is safe as part of a path or an address."""
    return len(text) <= _MAX_NAME_LENGTH and bool(_NAME.fullmatch(text)) and "node_modules" not in text.split("/")


def is_version(text: str) -> bool:
    return bool(_VERSION.fullmatch(text))


def is_range(text: str) -> bool:
    """Return whether the text is a range of versions, such as `^1.2`, and not a tag, a path or an address."""
    if len(text) > _MAX_RANGE_LENGTH or re.search(r"[:/#]", text):
        return False
    return nodesemver.valid_range(text, loose=True) is not None


def satisfies(version: str, version_range: str) -> bool:
    """Return whether a version is within a range. Text that is no range admits no version."""
    if not is_range(version_range):
        return False
    if version_range.strip() in ("", "*"):  # npm takes a prerelease for these, if that is the latest version
        return True
    try:
        return bool(nodesemver.satisfies(version, version_range, loose=True))
    except ValueError:
        return False


def split_name(text: str) -> tuple[str, str]:
    """Return the name and the rest of `NAME@REST`. The name may begin with the `@` of a scope."""
    name, _, rest = text[1:].partition("@")
    return text[:1] + name, rest


def registry_request(alias: str, specifier: str) -> tuple[str, str] | None:
    """Return the name, and the range or tag, that a declared dependency asks of the registry.

    Return None for one that comes from elsewhere, such as a git repository.
    """
    name, wanted = alias, specifier.strip()
    if wanted.startswith("npm:"):
        wanted = wanted.removeprefix("npm:")
        if not is_range(wanted):
            name, wanted = split_name(wanted)
    is_tag = bool(_TAG.fullmatch(wanted)) and not wanted.endswith((".tgz", ".tar.gz", ".tar"))
    if is_name(name) and (is_tag or is_range(wanted)):
        return name, wanted
    return None


def admits(alias: str, specifier: str, name: str, version: str) -> bool:
    """Return whether a package from the registry is one that a declared dependency allows. A tag allows any version."""
    request = registry_request(alias, specifier)
    if request is None or request[0] != name:
        return False
    return not is_range(request[1]) or satisfies(version, request[1])
