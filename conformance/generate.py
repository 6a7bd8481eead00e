"""Write the vectors again: `python -m conformance.generate`."""

import gzip
import importlib
import json
import pkgutil
from collections.abc import Iterator
from dataclasses import asdict

from conformance.generator import sections
from conformance.generator.cases import Case
from conformance.generator.draft import build
from conformance.generator.tables import STATUS
from conformance.suite import INDEX, VECTORS, Vector


def generate() -> Iterator[tuple[Vector, bytes]]:
    for section in sorted(found.name for found in pkgutil.iter_modules(sections.__path__)):
        module = importlib.import_module(f"{sections.__name__}.{section}")
        for case in module.cases():
            yield _vector(f"{section.replace('_', '-')}/{case.name}", module.LEVEL, case)


def _vector(name: str, level: int, case: Case) -> tuple[Vector, bytes]:
    data, exhibit_id = build(case.draft)
    expect = {"status": STATUS[case.answer], "reason": None if case.answer == "ok" else case.answer}
    if expect["status"] in ("ok", "not-proven"):
        expect |= {"id": exhibit_id, "verdict": case.verdict}
    return Vector(name, level, case.rules, expect, case.trust, case.revoked, case.clock, case.policy), data


def main() -> None:
    generated = list(generate())
    for vector, data in generated:
        # gzip's bytes depend on the version of zlib, so a file is touched only if what it holds has changed.
        if not vector.path.exists() or vector.exhibit() != data:
            vector.path.parent.mkdir(parents=True, exist_ok=True)
            vector.path.write_bytes(gzip.compress(data, mtime=0))
    for stale in set(VECTORS.rglob("*.exf.gz")) - {vector.path for vector, _ in generated}:
        stale.unlink()
    INDEX.write_text("".join(json.dumps(asdict(vector)) + "\n" for vector, _ in generated), encoding="utf-8")


if __name__ == "__main__":
    main()
