"""One run of uv's resolver. It builds nothing, and sees no settings but those given here."""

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
from verifier.ecosystems.python.plan.resolve.wheel_tags import best_wheel, uv_platform
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.support.credentials import redact

# uv's other variables would change the result without being part of its cache key, or allow builds.
_KEPT_VARIABLES = re.compile(r"UV_(HTTP_\w+|CONCURRENT_DOWNLOADS|NATIVE_TLS|SYSTEM_CERTS|OFFLINE|CACHE_DIR|NO_CACHE)")
_EARLIEST, _LATEST = datetime(1970, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_TRACE_LINE = re.compile(r"^ ?(?:DEBUG|INFO|WARN) .*\n", re.MULTILINE)
_EDGE = re.compile(r"Adding transitive dependency for ([a-z0-9-]+).*?: ([a-z0-9-]+)")
_CONSIDERED = re.compile(r"Searching for a compatible version of ([a-z0-9-]+)[ \[{]")


@dataclass(frozen=True)
class Question:
    """`dates` overrides `date` for some packages, and None lifts it. `folders` are searched as find-links."""

    requirements: Sequence[str]
    constraints: Sequence[str]
    leave_out: Sequence[str]
    overrides: Sequence[str]
    date: datetime | None
    dates: Mapping[str, datetime | None]
    folders: Sequence[Path]


@dataclass(frozen=True)
class Pick:
    name: str
    version: Version
    file: IndexFile


@dataclass(frozen=True)
class Answer:
    """`abandoned` names the packages that uv looked at and then did without, by going back on another choice."""

    picks: list[Pick]
    abandoned: list[str]
    edges: set[tuple[str, str]]  # a package, and one that it needs

    def with_dependants(self, name: str) -> list[str]:
        names = [name]
        for known in names:
            names += sorted({parent for parent, child in self.edges if child == known} - set(names))
        return names


class UvFailed(Exception):
    def __init__(self, log: str) -> None:
        super().__init__(log)
        self.log = log


def uv_identity() -> tuple[int, int]:
    facts = os.stat(_binary())
    return facts.st_size, facts.st_mtime_ns


def compile_wheels(
    question: Question, target: TargetPython, settings: IndexSettings, scratch: Path, uv_cache: Path
) -> Answer:
    argv = [_binary(), "pip", "compile", "-", "--format=pylock.toml", "--no-build", "--no-config", "--no-sources"]
    argv += ["--no-header", "--no-progress", "--color=never", "--no-python-downloads", f"--python={sys.executable}"]
    argv += [f"--python-version={target.release}", f"--python-platform={uv_platform(target)}"]
    argv += [f"--index-strategy={settings.strategy}", *(["--no-index"] if settings.no_index else [])]
    argv += [f"--exclude-newer={_timestamp(question.date)}"] if question.date else []
    for name, date in question.dates.items():
        argv.append(f"--exclude-newer-package={name}={_timestamp(date) if date else 'false'}")
    lists = {"constraints": question.constraints, "excludes": question.leave_out, "overrides": question.overrides}
    for option, lines in lists.items():
        if lines:
            (scratch / f"{option}.txt").write_text("\n".join(lines), encoding="utf-8")
            argv.append(f"--{option}={option}.txt")
    done = subprocess.run(
        argv,
        input="\n".join(question.requirements).encode(),
        capture_output=True,
        cwd=scratch,
        env=_environment(settings, question.folders, uv_cache),
    )
    log = done.stderr.decode(errors="replace")
    if done.returncode:
        raise UvFailed(redact(_TRACE_LINE.sub("", log)))
    picks = [_pick(package, target, scratch) for package in tomllib.loads(done.stdout.decode()).get("packages", [])]
    abandoned = set(_CONSIDERED.findall(log)) - {pick.name for pick in picks}
    return Answer(picks, sorted(abandoned), set(_EDGE.findall(log)))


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
    """Addresses go here and not in the argv, which other users of the machine can read."""
    links = [*(folder.as_uri() for folder in folders), *filter(_is_searchable, settings.find_links)]
    certificates = os.path.abspath(settings.certificates) if settings.certificates else ""
    chosen = {
        "UV_DEFAULT_INDEX": settings.index,
        "UV_INDEX": " ".join(settings.extra_indexes),
        "UV_FIND_LINKS": ",".join(link.replace(",", "%2C") for link in links),
        "UV_INSECURE_HOST": " ".join(settings.insecure_hosts),
        "SSL_CERT_DIR" if os.path.isdir(certificates) else "SSL_CERT_FILE": certificates,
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
        "RUST_LOG": "uv_resolver=debug",
        "UV_NO_WRAP": "1",
        "UV_CACHE_DIR": os.path.abspath(kept.get("UV_CACHE_DIR") or uv_cache),
    }
    return kept | fixed | {name: value for name, value in chosen.items() if value}


def _is_searchable(place: str) -> bool:
    """pip passes over a missing folder, where uv would stop."""
    path = local_path(place)
    return path is None or os.access(path, os.R_OK)


def _pick(package: dict[str, Any], target: TargetPython, scratch: Path) -> Pick:
    name = canonicalize_name(package["name"])
    listed = [package["archive"]] if "archive" in package else package.get("wheels", [])
    best = best_wheel(
        target,
        (
            IndexFile(
                item.get("url") or as_url(item["path"], scratch),
                item.get("hashes", {}).get("sha256"),
                item.get("upload-time"),
            )
            for item in listed
        ),
    )
    if best is None or best.release is None:
        message = f"{name} has no wheel for Python {target.release} on {target.platform} with {target.libc}"
        raise ResolveError("unresolvable", message, "give a wheel of it with --with PATH", {"packages": [name]})
    return Pick(name, best.release[1], best)
