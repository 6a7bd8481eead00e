"""Check that this machine has what exf needs."""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from exhibit_format.errors import CannotRun
from verifier.ecosystems.registry import all_ecosystems
from verifier.keys.signing import default_key_path, own_public_key
from verifier.sandbox.choose import choose_sandbox, survey_sandboxes
from verifier.sandbox.emulation import PROCESSORS
from verifier.support.cache import Cache
from verifier.support.systems import IS_LINUX, USE_LINUX
from verifier.support.wording import size_text

_MIN_FREE_BYTES = 500 * 10**6


@dataclass(frozen=True)
class Finding:
    """The result of one check. `missing` stops every replay, and `optional` stops only what `detail` names."""

    name: str
    state: Literal["ok", "optional", "missing"]
    detail: str
    remedy: str | None = None


def examine(cache: Cache) -> list[Finding]:
    """Return the result of every check."""
    if not IS_LINUX:  # this machine's toolchains and compiler cannot go into an exhibit
        packing = Finding("packing", "optional", "packing this machine's toolchains needs Linux", USE_LINUX)
        return [*_sandboxes(), _emulation(), _cache(cache), packing, _key()]
    return [*_sandboxes(), _emulation(), _cache(cache), *_toolchains(), _git(), _compiler(), _key()]


def _sandboxes() -> Iterator[Finding]:
    """Yield a finding for each kind of sandbox. One that works is enough."""
    statuses = survey_sandboxes()
    if_unusable: Literal["optional", "missing"] = "optional" if any(each.usable for each in statuses) else "missing"
    for each in statuses:
        yield Finding(each.name, "ok" if each.usable else if_unusable, each.detail, each.remedy)


def _emulation() -> Finding:
    """Return whether bubblewrap can replay the exhibits of other processors. Of Docker, only a replay can tell."""
    try:
        sandbox = choose_sandbox("bwrap")
    except CannotRun:
        return Finding("emulation", "optional", "exhibits of another processor need a Docker engine that emulates it")
    others = sorted(PROCESSORS.keys() - {sandbox.platform})
    try:
        for platform in others:
            sandbox.require_platform(platform)
    except CannotRun as error:
        return Finding("emulation", "optional", error.message, error.hint)
    return Finding("emulation", "ok", f"{' and '.join(others)}, with qemu-user")


def _cache(cache: Cache) -> Finding:
    remedy = "set EXF_HOME to a folder with room that you can write to"
    try:
        cache.save_log("doctor", b"").unlink()
        free = shutil.disk_usage(cache.folder).free
    except OSError as error:
        return Finding("cache", "missing", f"{cache.folder} cannot be written: {error.strerror}", remedy)
    detail = f"{cache.folder}, with {size_text(free)} free"
    if free < _MIN_FREE_BYTES:
        return Finding("cache", "missing", detail, remedy)
    return Finding("cache", "ok", detail)


def _toolchains() -> Iterator[Finding]:
    """Yield, for each ecosystem, which of its toolchains this machine could pack."""
    for ecosystem in all_ecosystems():
        name = ecosystem.toolchain.lower().split()[-1]  # one word, to fit its column
        found = ecosystem.local_toolchains()
        if found:
            yield Finding(name, "ok", ", ".join(found))
        else:
            remedy = "install one to pack fixes in that language; verifying needs none"
            yield Finding(name, "optional", f"there is no {ecosystem.toolchain} to pack", remedy)


def _git() -> Finding:
    if git := shutil.which("git"):
        return Finding("git", "ok", subprocess.run([git, "--version"], capture_output=True, text=True).stdout.strip())
    return Finding("git", "optional", "packing commits and unpacking need git; verifying does not", "install git")


def _compiler() -> Finding:
    if found := shutil.which("cc") or shutil.which("gcc"):
        return Finding("compiler", "ok", found)
    return Finding("compiler", "optional", "building a C extension needs one", "install gcc")


def _key() -> Finding:
    if key := own_public_key():
        return Finding("key", "ok", f"{key.fingerprint}, in {default_key_path()}")
    return Finding(
        "key", "optional", "you have no signing key yet", "`exf keygen` makes one, as does your first `exf pack`"
    )
