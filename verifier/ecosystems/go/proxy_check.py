"""Compare an exhibit's modules with those that the verifier's own `go` downloads, for `--check-index`."""

import re

import msgspec

from exhibit_format.errors import CannotRun
from verifier.ecosystems.go.guest.packages import listed_packages
from verifier.ecosystems.go.modules import ModuleFile, hash_of, module_files
from verifier.ecosystems.go.toolchains import find_toolchain
from verifier.ecosystems.interfaces import IndexResult
from verifier.ecosystems.layered.packages import Dependencies
from verifier.support.credentials import redact
from verifier.support.scratch import scratch_folder

_NOT_LISTED = re.compile(r"\b(404|410)\b|no such file or directory|unknown revision|invalid version|malformed module")


class _Download(msgspec.Struct, rename="pascal"):
    """What `go mod download -json` says about one module."""

    path: str = ""
    version: str = ""
    sum: str = ""
    go_mod_sum: str = ""
    error: str = ""


def compare_with_proxy(dependencies: Dependencies) -> dict[str, IndexResult]:
    """Return how each archive, together with its go.mod, compares. Raise CannotRun if the proxy cannot be asked."""
    files = module_files(dependencies)
    archives = [file for file in files if file.is_archive]
    go_mods = {(file.module, file.version): file for file in files if not file.is_archive}
    downloads = _download(archives) if archives else {}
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


def _download(archives: list[ModuleFile]) -> dict[tuple[str, str], _Download]:
    """Download the modules afresh. A stranger chose their names, so only the user's GOPRIVATE lets Go skip a proxy."""
    toolchain = find_toolchain(None)
    proxies = [each for each in re.split(r"[,|]", toolchain.setting("GOPROXY")) if each not in ("direct", "off", "")]
    if not proxies:
        raise CannotRun("modules-unavailable", "GOPROXY names no proxy to compare the modules with", "set GOPROXY")
    with scratch_folder() as scratch:
        variables = {
            "GOMODCACHE": str(scratch / "modules"),
            "GOFLAGS": "-modcacherw",
            "GOPROXY": ",".join(proxies),
            "GOWORK": "off",
        }
        (scratch / "go.mod").write_text("module exf.invalid/check\n")
        wanted = [f"{file.module}@{file.version}" for file in archives]
        done = toolchain.run(["mod", "download", "-json", "--", *wanted], scratch, variables)
    downloads = [msgspec.convert(each, _Download) for each in listed_packages(done.stdout)]
    problems = [each.error for each in downloads if each.error and not _NOT_LISTED.search(each.error)]
    if problems or not downloads:
        problem = problems[0] if problems else done.stderr.decode(errors="replace").strip()
        raise CannotRun("modules-unavailable", f"go could not ask the proxy: {redact(problem)}", "check GOPROXY")
    return {(each.path, each.version): each for each in downloads}
