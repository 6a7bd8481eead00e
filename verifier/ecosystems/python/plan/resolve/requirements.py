"""Requirements, parsed before uv sees them, so that none can carry an option or name code to run."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from exhibit_format.errors import UsageError
from verifier.ecosystems.python.index.client import IndexFile
from verifier.ecosystems.python.index.settings import as_url, local_path
from verifier.ecosystems.python.markers import marker_environment
from verifier.ecosystems.python.plan.declared.model import name_of
from verifier.ecosystems.python.plan.resolve.errors import ResolveError
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.support.credentials import redact

_ARCHIVES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip")


@dataclass(frozen=True)
class Request:
    requirements: list[Requirement]
    constraints: list[str]
    leave_out: list[str]
    warnings: list[str]
    overrides: list[str]


def read_request(
    requirements: Iterable[str],
    constraints: Iterable[str],
    leave_out: Iterable[str],
    target: TargetPython,
    overrides: Iterable[str] = (),
) -> Request:
    absent = sorted({str(canonicalize_name(name)) for name in leave_out})
    wanted = [item for item in _applying(requirements, target) if name_of(item) not in absent]
    replaced = [item for number, item in enumerate(wanted) if _is_replaced(item, wanted[:number], wanted[number + 1 :])]
    kept = [item for item in wanted if item not in replaced]
    # A release that is named by its address is meant, whatever a lock says.
    unconstrained = {*absent, *(name_of(item) for item in kept if item.url)}
    limits = {
        f"{name_of(item)}{item.specifier}"
        for item in _applying(constraints, target)
        if item.specifier and name_of(item) not in unconstrained
    }
    warnings = [
        f"{item.name} is not taken from {redact(item.url or '')}, as it is also required otherwise" for item in replaced
    ]
    overriding = {str(item) for item in _applying(overrides, target) if name_of(item) not in unconstrained}
    return Request(kept, sorted(limits), absent, warnings, sorted(overriding))


def last_wins(wishes: Iterable[Sequence[str]], target: TargetPython) -> list[str]:
    """For each package, what the last list that names it asks for."""
    by_name: dict[str, list[str]] = {}
    for wish in wishes:
        parsed = _applying(wish, target)
        by_name |= {name: [str(item) for item in parsed if name_of(item) == name] for name in map(name_of, parsed)}
    return [text for texts in by_name.values() for text in texts]


def _is_replaced(requirement: Requirement, earlier: Sequence[Requirement], later: Sequence[Requirement]) -> bool:
    """An address gives way to a later one. One that cannot be fetched also gives way to any version specifier."""
    if not requirement.url:
        return False
    name = name_of(requirement)
    if any(name_of(other) == name and other.url not in (None, requirement.url) for other in later):
        return True
    others = [other for other in (*earlier, *later) if name_of(other) == name]
    return not _is_archive(requirement.url) and any(x.specifier or (x.url and _is_archive(x.url)) for x in others)


def _is_archive(place: str) -> bool:
    url = as_url(place)
    return urlsplit(url).scheme in ("https", "http", "file") and IndexFile(url).filename.endswith(_ARCHIVES)


def _applying(texts: Iterable[str], target: TargetPython) -> list[Requirement]:
    """Those that apply to the target, without their markers."""
    needed = []
    for text in texts:
        requirement = _parse(text.strip())
        try:
            applies = requirement.marker is None or requirement.marker.evaluate(
                marker_environment(target.release, target.machine)
            )
        except (ValueError, KeyError):
            raise _invalid(text) from None
        if applies:
            requirement.marker = None
            needed.append(requirement)
    return needed


def direct_file(requirement: Requirement) -> tuple[IndexFile, str]:
    """The archive that a requirement names by address, and the project's folder in it."""
    parts = urlsplit(as_url(requirement.url or ""))
    fragment = {key: values[0] for key, values in parse_qs(parts.fragment).items()}
    file = IndexFile(parts._replace(fragment="").geturl(), fragment.get("sha256", "").lower() or None)
    if not _is_archive(file.url):
        raise ResolveError(
            "unsupported-requirement",
            f"{requirement.name} is required from {redact(file.url)}, which is neither a wheel nor a source archive",
            f"add --with {requirement.name}==VERSION, or an archive of that source: --with '{requirement.name} @ URL'",
            {"packages": [name_of(requirement)]},
        )
    if (path := local_path(file.url)) and not os.path.isfile(path):
        details = {"packages": [name_of(requirement)]}
        raise UsageError("bad-requirement", f"there is no file {path}", "check the path", details)
    return file, fragment.get("subdirectory", "").strip("/")


def _parse(text: str) -> Requirement:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    # A bare file name is a valid project name too.
    if requirement and not requirement.name.endswith(_ARCHIVES):
        return requirement
    url = as_url(text)
    release = IndexFile(url).release
    if release is None:
        raise _invalid(text)
    requirement = Requirement(release[0])
    requirement.url = url
    return requirement


def _invalid(text: str) -> UsageError:
    hint = "write it as NAME, NAME==VERSION, 'NAME @ URL' or the path of a wheel"
    return UsageError("bad-requirement", f"{redact(text)!r} is not a requirement", hint)
