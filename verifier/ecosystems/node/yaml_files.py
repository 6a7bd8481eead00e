"""Read the YAML files of pnpm and Yarn."""

import yaml

from verifier.source.config_files import Table, table

_MAX_DEPTH = 32
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def last_document(text: str) -> Table:
    """Return the last document of a YAML text, with every value as text. Raise ValueError if it is malformed.

    A lock of pnpm may begin with a document about pnpm itself.
    """
    try:
        _refuse_deep_nesting(text)
        documents = list(yaml.load_all(text, _LOADER))
    except yaml.YAMLError:
        raise ValueError("it is not valid YAML") from None  # the parser's message may quote a password
    return table(documents[-1]) if documents else {}


def _refuse_deep_nesting(text: str) -> None:
    """Raise ValueError for nesting that would overflow the stack of the loader, which is written in C."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
