"""Have the verifier's own `go` download an exhibit's modules: to compare them, or to supply them."""

import re
from collections.abc import Generator, Iterable
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import CHUNK_BYTES
from verifier.ecosystems.go.guest.packages import listed_packages
from verifier.ecosystems.go.modules import ModuleFile, hash_of, module_files
from verifier.ecosystems.go.toolchains import GoToolchain, find_toolchain
from verifier.ecosystems.interfaces import Download, IndexResult
from verifier.ecosystems.layered.packages import Dependencies, Package
from verifier.support.credentials import redact
from verifier.support.errors import refuse_full_disk
from verifier.support.scratch import scratch_folder

_NOT_LISTED = re.compile(r"\b(404|410)\b|no such file or directory|unknown revision|invalid version|malformed module")


class _Download(msgspec.Struct, rename="pascal"):
    """What `go mod download -json` says about one module."""

    path: str = ""
    version: str = ""
    sum: str = ""
    go_mod_sum: str = ""
    zip: str = ""
    error: str = ""


def compare_with_proxy(dependencies: Dependencies) -> dict[str, IndexResult]:
    """Return how each archive, together with its go.mod, compares. Raise CannotRun if the proxy cannot be asked."""
    files = module_files(dependencies)
    archives = [file for file in files if file.is_archive]
    go_mods = {(file.module, file.version): file for file in files if not file.is_archive}
    if not archives:
        return {}
    toolchain = find_toolchain(None)
    with scratch_folder() as scratch:
        downloads = _download(archives, toolchain, {"GOPROXY": _proxies(toolchain)}, scratch)
    results: dict[str, IndexResult] = {}
    for archive in archives:
        download = downloads.get((archive.module, archive.version))
        if not download or download.error:
            results[archive.path] = "not-listed"
            continue
        go_mod = go_mods.get((archive.module, archive.version))
        is_same_go_mod = not go_mod or hash_of(go_mod, dependencies) == download.go_mod_sum
        is_same = is_same_go_mod and hash_of(archive, dependencies) == download.sum
        results[archive.path] = "matches" if is_same else "differs"
    return results


def downloader() -> Download:
    """Return the `Download` for modules' archives. Go looks in the user's module cache, and then asks their proxies."""
    toolchain = find_toolchain(None)
    usual_downloads = Path(toolchain.setting("GOMODCACHE"), "cache", "download").absolute()
    # The exhibit pins each archive, so the checksum database has nothing to add.
    settings = {"GOPROXY": f"{usual_downloads.as_uri()},{_proxies(toolchain)}", "GOSUMDB": "off"}

    def download(package: Package) -> Generator[Iterable[bytes], None, None]:
        archive = ModuleFile.at(package.path)
        if not archive:
            return
        with scratch_folder() as scratch:
            for each in _download([archive], toolchain, settings, scratch).values():
                if each.zip and not each.error:
                    with open(each.zip, "rb") as file:
                        yield iter(lambda: file.read(CHUNK_BYTES), b"")

    return download


def _proxies(toolchain: GoToolchain) -> str:
    """Return the user's GOPROXY without `direct`. A stranger chose the names, so only GOPRIVATE may skip a proxy."""
    proxies = [each for each in re.split(r"[,|]", toolchain.setting("GOPROXY")) if each not in ("direct", "off", "")]
    if not proxies:
        raise CannotRun("modules-unavailable", "GOPROXY names no proxy to ask for the modules", "set GOPROXY")
    return ",".join(proxies)


def _download(
    archives: list[ModuleFile], toolchain: GoToolchain, settings: dict[str, str], scratch: Path
) -> dict[tuple[str, str], _Download]:
    """Download the modules into an empty module cache in `scratch`. `settings` replace the user's."""
    variables = {"GOMODCACHE": str(scratch / "modules"), "GOFLAGS": "-modcacherw", "GOWORK": "off", **settings}
    (scratch / "go.mod").write_text("module exf.invalid/check\n")
    wanted = [f"{file.module}@{file.version}" for file in archives]
    done = toolchain.run(["mod", "download", "-json", "--", *wanted], scratch, variables)
    downloads = [msgspec.convert(each, _Download) for each in listed_packages(done.stdout)]
    problems = [each.error for each in downloads if each.error and not _NOT_LISTED.search(each.error)]
    if problems or not downloads:
        problem = problems[0] if problems else done.stderr.decode(errors="replace").strip()
        refuse_full_disk("go", problem)
        raise CannotRun("modules-unavailable", f"go could not ask the proxy: {redact(problem)}", "check GOPROXY")
    return {(each.path, each.version): each for each in downloads}
