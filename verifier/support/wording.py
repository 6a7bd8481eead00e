"""Lists, counts, sizes and phrases that fit in one line of a message."""

from collections.abc import Iterable, Sequence

_PASTED = {"\u00a0": "a no-break space", "\u201c": "a curly quote", "\u2018": "a curly quote"}
HOW_TO_GET_ALL = "`exf unpack` writes out all source and logs"


def abridged(names: Sequence[str], most: int = 8) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def uncompared_text(paths: Sequence[str]) -> str:
    """Return the sentence that stands in for the diffs that a view has no room for."""
    return f"no room to compare {counted(len(paths), 'changed file')} ({abridged(paths, 3)}); {HOW_TO_GET_ALL}"


def some_of(names: Iterable[str]) -> str:
    return abridged(sorted(set(names)), 3)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def size_text(size: int) -> str:
    unit, name = next(
        each for each in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")) if size >= each[0] or each[0] == 1000
    )
    return f"{size / unit:.1f} {name}"


def paste_hint(text: str) -> str | None:
    """For a file that does not parse, and may look right all the same."""
    for number, line in enumerate(text.split("\n"), 1):
        for character in line:
            if character in _PASTED:
                return f"line {number} has {_PASTED[character]}, as text from a web page can: type a plain one"
    return None


def access_text(network: bool, variables: Iterable[str]) -> str:
    names = ", ".join(variables)
    return ("with the network" if network else "with no network") + (f" and the variables {names}" if names else "")


def standing_text(standing: str) -> str:
    """Of a witness, or whoever else signed something about an exhibit."""
    return {"author": "the author", "unknown": "not trusted"}.get(standing, standing)


def kinship_text(relation: str) -> str:
    """What the buggy commit is to the fixed one."""
    return {"parent": "the parent of the fix", "child": "a child of the fix"}.get(relation, "not the fix's parent")
