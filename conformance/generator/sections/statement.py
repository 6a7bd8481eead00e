"""§4.2 to §4.7: the statement, as far as level 1 reads it."""

from collections.abc import Callable, Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.edits import ABSENT, flip
from conformance.generator.records import Record
from conformance.generator.signing import AUTHOR, STRANGER, sha256
from conformance.generator.tables import LIMIT
from conformance.generator.zip_bytes import Member

LEVEL = 1

_WHEEL = "dep-1.0-py3-none-any.whl"
_BAD_FIELDS = {
    "no-evidence": {"evidence": ABSENT},
    "no-producer": {"producer": ABSENT},
    "time-with-offset": {"created": "2025-01-01T00:00:00+00:00"},
    "time-with-newline": {"created": "2025-01-01T00:00:00Z\n"},
    "time-of-no-day": {"created": "2100-02-29T00:00:00Z"},
    "time-in-year-zero": {"created": "0000-01-01T00:00:00Z"},
    "time-at-hour-24": {"created": "2025-01-01T24:00:00Z"},
    "time-in-leap-second": {"created": "2016-12-31T23:59:60Z"},
    "short-git-id": {"source.states.buggy.commit": "abc1234"},
    "short-salt": {"salt": "00"},
    "cites-no-digest": {"cites": ["x"]},
    "review-base-by-name": {"provenance": {"agent": "a", "attempts": [], "review_base": "main"}},
    "argument-with-nul": {"run.args": ["a\0"]},
    "variable-with-equals": {"run.env": {"A=B": "c"}},
    "timeout-zero": {"run.timeout_seconds": 0},
    "timeout-over-a-day": {"run.timeout_seconds": 86_401},
    "python-2": {"environment.runtime.version": "2.7.18"},
    "program-by-path": {"environment.runtime.programs": ["/usr/bin/git"]},
    "65-programs": {"environment.runtime.programs": [f"tool{n}" for n in range(65)]},
    "platform-in-capitals": {"host.platform": "Linux-x86_64"},
    "negative-count": {"host.cpus": -1},
    "no-wheels": {"environment.wheels": ABSENT},
    "package-name-with-empty-part": {"environment.package_folders": {"a..b": "src"}},
    "package-name-of-nine-parts": {"environment.package_folders": {".".join("a" * 9): "src"}},
    "empty-expect": {"claim.expect": ""},
    "no-reruns": {"claim.reruns": 0},
    "unknown-verdict": {"claim.verdict": "verified"},
    "unknown-reason": {"claim.reason": "partial"},
    "unknown-reach": {"claim.reach": "ran"},
}
_EVERY_FIELD = {
    "requires": [],
    "created": "2000-02-29T23:59:59Z",
    "salt": "5" * 64,
    "cites": ["c" * 64],
    "provenance": {"agent": "a", "attempts": [{"reason": "vacuous"}, {}], "review_base": "b" * 40},
    "source.name": "calc",
    "source.repository": "https://example.org/calc",
    "source.submodules": [],
    "claim.also": ["tests"],
    "run": {"kind": "pytest", "directory": "", "config": None, "args": ["-q"], "env": {"_A": ""}, "timeout_seconds": 1},
    "environment.runtime.version": "3.14.0rc1+",
    "environment.runtime.programs": ["g++", *(f"tool{n}" for n in range(63))],
    "environment.wheels.0.built": True,
    "environment.projects": [{"path": "", "version": "1.0"}],
    "host": {"platform": "plan9-mips_64", "sandbox": "other", "cpus": 0, "machine": "0" * 64},
}


def cases() -> Iterator[Case]:
    yield from _header()
    yield from _blobs()
    yield from _kinds()
    yield from _fields()
    yield from _subjects()


def _header() -> Iterator[Case]:
    yield case("not-an-object", "S1", "bad-statement", payload=lambda text: b"[" + text + b"]")
    yield case("older-in-toto", "S1", "bad-statement", statement={"_type": "https://in-toto.io/Statement/v0.1"})
    yield case("no-subject", "S1", "bad-statement", statement={"subject": []})
    yield case("subject-digest-is-text", "S1", "bad-statement", statement={"subject.0.digest": "0" * 40})
    yield case("predicate-is-array", "S1", "bad-statement", statement={"predicate": []})
    later = {"predicateType": "urn:exhibit-format:exhibit:v2", "predicate": {}}
    yield case("later-version", "S2", "unsupported-version", statement=later)
    yield case("witness-type", "S2", "wrong-type", statement={"predicateType": "urn:exhibit-format:witness:v1"})
    yield case("type-without-version", "S2", "wrong-type", statement={"predicateType": "urn:exhibit-format:exhibit"})
    for name, changes in {
        "no-author": {"author": ABSENT},
        "requires-is-text": {"requires": "x"},
        "negative-size": {"blobs.0.expanded_size": -1},
        "uppercase-digest": {"blobs.2.sha256": "F" * 64},
    }.items():
        # With no grant, a verifier that leaves these fields until step 8 answers otherwise.
        yield case(name, "S3", "bad-statement", predicate=changes, trust="")
    yield case("signed-by-another", "S6", "signer-mismatch", predicate={"author": STRANGER.text})
    yield case("author-with-comment", "S6", "signer-mismatch", predicate={"author": f"{AUTHOR.text} me"})


def _blobs() -> Iterator[Case]:
    for name, more, answer in (("most", 0, "ok"), ("too-many", 1, "limit-exceeded")):
        yield case(f"{name}-blobs", "S4 MAX_BLOBS", answer, predicate={"blobs": _counting(LIMIT["MAX_BLOBS"] + more)})
        weighed = {"blobs": _weighing(LIMIT["MAX_EXPANDED_BYTES"] + more)}
        yield case(f"{name}-expanded-bytes", "S4 MAX_EXPANDED_BYTES", answer, predicate=weighed)
    yield case("blobs-descending", "S5", "bad-statement", predicate={"blobs": lambda pins: pins[::-1]})
    yield case("blob-listed-twice", "S5", "bad-statement", predicate={"blobs": lambda pins: [pins[0], *pins]})
    extra = Member(f"blobs/{sha256(b'extra')}", b"extra")
    yield case("unlisted-blob", "S7", "unsigned-member", members=lambda old: [old[0], *sorted([*old[1:], extra])])
    yield case("blob-of-other-size", "S8", "digest-mismatch", pin={"size": lambda size: size + 1})
    yield case("blob-changed", "S8", "digest-mismatch", members=_last_blob(flip(-1)))
    yield case("size-before-crc", "S8", "digest-mismatch", members=_last_blob(lambda data: data[:-1], crc=1))
    yield case("crc-before-digest", "S8 C7", "bad-container", members=_last_blob(flip(-1), crc=1))
    yield case("thin", "S9", "ok", wheels={_WHEEL: b"wheel"}, left_out=["runtime", _WHEEL])
    yield case("no-blobs-and-no-trust", "S9 U5", "unknown-signer", members=lambda members: members[:1], trust="")


def _kinds() -> Iterator[Case]:
    yield case("unknown-feature", "S10", "unsupported-feature", predicate={"requires": ["later"]})
    yield case("feature-before-kind", "S10", "unsupported-feature", predicate={"requires": ["x"], "run.kind": "x"})
    for part in ("claim", "run", "environment"):
        yield case(f"unknown-{part}", "S11", "unsupported-kind", predicate={part: {"kind": "constructor"}})
        yield case(f"{part}-without-kind", "S11", "bad-statement", predicate={f"{part}.kind": ABSENT})
    yield case("claim-is-text", "S11", "bad-statement", predicate={"claim": "flip"})
    yield case("kind-before-fields", "S11", "unsupported-kind", predicate={"environment.kind": "x", "created": 1})
    yield case("unknown-rules", "S12", "unsupported-kind", claim={"rules": "flip/999"})
    yield case("no-rules", "S12", "bad-statement", claim={"rules": ABSENT})
    yield case("unknown-blob-format", "S13", "unsupported-kind", pin={"format": "tar"})
    yield case("no-blob-format", "S13", "bad-statement", pin={"format": ABSENT})


def _fields() -> Iterator[Case]:
    for name, changes in _BAD_FIELDS.items():
        yield case(name, "S14", "bad-statement", predicate=changes)
    yield case("too-many-reruns", "S14 MAX_RERUNS", "bad-statement", claim={"reruns": LIMIT["MAX_RERUNS"] + 1})
    yield case("wheel-name-with-slash", "S14", "bad-statement", wheels={f"../{_WHEEL}": b"wheel"})
    yield case("every-optional-field", "S14", "ok", wheels={_WHEEL: b"wheel"}, predicate=_EVERY_FIELD)
    yield case("no-optional-field", "S14", "ok", claim={"expect": ABSENT, "reason": ABSENT})
    yield case("markup-and-escapes-in-text", "S14", "ok", claim={"text": "<b>\x1b[2J\u202e\0\n"})


def _subjects() -> Iterator[Case]:
    changes: dict[str, dict[str, Any]] = {
        "subject-missing": {"subject": lambda subjects: subjects[:1]},
        "subject-twice": {"subject": lambda subjects: [*subjects, subjects[1]]},
        "subjects-descending": {"subject": lambda subjects: subjects[::-1]},
        "subject-renamed": {"subject.1.name": "good"},
        "subject-with-other-tree": {"subject.0.digest.gitTree": "0" * 40},
        "subject-with-other-commit": {"subject.1.digest.gitCommit": "0" * 40},
        "subject-without-commit": {"subject.0.digest.gitCommit": ABSENT},
        "subject-with-more-digests": {"subject.0.digest.sha256": "0" * 64},
        "state-without-subjects-commit": {"predicate.source.states.fixed.commit": None},
    }
    for name, change in changes.items():
        yield case(name, "S15", "subject-mismatch", statement=change)
    yield case("states-without-commits", "S15", "ok", commit=None)
    yield case("sha256-repository", "S15 S13", "ok", hash_format="sha256")


def _absent_pin(number: int, expanded_size: int = 0) -> Record:
    return {"sha256": f"{number:064x}", "size": 0, "expanded_size": expanded_size, "format": "wheel"}


def _counting(count: int) -> Callable[[list[Record]], list[Record]]:
    return lambda pins: [*map(_absent_pin, range(count - len(pins))), *pins]


def _weighing(total: int) -> Callable[[list[Record]], list[Record]]:
    return lambda pins: [_absent_pin(0, total - sum(pin["expanded_size"] for pin in pins)), *pins]


def _last_blob(edit: Callable[[bytes], bytes], crc: int | None = None) -> Callable[[list[Member]], list[Member]]:
    return lambda members: [*members[:-1], Member(members[-1].name, edit(members[-1].data), crc)]
