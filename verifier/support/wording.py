"""Lists, counts, sizes and phrases that fit in one line of a message."""

from collections.abc import Iterable, Sequence

_PASTED = {"\u00a0": "a no-break space", "\u201c": "a curly quote", "\u2018": "a curly quote"}
HOW_TO_GET_ALL = "`exf unpack` writes out all source and logs"


def abridged(names: Sequence[str], most: int = 8) -> str:
    """Return the first `most` names, and how many more there are."""
    shown = ", ".join(names[:most])
    rest = len(names) - most
    return f"{shown} and {rest} more" if rest > 0 else shown


def uncompared_text(paths: Sequence[str]) -> str:
    """Return the sentence that stands in for the diffs that a view has no room for."""
    return f"no room to compare {counted(len(paths), 'changed file')} ({abridged(paths, 3)}); {HOW_TO_GET_ALL}"


def some_of(names: Iterable[str]) -> str:
    """Return the first three distinct names in sorted order, and how many more there are."""
    return abridged(sorted(set(names)), 3)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return the count with its noun, as in "1 file" or "1,200 files"."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def size_text(size: int) -> str:
    """Return a number of bytes in GB, MB or kB."""
    if size >= 10**9:
        return f"{size / 10**9:.1f} GB"
    if size >= 10**6:
        return f"{size / 10**6:.1f} MB"
    return f"{size / 10**3:.1f} kB"


def paste_hint(text: str) -> str | None:
    """Return a hint about the first character from a web page, for a file that looks right but does not parse."""
    for number, line in enumerate(text.split("\n"), 1):
        for character in line:
            if character in _PASTED:
                return f"line {number} has {_PASTED[character]}, as text from a web page can: type a plain one"
    return None


def access_text(network: bool, variables: Iterable[str]) -> str:
    """Return the phrase for what an agent was given: the network, and variables by name."""
    text = "with the network" if network else "with no network"
    names = ", ".join(variables)
    if names:
        text += f" and the variables {names}"
    return text


def standing_text(standing: str) -> str:
    """Return the words for how far the signer of an attestation is trusted."""
    return {"author": "the author", "unknown": "not trusted"}.get(standing, standing)


def kinship_text(relation: str) -> str:
    """Return the words for what the buggy commit is to the fixed one."""
    return {"parent": "the parent of the fix", "child": "a child of the fix"}.get(relation, "not the fix's parent")


def accept_options(verdicts: Iterable[str | None]) -> list[str]:
    """Return the options that `exf verify` needs in order to exit 0 for exhibits with these verdicts."""
    options = []
    for verdict in sorted({"PARTIAL", "QUALIFIED"}.intersection(verdicts)):
        options += ["--accept", verdict.lower()]
    return options


def emulation_text(emulated: object) -> str:
    """Return the words to put after what a replay found: none, unless it was emulated.

    They leave out the platform, which in an attestation is a stranger's text.
    """
    return ", by emulation" if emulated else ""


def emulation_note(emulated: str) -> str:
    """Return the remark on tests that this machine ran by emulation."""
    return f"the exhibit is for {emulated}, so it runs here by emulation, which can differ from the real processor"


def clock_text(clock: object) -> str:
    """Return the words to put after what a replay found: none, unless it needed the date of packing."""
    return ", only with the clock set back to the date of packing" if clock == "packed" else ""
