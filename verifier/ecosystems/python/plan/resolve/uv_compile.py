"""Run uv's resolver once. It builds nothing, and sees no settings but those given here."""

import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

from exhibit_format.errors import CannotRun
from exhibit_format.model.fields import TIMESTAMP_FORMAT
from verifier.ecosystems.python.index.client import IndexFile
from verifier.ecosystems.python.index.settings import IndexSettings, as_url, local_path
from verifier.ecosystems.python.plan.resolve.errors import ResolveError
from verifier.ecosystems.python.plan.resolve.uv_failure import UvFailure
from verifier.ecosystems.python.plan.resolve.wheel_tags import best_wheel, uv_platform
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.support.credentials import redact
from verifier.support.errors import refuse_full_disk

# uv's other variables would change the result without being part of its cache key, or allow builds.
_KEPT_VARIABLES = re.compile(r"UV_(HTTP_\w+|CONCURRENT_DOWNLOADS|NATIVE_TLS|SYSTEM_CERTS|OFFLINE|CACHE_DIR|NO_CACHE)")
_EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
_LATEST = datetime(9999, 1, 1, tzinfo=UTC)
_TRACE_LINE = re.compile(r"^ ?(?:DEBUG|INFO|WARN) .*\n", re.MULTILINE)
_DEPENDENCY_EDGE = re.compile(r"Adding transitive dependency for ([a-z0-9-]+).*?: ([a-z0-9-]+)")
_CONSIDERED_PACKAGE = re.compile(r"Searching for a compatible version of ([a-z0-9-]+)[ \[{]")


@dataclass(frozen=True, kw_only=True)
class UvInput:
    """What one run of uv is asked to resolve."""

    requirements: Sequence[str]
    constraints: Sequence[str]
    leave_out: Sequence[str]
    overrides: Sequence[str]
    date: datetime | None
    dates_by_package: Mapping[str, datetime | None]  # in place of `date`; None lifts it
    wheel_folders: Sequence[Path]  # searched as find-links


@dataclass(frozen=True)
class Pick:
    """A wheel that uv chose."""

    name: str
    version: Version
    file: IndexFile


@dataclass(frozen=True)
class UvOutput:
    """What one successful run of uv chose, and what its trace shows."""

    picks: list[Pick]
    abandoned: list[str]  # packages that uv looked at and then avoided, by going back on another choice
    edges: set[tuple[str, str]]  # a package, and one that it needs

    def with_dependants(self, name: str) -> list[str]:
        """Return the name, followed by all packages that need it directly or indirectly."""
        names = [name]
        for known in names:  # the list grows during the loop
            names += sorted({parent for parent, child in self.edges if child == known} - set(names))
        return names


def uv_identity() -> tuple[int, int]:
    """Return a value that changes when the uv program does."""
    facts = os.stat(_binary())
    return facts.st_size, facts.st_mtime_ns


def compile_wheels(
    uv_input: UvInput, target: TargetPython, settings: IndexSettings, scratch: Path, uv_cache: Path
) -> UvOutput:
    """Run uv once, and return the wheels that it picked. Raises UvFailure if it finds none."""
    argv = _command(uv_input, target, settings)
    lists = {"constraints": uv_input.constraints, "excludes": uv_input.leave_out, "overrides": uv_input.overrides}
    for option, lines in lists.items():
        if lines:
            (scratch / f"{option}.txt").write_text("\n".join(lines), encoding="utf-8")
            argv.append(f"--{option}={option}.txt")
    process = subprocess.run(
        argv,
        input="\n".join(uv_input.requirements).encode(),
        capture_output=True,
        cwd=scratch,
        env=_environment(settings, uv_input.wheel_folders, uv_cache),
    )
    log = process.stderr.decode(errors="replace")
    if process.returncode:
        complaint = redact(_TRACE_LINE.sub("", log))
        refuse_full_disk("uv", complaint)
        raise UvFailure(complaint)
    lock = tomllib.loads(process.stdout.decode())
    picks = [_pick(package, target, scratch) for package in lock.get("packages", [])]
    abandoned = set(_CONSIDERED_PACKAGE.findall(log)) - {pick.name for pick in picks}
    return UvOutput(picks, sorted(abandoned), set(_DEPENDENCY_EDGE.findall(log)))


def _command(uv_input: UvInput, target: TargetPython, settings: IndexSettings) -> list[str]:
    """Return the argv for uv, which reads the requirements from its standard input."""
    argv = [_binary(), "pip", "compile", "-", "--format=pylock.toml", "--no-build", "--no-config", "--no-sources"]
    argv += ["--no-header", "--no-progress", "--color=never", "--no-python-downloads", f"--python={sys.executable}"]
    argv += [f"--python-version={target.release}", f"--python-platform={uv_platform(target)}"]
    argv.append(f"--index-strategy={settings.strategy}")
    if settings.no_index:
        argv.append("--no-index")
    if uv_input.date:
        argv.append(f"--exclude-newer={_timestamp(uv_input.date)}")
    for name, date in uv_input.dates_by_package.items():
        limit = _timestamp(date) if date else "false"
        argv.append(f"--exclude-newer-package={name}={limit}")
    return argv


def _binary() -> str:
    try:
        return find_uv_bin()
    except FileNotFoundError:
        raise CannotRun("no-uv", "the uv program that comes with exf is missing", "install exf again") from None


def _timestamp(date: datetime) -> str:
    """Return the date as uv reads it. One outside its range is moved inside, which selects the same files."""
    within_range = min(max(date, _EARLIEST), _LATEST)
    return within_range.astimezone(UTC).strftime(TIMESTAMP_FORMAT)


def _environment(settings: IndexSettings, folders: Sequence[Path], uv_cache: Path) -> dict[str, str]:
    """Return the environment variables for uv.

    Addresses go here and not in the argv, which other users of the machine can read.
    """
    links = [*(folder.as_uri() for folder in folders), *filter(_is_searchable, settings.find_links)]
    certificates = os.path.abspath(settings.certificates) if settings.certificates else ""
    certificates_variable = "SSL_CERT_DIR" if os.path.isdir(certificates) else "SSL_CERT_FILE"
    chosen = {
        "UV_DEFAULT_INDEX": settings.index,
        "UV_INDEX": " ".join(settings.extra_indexes),
        "UV_FIND_LINKS": ",".join(link.replace(",", "%2C") for link in links),
        "UV_INSECURE_HOST": " ".join(settings.insecure_hosts),
        certificates_variable: certificates,
        "SSL_CLIENT_CERT": settings.client_certificate and os.path.abspath(settings.client_certificate),
    }
    if settings.proxy:
        chosen |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), settings.proxy)
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("UV_", "RUST_LOG")) or _KEPT_VARIABLES.fullmatch(name)
    }
    if settings.proxy:  # pip uses the proxy of its own settings for every host
        kept = {name: value for name, value in kept.items() if name.lower() != "no_proxy"}
    fixed = {
        "RUST_LOG": "uv_resolver=debug",  # the trace shows what uv considered, and what needs what
        "UV_NO_WRAP": "1",
        "UV_CACHE_DIR": os.path.abspath(kept.get("UV_CACHE_DIR") or uv_cache),
    }
    return kept | fixed | {name: value for name, value in chosen.items() if value}


def _is_searchable(place: str) -> bool:
    """Return whether a find-links place is remote or readable. pip skips a missing folder, where uv would stop."""
    path = local_path(place)
    return path is None or os.access(path, os.R_OK)


def _pick(package: dict[str, Any], target: TargetPython, scratch: Path) -> Pick:
    """Return the best wheel among those that uv's lock lists for a package."""
    name = canonicalize_name(package["name"])
    entries = [package["archive"]] if "archive" in package else package.get("wheels", [])
    files = []
    for entry in entries:
        url = entry.get("url") or as_url(entry["path"], scratch)
        files.append(IndexFile(url, entry.get("hashes", {}).get("sha256"), entry.get("upload-time")))
    wheel = best_wheel(target, files)
    if wheel is None or wheel.release is None:
        message = f"{name} has no wheel for Python {target.release} on {target.platform} with {target.libc}"
        raise ResolveError("unresolvable", message, "give a wheel of it with --with PATH", {"packages": [name]})
    _, version = wheel.release
    return Pick(name, version, wheel)
