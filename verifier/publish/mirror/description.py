"""A record's metadata, in InvenioRDM's form. What was set before, or on the server's pages, is kept."""

import html
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from verifier.publish.export.citation import Citation, Creator

_OWN_PARAGRAPH = re.compile(r"<p>Signed exhibits, each with .*?</p>", re.DOTALL)


def record_metadata(
    earlier: Mapping[str, Any], citation: Citation, *, title: str, about: str, server: str, license_id: str | None
) -> dict[str, Any]:
    """Return the metadata to send. `license_id` is the server's id for the citation's licence, if it has one."""
    defaults = {
        "resource_type": {"id": "dataset"},
        "title": title,
        "publication_date": datetime.now(UTC).date().isoformat(),
        "publisher": urlsplit(server).hostname,
    }
    given = {
        "title": citation.title,
        "creators": list(map(_creator, citation.creators)),
        "publisher": citation.publisher,
        "rights": _rights(citation, license_id, earlier.get("rights")),
        "description": _OWN_PARAGRAPH.sub("", str(earlier.get("description") or "")) + f"<p>{html.escape(about)}</p>",
    }
    return defaults | dict(earlier) | {name: value for name, value in given.items() if value}


def _creator(creator: Creator) -> dict[str, Any]:
    if not creator.family:
        return {"person_or_org": {"type": "organizational", "name": creator.name}}
    person = {
        "type": "personal",
        "family_name": creator.family,
        "given_name": creator.given,
        "identifiers": creator.orcid and [{"scheme": "orcid", "identifier": creator.orcid}],
    }
    return {"person_or_org": {name: value for name, value in person.items() if value}}


def _rights(citation: Citation, license_id: str | None, earlier: object) -> list[Any]:
    """Return the record's licences: the one that was given, or else those that it had."""
    if license_id:
        return [{"id": license_id}]
    if citation.license:
        return [{"title": {"en": citation.license}}]
    # The server adds a title to each id that it shows, and takes only one or the other.
    listed = earlier if isinstance(earlier, list) else []
    return [{"id": each["id"]} if isinstance(each, dict) and "id" in each else each for each in listed]
