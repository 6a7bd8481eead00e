"""Who publishes a collection, and under what name. All of it is the user's word: nothing is guessed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.errors import UsageError
from verifier.publish.export.licenses import spdx_expression

_CREATOR = re.compile(r"([^<>]+?)\s*(?:<([^<>]*)>)?")
_ORCID = re.compile(r"(?:https?://orcid\.org/)?((?:[0-9]{4}-){3}[0-9]{3}[0-9X])")
_DOI = re.compile(r"(?:https?://(?:dx\.)?doi\.org/|doi:)?(10\.[0-9]{4,9}/[A-Za-z0-9:/_;.()\[\]-]+)", re.IGNORECASE)
_CREATOR_FORM = 'write "Family, Given", "Family, Given <0000-0002-1825-0097>", or an organisation\'s name'


@dataclass(frozen=True)
class Creator:
    """A person, or an organisation, which has no `family` name."""

    name: str
    family: str | None = None
    given: str | None = None
    orcid: str | None = None

    @property
    def orcid_url(self) -> str | None:
        return self.orcid and f"https://orcid.org/{self.orcid}"


@dataclass(frozen=True)
class Citation:
    """What the user says about a collection for its catalogue entry."""

    title: str | None = None
    creators: tuple[Creator, ...] = ()
    license: str | None = None
    publisher: str | None = None
    doi: str | None = None

    @property
    def license_is_one_id(self) -> bool:
        """Whether the licence is a single listed SPDX id, and no expression."""
        return bool(self.license) and not re.search(r"[ +()]|^LicenseRef", self.license or "")

    def warnings(self) -> list[str]:
        """Return a warning for each creator who may be a person, but is listed as an organisation."""
        names = [each.name for each in self.creators if not each.family]
        return [f'{name} is listed as an organisation; a person is written "Family, Given"' for name in names]


def read_citation(
    title: str | None, creators: Sequence[str], license: str | None, publisher: str | None, doi: str | None = None
) -> Citation:
    """Check the values of the citation options, and return them in their plain forms."""
    expression = None if license is None else spdx_expression(license)
    if license is not None and not expression:
        raise UsageError("bad-option", f"--license takes an SPDX expression such as CC-BY-4.0, not {license!r}")
    if doi is not None and not plain_doi(doi):
        raise UsageError("bad-option", f"--doi takes a DOI such as 10.5281/zenodo.1234, not {doi!r}")
    return Citation(
        None if title is None else _line(title, "--title"),
        tuple(dict.fromkeys(_creator(_line(each, "--creator")) for each in creators)),
        expression,
        None if publisher is None else _line(publisher, "--publisher"),
        doi and plain_doi(doi),
    )


def plain_doi(text: str) -> str | None:
    """Return a DOI without its prefix or address, or None if the text is not one."""
    found = _DOI.fullmatch(text.strip())
    return found[1] if found else None


def default_title(title: str | None, index_id: str) -> str:
    """Return the collection's title on one line, or one that is made from its index's id."""
    return " ".join((title or "").split()) or f"Collection of exhibits {index_id[:12]}"


def _line(text: str, option: str) -> str:
    """Return an option's value as one printable line."""
    line = " ".join(text.split())
    if not line or not line.isprintable():
        raise UsageError("bad-option", f"{option} takes a line of text, not {text!r}")
    return line


def _creator(text: str) -> Creator:
    """Parse the value of `--creator`."""
    found = _CREATOR.fullmatch(text)
    if not found or found[1].startswith(","):
        raise UsageError("bad-option", f"--creator cannot be {text!r}", _CREATOR_FORM)
    orcid = None if found[2] is None else _orcid(found[2].strip())
    family, comma, given = (part.strip() for part in found[1].partition(","))
    if not comma and not orcid:
        return Creator(found[1])
    return Creator(f"{family}, {given}" if given else family, family, given or None, orcid)


def _orcid(text: str) -> str:
    """Return an ORCID without its address, if its check digit is right."""
    found = _ORCID.fullmatch(text)
    if found:
        total = 0
        for digit in found[1].replace("-", "")[:-1]:  # ISO 7064 MOD 11-2
            total = (total + int(digit)) * 2
        if "0123456789X"[(12 - total % 11) % 11] == found[1][-1]:
            return found[1]
    raise UsageError("bad-option", f"{text!r} is not an ORCID, or has a mistyped digit", _CREATOR_FORM)
