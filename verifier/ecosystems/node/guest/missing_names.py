"""Tell from an exception's message whether a test only asked for something that does not exist.

JavaScript has no exception for that. A name that a module lacks is `undefined`, and fails when it is used. So these
functions read the words of V8, of the module loaders and of the mocking libraries.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

_MODULE = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to resolve import|Could not locate module) ['"]?(?P<name>[^'"\s]+)"""
    r"|Failed to load url (?P<url>\S+)"
)
_SUBPATH = re.compile(r"""(?:Package subpath|Package import specifier|Missing) ['"]([.#][^'"]*)['"] (?:is not|spec)""")
_IMPORTER = re.compile(r"""(?:imported from|Require stack:\s+-|['"] from|\) in) ['"]?([^'"\n]+?)['"]?\.?(?:\s|$)""")
_EXPORT = re.compile(r"does not provide an export named '([^']+)'|Named export '([^']+)' not found")
_NOT_CALLABLE = re.compile(
    r"""(?:\(0 ?, (?P<imported>[^\s()]+)\)|(?P<plain>[\w$.#\[\]]+(?:\(\.\.\.\)[\w$.#\[\]]*)*|\)\.[\w$.]+))"""
    r" is not (?:a function|a constructor|iterable|async iterable)"
)
_SPY_TARGET = re.compile(
    r"Property `?([\w$]+)`? does not exist"
    r"|Cannot spy (?:on )?the `?([\w$]+)`? property because it is not a function; undefined given"
    r'|The property "([\w$]+)" is not defined on'
    r"|^([\w$]+) (?:property )?does not exist$"
    r"|Cannot (?:stub|spy on|replace) non-existent (?:own )?property '?([\w$]+)"
    r"|Attempted to wrap undefined property ([\w$]+)"
)
_PROPERTY_OF_UNDEFINED = re.compile(r"Cannot (?:read|set) properties of undefined \((?:reading|setting) '([\w$]+)'\)")
_SPEAKS_OF_UNDEFINED = re.compile(r"\bundefined\b|to a falsy value")
_ASSERTED = re.compile(r"\b(?:expect|assert(?:\.\w+)?)\(\s*(?:typeof\s+)?([\w$.]+)\s*[,)=!]")
# For messages that do not name the value: where it stands in the source.
_PLACES_OF_UNNAMED_VALUES = {
    "Right-hand side of 'instanceof' is not": r"instanceof\s+([\w$.]+)",
    "Class extends value undefined": r"extends\s+([\w$.]+)",
    "The argument 'methodName' must be a method. Received undefined": r"""method\(\s*[\w$.]+,\s*['"]([\w$]+)""",
}
_IMPORT = re.compile(
    r"""\bimport\s+([^'";]+?)\s*from\s*['"]"""
    r"|([\w$]+|\{[^{}]*\})\s*=\s*\(?(?:await\s+import|require|[\w$]+\.(?:require|import)Actual)\("
)
_WORD = re.compile(r"[\w$]+")
_LINES_OF_A_STATEMENT = 3


class MissingModule(NamedTuple):
    name: str
    importer: str | None
    is_path: bool  # it is not named as a package is


def missing_module(message: str) -> MissingModule | None:
    """Return the module that a message says cannot be found."""
    subpath = _SUBPATH.search(message)
    module = _MODULE.search(message)
    importer = _IMPORTER.search(message)
    if module:
        name = module["name"] or module["url"]
    elif subpath:
        name = subpath[1]
    else:
        return None
    return MissingModule(name, importer[1] if importer else None, name.startswith((".", "/", "#", "@/", "~/")))


def missing_export(message: str) -> str | None:
    """Return the name for lack of which an ES module could not be linked."""
    return _found(_EXPORT, message)


def missing_value(message: str, source: str, line: int, changed_names: Collection[str]) -> str | None:
    """Return the name whose lack made a test file fail at this line.

    That is an import, or a property of one. A property of any other value counts only if it is among `changed_names`,
    since a function that returns the wrong kind of value is a real bug.
    """
    statement = "\n".join(source.split("\n")[max(line - 2, 0) :][:_LINES_OF_A_STATEMENT])
    imported = {name for match in _IMPORT.finditer(source) for name in _WORD.findall(match[1] or match[2])}
    return (
        _found(_SPY_TARGET, message)
        or _unnamed_value(message, statement)
        or _not_callable(message, source, imported, changed_names)
        or _undefined_import(message, statement, imported, changed_names)
    )


def _unnamed_value(message: str, statement: str) -> str | None:
    """Return the value that a message complains of without naming it."""
    for words, place in _PLACES_OF_UNNAMED_VALUES.items():
        value = re.search(place, statement) if words in message else None
        if value:
            return value[1]
    return None


def _not_callable(message: str, source: str, imported: Collection[str], changed_names: Collection[str]) -> str | None:
    """Return the missing name that the test called, constructed or iterated over."""
    used = _found(_NOT_CALLABLE, message)
    if not used:
        return None
    words_in_source = set(_WORD.findall(source))
    root, *properties = _steps(used)
    name = properties[-1] if properties else root
    if name not in words_in_source and "[" not in used:
        return None  # an assertion quotes an error from within the product
    is_import = root in imported or (root.isidentifier() and root not in words_in_source)  # a compiler's alias
    is_export = is_import and len(properties) <= 1 and "(" not in used
    may_exist = "or its return value is not" in message
    return name if name in changed_names or (is_export and not may_exist) else None


def _undefined_import(
    message: str, statement: str, imported: Collection[str], changed_names: Collection[str]
) -> str | None:
    """Return the undefined import, or property of one, that the test read from or asserted something about."""
    property_name = _found(_PROPERTY_OF_UNDEFINED, message)
    if property_name:
        values = re.findall(rf"([\w$.]+)\s*\.{re.escape(property_name)}\b", statement)
    elif _SPEAKS_OF_UNDEFINED.search(message):
        values = [value for value in _ASSERTED.findall(statement) if _steps(value)[-1] in changed_names]
    else:
        return None
    for value in values:
        steps = _steps(value)
        if steps[0] in imported and len(steps) <= 2:
            return steps[-1]
    return None


def _steps(expression: str) -> list[str]:
    """Return the first name of an expression, and then each property that it reads, other than a default export."""
    root = re.split(r"[.\[]", expression)[0]
    properties = re.findall(r"\[([^\]]*)\]|\.([\w$#]+)", expression.removeprefix(root))
    names = [computed or written for computed, written in properties]
    return [root, *names[1:]] if names[1:] and names[0] == "default" else [root, *names]


def _found(pattern: re.Pattern[str], message: str) -> str | None:
    """Return the group that matched, if the pattern occurs in the message."""
    match = pattern.search(message)
    return next(filter(None, match.groups())) if match else None
