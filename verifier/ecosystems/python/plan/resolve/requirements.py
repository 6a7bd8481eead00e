"""Parse requirements before uv sees them, so that none can carry an option or name code to run."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from packaging.requirements import Requirement

from exhibit_format.errors import UsageError
from verifier.ecosystems.python.index.client import IndexFile
from verifier.ecosystems.python.index.settings import as_url, local_path
from verifier.ecosystems.python.markers import marker_environment
from verifier.ecosystems.python.plan.declared.model import name_of, normal, parse, with_marker
from verifier.ecosystems.python.plan.resolve.errors import ResolveError
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.support.credentials import redact

_ARCHIVE_SUFFIXES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip")


@dataclass(frozen=True, kw_only=True)
class ResolveRequest:
    """What to resolve: only the entries that apply to the target, checked and without their markers."""

    requirements: list[Requirement]
    constraints: list[str]
    leave_out: list[str]
    overrides: list[str]
    warnings: list[str]


class DirectArchive(NamedTuple):
    """A wheel or a source archive that a requirement names by its address."""

    file: IndexFile
    project_folder: str  # within a source archive


def read_request(
    requirements: Iterable[str],
    constraints: Iterable[str],
    leave_out: Iterable[str],
    target: TargetPython,
    overrides: Iterable[str] = (),
) -> ResolveRequest:
    """Return the request that these texts make. Raises UsageError for a text that is not a requirement."""
    left_out = sorted({normal(name) for name in leave_out})
    wanted = [each for each in _parse_applying(requirements, target) if name_of(each) not in left_out]
    superseded = [each for position, each in enumerate(wanted) if _is_superseded(wanted, position)]
    kept = [each for each in wanted if each not in superseded]
    warnings = [
        f"{each.name} is not taken from {redact(each.url or '')}, as it is also required otherwise"
        for each in superseded
    ]

    # A release that is named by its address is meant, whatever a lock says.
    unconstrained = set(left_out) | {name_of(each) for each in kept if each.url}
    constraint_lines = set()
    for constraint in _parse_applying(constraints, target):
        if constraint.specifier and name_of(constraint) not in unconstrained:
            constraint_lines.add(f"{name_of(constraint)}{constraint.specifier}")
    override_lines = {str(each) for each in _parse_applying(overrides, target) if name_of(each) not in unconstrained}
    return ResolveRequest(
        requirements=kept,
        constraints=sorted(constraint_lines),
        leave_out=left_out,
        overrides=sorted(override_lines),
        warnings=warnings,
    )


def merge_preferring_last(lists: Iterable[Sequence[str]], target: TargetPython) -> list[str]:
    """Return, for each package, the requirements of the last list that names it."""
    by_name: dict[str, list[str]] = {}
    for texts in lists:
        in_this_list: dict[str, list[str]] = {}
        for requirement in _parse_applying(texts, target):
            in_this_list.setdefault(name_of(requirement), []).append(str(requirement))
        by_name |= in_this_list
    merged = []
    for texts in by_name.values():
        merged += texts
    return merged


def direct_archive(requirement: Requirement) -> DirectArchive:
    """Return the archive at a requirement's address. Raises ResolveError if it is no archive, such as a git URL."""
    parts = urlsplit(as_url(requirement.url or ""))
    fragment = {key: values[0] for key, values in parse_qs(parts.fragment).items()}
    sha256 = fragment.get("sha256", "").lower() or None
    file = IndexFile(parts._replace(fragment="").geturl(), sha256)
    details = {"packages": [name_of(requirement)]}
    if not _is_archive(file.url):
        raise ResolveError(
            "unsupported-requirement",
            f"{requirement.name} is required from {redact(file.url)}, which is neither a wheel nor a source archive",
            f"add --with {requirement.name}==VERSION, or an archive of that source: --with '{requirement.name} @ URL'",
            details,
        )
    path = local_path(file.url)
    if path and not os.path.isfile(path):
        raise UsageError("bad-requirement", f"there is no file {path}", "check the path", details)
    return DirectArchive(file, fragment.get("subdirectory", "").strip("/"))


def _is_superseded(requirements: Sequence[Requirement], position: int) -> bool:
    """Return whether the requirement at a position has an address that another entry for its package replaces.

    A later address replaces any address. One that cannot be fetched is also replaced by a version or an archive.
    """
    requirement = requirements[position]
    if not requirement.url:
        return False
    name = name_of(requirement)
    earlier = [other for other in requirements[:position] if name_of(other) == name]
    later = [other for other in requirements[position + 1 :] if name_of(other) == name]
    if any(other.url not in (None, requirement.url) for other in later):
        return True
    if _is_archive(requirement.url):
        return False
    return any(other.specifier or (other.url and _is_archive(other.url)) for other in earlier + later)


def _is_archive(place: str) -> bool:
    url = as_url(place)
    return urlsplit(url).scheme in ("https", "http", "file") and IndexFile(url).filename.endswith(_ARCHIVE_SUFFIXES)


def _parse_applying(texts: Iterable[str], target: TargetPython) -> list[Requirement]:
    """Return the requirements that apply to the target, without their markers. A faulty marker is an error here."""
    environment = marker_environment(target.release, target.machine)
    applying = []
    for text in texts:
        requirement = _parse(text.strip())
        try:
            applies = requirement.marker is None or requirement.marker.evaluate(environment)
        except (ValueError, KeyError):
            raise _not_a_requirement(text) from None
        if applies:
            applying.append(with_marker(requirement, None))
    return applying


def _parse(text: str) -> Requirement:
    """Return the requirement for a text, which may also be the bare path or URL of an archive."""
    requirement = parse(text)
    # A bare file name is a valid project name too.
    if requirement and not requirement.name.endswith(_ARCHIVE_SUFFIXES):
        return requirement
    url = as_url(text)
    release = IndexFile(url).release
    if release is None:
        raise _not_a_requirement(text)
    name, _ = release
    requirement = Requirement(name)
    requirement.url = url
    return requirement


def _not_a_requirement(text: str) -> UsageError:
    hint = "write it as NAME, NAME==VERSION, 'NAME @ URL' or the path of a wheel"
    return UsageError("bad-requirement", f"{redact(text)!r} is not a requirement", hint)
