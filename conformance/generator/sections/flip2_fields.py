"""§20.1 and the kinds that go with it, as far as level 1 reads them."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.flip2 import flip2

LEVEL = 1


def cases() -> Iterator[Case]:
    yield flip2("valid", "S11 S12 S14 H1", "ok")
    yield flip2("longest-rounds", "S14", "ok", claim={"neighbour_seconds": 86_400})
    yield flip2("with-a-first-version-run", "H1", "bad-statement", predicate={"run.kind": "pytest"})
    yield case("flip-1-with-a-second-version-run", "H1", "bad-statement", predicate={"run.kind": "pytest/2"})
    yield flip2("later-run", "S11", "unsupported-kind", predicate={"run.kind": "pytest/999"})
    wrong_pair = {"run.kind": "pytest"}
    yield flip2("pairing-before-blob-format", "H1 S13", "bad-statement", predicate=wrong_pair, pin={"format": "tar"})

    malformed: dict[str, dict[str, Any]] = {
        "unknown-waiver": {"waivers": ["flaky"]},
        "waivers-are-text": {"waivers": "new-name"},
        "no-time-for-rounds": {"neighbour_seconds": 0},
        "rounds-too-long": {"neighbour_seconds": 86_401},
        "unknown-reach": {"reach": "opened"},
    }
    for name, claim in malformed.items():
        yield flip2(name, "S14", "bad-statement", claim=claim)
    yield flip2("doctest-module-is-a-number", "S14", "bad-statement", predicate={"run.doctest_modules": [1]})
    yield flip2("no-buggy-wheels", "S14", "bad-statement", predicate={"environment.kind": "cpython-per-side"})

    yield flip2("known-feature", "S10", "ok", predicate={"requires": ["withheld-files"]})
    yield flip2(
        "known-and-later-feature", "S10", "unsupported-feature", predicate={"requires": ["withheld-files", "x"]}
    )
    # The path is unsafe, so that no later step gives the same code.
    yield flip2("withheld-without-its-feature", "S20", "bad-statement", predicate={"source.withheld": ["../x"]})
    crates = {"environment.crates": {"pack": "0" * 64, "tree": "0" * 40}}
    yield flip2("crates-without-their-feature", "D1", "bad-statement", predicate=crates)
    yield flip2("nothing-withheld", "S20", "ok", predicate={"source.withheld": []})
    yield flip2("withheld-is-null", "S14", "bad-statement", predicate={"source.withheld": None})

    for field, value in {"verdict": "QUALIFIED", "reason": "new-name", "reach": "read"}.items():
        yield case(f"flip-1-with-a-later-{field}", "S14", "bad-statement", claim={field: value})
    yield case("flip-1-ignores-waivers", "J7", "ok", claim={"waivers": ["new-name"]})
