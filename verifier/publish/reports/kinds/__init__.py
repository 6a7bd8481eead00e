"""What differs between kinds of claim. A kind NAME has a module here, and the template `kinds/NAME.html`."""

import importlib
from typing import Any, Protocol, cast

from verifier.publish.inspection import Inspection
from verifier.publish.reports.overview import Fact


class Kind(Protocol):
    """The functions that the module of each kind of claim has."""

    def facts(self, inspection: Inspection) -> list[Fact]:
        """Return the claim's particulars, a short line each, for a bug report."""

    def columns(self, inspection: Inspection) -> dict[str, str]:
        """Return the kind's own columns in a collection's table."""

    def sections(self, inspection: Inspection, *, full: bool) -> dict[str, Any]:
        """Return what the kind's template needs."""


def kind_name(inspection: Inspection) -> str:
    return str(inspection.opened.predicate.claim.__struct_config__.tag)


def kind_of(inspection: Inspection) -> Kind:
    """Return the module for the exhibit's kind of claim."""
    return cast(Kind, importlib.import_module(f"{__name__}.{kind_name(inspection)}"))
