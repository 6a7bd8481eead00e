"""A bag's description for catalogues: DataCite 4.5, RO-Crate 1.2 and CITATION.cff 1.2."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from verifier.publish.export.citation import Citation, Creator

_CRATE = "https://w3id.org/ro/crate/1.2"
_UNAVAILABLE = "(:unav)"  # DataCite's code for a required value that is not known
_MEDIA_TYPES = {"exf": "application/zip", "json": "application/json", "html": "text/html", "cff": "application/yaml"}
_NO_LICENSE = "No licence is stated for the collection. The code in each exhibit keeps its own."
# CFF 1.2 admits as `license` only the SPDX ids of May 2021. These widely used families are among them, and any
# other id is written as `license-url`, which is valid for all.
_CFF_LICENSE = re.compile(
    r"CC0-1\.0|CC-BY(-NC)?(-SA|-ND)?-[1-4]\.[05]|ODbL-1\.0|ODC-By-1\.0|PDDL-1\.0|CDLA-(Permissive|Sharing)-1\.0"
    r"|MIT(-0)?|ISC|0BSD|BSD-[1-4]-Clause|Zlib|Unlicense|BSL-1\.0|Artistic-[12]\.0|PSF-2\.0|Python-2\.0"
    r"|(Apache|MPL|EPL|EUPL|CDDL|CECILL)-[12]\.[0-2]|([AL]?GPL|GFDL)-[1-3]\.[0-3](-only|-or-later)?"
)


@dataclass(frozen=True)
class Facts:
    """What all three descriptions are made from."""

    citation: Citation
    title: str
    description: str
    index_id: str
    day: date
    swhids: list[str]


def datacite(facts: Facts) -> dict[str, Any]:
    """Return the content of datacite.json."""
    citation = facts.citation
    rights = {"rights": citation.license}
    if citation.license_is_one_id:
        rights |= {"rightsIdentifier": citation.license, "rightsIdentifierScheme": "SPDX"}
    related = {"relatedIdentifierType": "URL", "relationType": "IsDerivedFrom"}
    return _present(
        schemaVersion="http://datacite.org/schema/kernel-4",
        doi=citation.doi,
        types={"resourceTypeGeneral": "Dataset", "resourceType": "Collection of exhibits"},
        titles=[{"title": facts.title}],
        creators=list(map(_datacite_creator, citation.creators)) or [{"name": _UNAVAILABLE}],
        publisher={"name": citation.publisher or _UNAVAILABLE},
        publicationYear=str(facts.day.year),
        descriptions=[{"description": facts.description, "descriptionType": "Abstract"}],
        rightsList=citation.license and [rights],
        alternateIdentifiers=[
            {"alternateIdentifier": f"sha256:{facts.index_id}", "alternateIdentifierType": "exf index"}
        ],
        relatedIdentifiers=[{"relatedIdentifier": _archive_url(each), **related} for each in facts.swhids],
    )


def citation_file(facts: Facts) -> dict[str, Any]:
    """Return the content of CITATION.cff."""
    citation = facts.citation
    return _present(
        **{"cff-version": "1.2.0", "date-released": facts.day.isoformat()},
        message="If you use this collection, please cite it with the id of its index.",
        type="dataset",
        title=facts.title,
        abstract=facts.description,
        authors=list(map(_cff_author, citation.creators)) or [{"name": "anonymous"}],
        doi=citation.doi,
        **_cff_license(citation),
        identifiers=[{"type": "other", "value": f"sha256:{facts.index_id}", "description": "The signed index"}],
    )


def ro_crate(facts: Facts, sizes: Mapping[str, int], descriptions: Mapping[str, str]) -> dict[str, Any]:
    """Return the content of ro-crate-metadata.json. Both mappings are by path below the crate's root."""
    citation = facts.citation
    people = [_crate_creator(each, number) for number, each in enumerate(citation.creators, 1)]
    publisher = []
    if citation.publisher:
        publisher.append({"@id": "#publisher", "@type": "Organization", "name": citation.publisher})
    terms = {
        "@id": f"https://spdx.org/licenses/{citation.license}" if citation.license_is_one_id else "#license",
        "@type": "CreativeWork",
        "name": citation.license or "None stated",
        "description": f"The SPDX expression {citation.license}" if citation.license else _NO_LICENSE,
    }
    files = [_crate_file(path, size, descriptions.get(path)) for path, size in sizes.items()]
    # Not SoftwareSourceCode, which RO-Crate reads as a script that has to be a file of the crate.
    sources = [{"@id": each, "@type": "CreativeWork", "name": each} for each in facts.swhids]
    root = _present(
        name=facts.title,
        description=facts.description,
        datePublished=facts.day.isoformat(),
        identifier=f"https://doi.org/{citation.doi}" if citation.doi else f"sha256:{facts.index_id}",
        license={"@id": terms["@id"]},
        author=_references(people),
        publisher=publisher and {"@id": "#publisher"},
        hasPart=_references(files),
        isBasedOn=_references(sources),
    )
    about = {"about": {"@id": "./"}, "conformsTo": {"@id": _CRATE}}
    graph = [
        {"@id": "ro-crate-metadata.json", "@type": "CreativeWork", **about},
        {"@id": "./", "@type": "Dataset", **root},
    ]
    return {"@context": f"{_CRATE}/context", "@graph": [*graph, terms, *people, *publisher, *files, *sources]}


def _archive_url(swhid: str) -> str:
    return f"https://archive.softwareheritage.org/{swhid}"


def _datacite_creator(creator: Creator) -> dict[str, Any]:
    return _present(
        name=creator.name,
        nameType="Personal" if creator.family else "Organizational",
        familyName=creator.family,
        givenName=creator.given,
        nameIdentifiers=creator.orcid and [{"nameIdentifier": creator.orcid_url, "nameIdentifierScheme": "ORCID"}],
    )


def _cff_license(citation: Citation) -> dict[str, str]:
    """Return the field of CITATION.cff that can hold the licence. None can hold an expression."""
    if not citation.license or not citation.license_is_one_id:
        return {}
    if _CFF_LICENSE.fullmatch(citation.license):
        return {"license": citation.license}
    return {"license-url": f"https://spdx.org/licenses/{citation.license}"}


def _cff_author(creator: Creator) -> dict[str, Any]:
    if not creator.family:
        return {"name": creator.name}
    return _present(**{"family-names": creator.family, "given-names": creator.given}, orcid=creator.orcid_url)


def _crate_creator(creator: Creator, number: int) -> dict[str, Any]:
    head = {"@id": creator.orcid_url or f"#creator-{number}", "@type": "Person" if creator.family else "Organization"}
    return _present(**head, name=creator.name, familyName=creator.family, givenName=creator.given)


def _crate_file(path: str, size: int, description: str | None) -> dict[str, Any]:
    media_type = _MEDIA_TYPES.get(path.rpartition(".")[2], "application/octet-stream")
    facts = {"name": path.rpartition("/")[2], "contentSize": str(size), "encodingFormat": media_type}
    return {"@id": path, "@type": "File", **_present(**facts, description=description)}


def _references(entities: Iterable[Mapping[str, Any]]) -> list[dict[str, str]]:
    return [{"@id": entity["@id"]} for entity in entities]


def _present(**fields: Any) -> dict[str, Any]:
    """Return those of the fields that have a value."""
    return {name: value for name, value in fields.items() if value}
