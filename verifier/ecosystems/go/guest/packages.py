"""Read what `go list` says about a package's test binary. The author's half uses this too."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

LIST_ARGUMENTS = ("list", "-e", "-deps", "-test")

GoPackage = dict[str, Any]


def listed_packages(output: bytes) -> Iterator[GoPackage]:
    """Yield the objects that `go list -json` printed one after another."""
    text = output.decode(errors="replace")
    decoder = json.JSONDecoder()
    start = text.find("{")
    while start >= 0:
        package, end = decoder.raw_decode(text, start)
        yield package
        start = text.find("{", end)


def add_modules_of_tests(module: Path, go: Callable[[list[str], Path], bytes]) -> None:
    """Add to a module's go.mod what only the tests' copy of it requires. No version that it names itself changes.

    `go` runs that command in a folder and returns its output.
    """
    own, copy = module / "go.mod", module / ".exf.go.mod"
    if not own.is_file() or not copy.is_file() or own.read_bytes() == copy.read_bytes():
        return

    def required(file: Path) -> dict[str, str]:
        described = json.loads(go(["mod", "edit", "-json", file.name], module) or b"{}")
        return {each["Path"]: each["Version"] for each in described.get("Require") or ()}

    already_required = required(own)
    flags = [f"-require={path}@{version}" for path, version in required(copy).items() if path not in already_required]
    if not flags:
        return
    _replace(own, own.read_bytes())
    go(["mod", "edit", *flags, own.name], module)
    sums = [file.read_bytes() for file in (module / "go.sum", module / ".exf.go.sum") if file.is_file()]
    _replace(module / "go.sum", b"\n".join(sums))


def _replace(file: Path, content: bytes) -> None:
    """Write a new file, so that nothing is written through a link."""
    file.unlink(missing_ok=True)
    file.write_bytes(content)
