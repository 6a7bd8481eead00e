"""Write the vectors again: `python -m conformance.generate`."""

import gzip
import importlib
import io
import json
import pkgutil
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from conformance.generator import sections
from conformance.generator.cases import Case
from conformance.generator.draft import build
from conformance.generator.tables import STATUS
from conformance.suite import INDEX, VECTORS, Vector, read_archive


def generate() -> Iterator[tuple[Vector, bytes]]:
    for section in sorted(found.name for found in pkgutil.iter_modules(sections.__path__)):
        module = importlib.import_module(f"{sections.__name__}.{section}")
        for case in module.cases():
            yield _vector(f"{section.replace('_', '-')}/{case.name}", module.LEVEL, case)


def _vector(name: str, level: int, case: Case) -> tuple[Vector, bytes]:
    data, exhibit_id = build(case.draft)
    expect: dict[str, object] = {"status": STATUS[case.answer], "reason": None if case.answer == "ok" else case.answer}
    if expect["status"] in ("ok", "not-proven"):
        expect |= {"id": exhibit_id, "verdict": case.verdict}
        if case.timestamps is not None:
            expect["timestamps"] = case.timestamps
    return Vector(name, level, case.rules, expect, case.trust, case.revoked, case.clock, case.policy), data


def archives_of(generated: Iterable[tuple[Vector, bytes]]) -> dict[Path, dict[str, bytes]]:
    """One archive for each section, since its exhibits differ in a few bytes and compress well together."""
    archives: dict[Path, dict[str, bytes]] = {}
    for vector, data in generated:
        archives.setdefault(vector.archive, {})[f"{vector.name}.exf"] = data
    return archives


def main() -> None:
    generated = list(generate())
    archives = archives_of(generated)
    for path, files in archives.items():
        # gzip's bytes depend on the version of zlib, so an archive is touched only if what it holds has changed.
        if not path.exists() or read_archive(path) != files:
            path.write_bytes(gzip.compress(_tar(files), mtime=0))
    for stale in set(VECTORS.glob("*.tar.gz")) - archives.keys():
        stale.unlink()
    INDEX.write_text("".join(json.dumps(asdict(vector)) + "\n" for vector, _ in generated), encoding="utf-8")


def _tar(files: dict[str, bytes]) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


if __name__ == "__main__":
    main()
