"""HTML pages that stand alone: no script, and a policy under which a browser requests nothing for them."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from exhibit_format.version import PRODUCER
from verifier.ecosystems.registry import describe_environment
from verifier.publish.inspection import Inspection
from verifier.publish.reports import overview
from verifier.publish.reports.commands import exhibit_command
from verifier.publish.reports.kinds import kind_name, kind_of
from verifier.publish.reports.listings import marked
from verifier.publish.reports.text import clipped, visible
from verifier.support.wording import access_text, counted, standing_text


def case_file(
    inspection: Inspection, *, full: bool = False, index: str | None = None, template: str = "case.html"
) -> str:
    """Return the page of one exhibit. For a member of a collection, `index` is the link back to it.

    Another `template` has to extend the usual one.
    """
    opened = inspection.opened
    return render(
        template,
        title=overview.title_of(inspection),
        opened=opened,
        predicate=opened.predicate,
        judgement=opened.contents.case.judgement,
        standing=overview.standing_of(inspection),
        witnesses=overview.witnesses_of(inspection),
        environment=describe_environment(opened.predicate.environment),
        notes=list(dict.fromkeys(inspection.warnings)),
        basis=inspection.basis,
        concerns=inspection.concerns,
        public=inspection.public,
        thin=overview.is_thin(inspection),
        command=exhibit_command(inspection),
        index=index,
        full=full,
        kind=kind_name(inspection),
        own=kind_of(inspection).sections(inspection, full=full),
    )


def render(template: str, **values: Any) -> str:
    """Return a template filled with these values."""
    return _templates().get_template(template).render(values)


def style_sheet(name: str) -> str:
    """Return the text of a style sheet that lies among the templates."""
    return (files("verifier.publish.reports") / f"templates/{name}").read_text(encoding="utf-8")


def policy_for(style: str) -> str:
    """Return the Content-Security-Policy that allows a page this style sheet, and nothing else."""
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"


@cache
def _templates() -> Environment:
    """Return the templates, which escape every value and allow only their own style sheet."""
    templates = Environment(
        loader=PackageLoader("verifier.publish.reports"),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        finalize=_never_unseen,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = style_sheet("style.css")
    templates.globals.update(style=Markup(style), policy=Markup(policy_for(style)), producer=PRODUCER)
    templates.globals.update(counted=counted, access_text=access_text)
    templates.filters.update(said=_said, deed=overview.witness_deed, standing=standing_text)
    return templates


def _said(text: object, most: int = 300) -> Markup:
    """Return a stranger's words as HTML that cannot reorder the words around it."""
    return Markup("<bdi>{}</bdi>").format(marked(clipped(str(text), most)))


def _never_unseen(value: object) -> object:
    """Return a template's value with its invisible characters spelled out."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value
