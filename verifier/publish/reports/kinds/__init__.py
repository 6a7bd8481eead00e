"""What differs between kinds of claim. A kind NAME has a module here, and the template `kinds/NAME.html`."""

import importlib
from typing import Any, Protocol, cast

from verifier.publish.inspection import Inspection
from verifier.publish.reports.overview import Fact


class Kind(Protocol):
    def facts(self, inspection: Inspection) -> list[Fact]:
        """The claim's particulars, a short line each, for a bug report."""

    def columns(self, inspection: Inspection) -> dict[str, str]:
        """Its own columns in a collection's table."""

    def sections(self, inspection: Inspection, *, full: bool) -> dict[str, Any]:
        """What its template needs."""


def kind_name(inspection: Inspection) -> str:
    return str(inspection.opened.predicate.claim.__struct_config__.tag)


def kind_of(inspection: Inspection) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{kind_name(inspection)}"))
