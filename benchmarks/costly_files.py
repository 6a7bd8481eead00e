"""Correctly signed exhibits that are cheap to send and would be costly to open, each with the answer it must get."""

import io
import struct
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import zstandard

from conformance.generator import zstd_frames
from conformance.generator.draft import BUGGY, CREATED, FIXED, Draft
from conformance.generator.edits import padded, to_json, with_member
from conformance.generator.git_objects import BLOB, COMMIT, Node, Object, Store, commit_text, folder
from conformance.generator.records import TEST, failing, passing, run
from conformance.generator.signing import AUTHOR, envelope
from conformance.generator.zip_bytes import Member
from exhibit_format import limits
from exhibit_format.envelope import dsse
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.model.collection import IndexPredicate, sign_index

Recipe = tuple[str, Callable[[], Draft]]

_LIMIT = "limit-exceeded"
_RECORD = "runs/buggy/1.json"
_WHEEL = "a-1-py3-none-any.whl"


def quick_draft(**changes: Any) -> Draft:
    """Return a draft whose source is really compressed, as a costly file's would be."""
    return Draft(**{"frame": partial(zstandard.compress, level=1)} | changes)


def _uncertain(reason: str, **changes: Any) -> dict[str, Any]:
    return {"verdict": "UNCERTAIN", "reason": reason, "reach": None} | changes


def with_folder(node: Node, **changes: Any) -> Draft:
    """Both states get the folder."""
    return quick_draft(buggy={**BUGGY, "x": node}, fixed={**FIXED, "x": node}, **changes)


def flat(count: int, node: bytes | Node = b"", name: bytes = b"%06d") -> Node:
    return folder(*((name % number, node) for number in range(count)))


def below(depth: int, node: Node, name: bytes = b"a") -> Node:
    for _ in range(depth):
        node = folder((name, node))
    return node


def multiplying(levels: int, node: bytes | Node = b"") -> Node:
    for _ in range(levels):
        node = flat(2, node)
    assert isinstance(node, Node)
    return node


def nested_wide(levels: int, width: int) -> Node:
    """Each level is within the limit, and ends with the next."""
    node, files = folder(), flat(width).content.entries
    for _ in range(levels):
        node = folder(*files, (b"z", node))
    return node


def zstd_bomb(gib: int, **pin: int) -> Draft:
    def frame(pack: bytes) -> bytes:
        zeros = zstd_frames.block(zstd_frames.RUN, 1 << 17, b"\0") * (gib << 13)
        return zstd_frames.frame(pack)[:-3] + zeros + zstd_frames.block(zstd_frames.RAW, 0, b"", last=True)

    return quick_draft(frame=frame, pin=pin)


def with_members(pattern: str, count: int) -> Draft:
    more = [Member(pattern % number, b"") for number in range(count)]
    return quick_draft(members=lambda members: [members[0], *more])


def with_objects(count: int) -> Draft:
    return quick_draft(
        objects=lambda ours: ours + [Object(BLOB, b"%d" % number) for number in range(count - len(ours))]
    )


def with_record(edit: Callable[[bytes], bytes]) -> Draft:
    return quick_draft(evidence=lambda files: files | {_RECORD: edit(files[_RECORD])})


def with_runs(count: int, *others: dict[str, Any], **changes: Any) -> Draft:
    runs = {"buggy_runs": [run(failing(), *others)] * count, "fixed_runs": [run(passing(), *others)] * count}
    return quick_draft(claim={"reruns": min(count, limits.MAX_RERUNS)}, **runs, **changes)


def with_wheel(names: Iterable[str], stated_size: int = 0) -> Draft:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(member := zipfile.ZipInfo(name), b"")
            member.file_size = stated_size
    root = {"python": Node("100755", b"")}

    def with_runtime(predicate: dict[str, Any]) -> dict[str, Any]:
        """One that can be laid out, so that the replay gets as far as the wheels."""
        predicate["environment"]["runtime"] |= {"pack": predicate["source"]["pack"], "tree": Store().tree(root)}
        return predicate

    return with_folder(Node("40000", root), wheels={_WHEEL: file.getvalue()}, statement={"predicate": with_runtime})


def unrun_tests(count: int, reruns: int, note: str = "") -> Draft:
    tests = [f"{chr(0x100 + number // 26)}{chr(97 + number % 26)}" for number in range(count)]
    skipped = [{"id": "tests", "outcome": "skipped", "note": note}] if note else []
    runs = [run(status=5, collection=skipped)] * reruns
    claim = _uncertain("not-run", tests=[*tests, TEST], reruns=reruns)

    def unescaped(payload: bytes) -> bytes:
        return payload.decode("unicode-escape").encode()

    return quick_draft(claim=claim, buggy_runs=runs, fixed_runs=runs, payload=unescaped)


def many_states(count: int, node: Node) -> Draft:
    tree = Store().tree({**BUGGY, "x": node})
    states = {f"s{number}": {"tree": tree} for number in range(count)}
    return with_folder(node, predicate={"source.states": lambda ours: ours | states})


def one_commit_mounted_often(count: int, message_bytes: int) -> Draft:
    commit = commit_text(Store().tree({})) + b"." * message_bytes
    links = flat(count, Node("160000", Store().add(COMMIT, commit)), b"%05d")
    return quick_draft(
        buggy={**BUGGY, "tests": links, "empty": folder()},
        sides={"buggy": {**FIXED, **BUGGY}, "fixed": FIXED},
        objects=lambda ours: [Object(COMMIT, commit), *ours],
        predicate={"source.submodules": [f"tests/{number:05}" for number in range(count)]},
    )


def deep_changed_path(names: int) -> Draft:
    return quick_draft(buggy_runs=[run(failing(), changed=["a/" * names + "b"])])


def import_roots_at_every_depth(count: int) -> Draft:
    """Each module has a name from each root above it, which a build product must not shadow."""
    roots = ["x" + "/a" * depth for depth in range(126)]
    modules, built = below(125, flat(count, name=b"m%06d.py")), {"made.txt": b""}
    return with_folder(modules, builds={"buggy": built, "fixed": built}, predicate={"environment.import_paths": roots})


def collection_index(count: int) -> bytes:
    predicate = IndexPredicate(curator=AUTHOR.text, created=CREATED, producer="", count=count, previous=None)
    payload = dsse.unseal(sign_index(predicate, [], PrivateKey.generate())).payload
    return to_json(envelope(payload, AUTHOR))


def distinct_files(count: int) -> Draft:
    """Each state has this many files, and shares none with the other."""

    def files(state: bytes) -> Node:
        return folder(*((b"%06d" % number, b"%s%d" % (state, number)) for number in range(count)))

    return quick_draft(buggy={**BUGGY, "x": files(b"old")}, fixed={**FIXED, "x": files(b"new")})


def tiny_tests(count: int) -> Draft:
    """Each of 16 runs records this many tests that never began, and differs from the run before it."""
    others = [{"id": f"{number:x}"} for number in range(count)]
    return quick_draft(
        claim={"reruns": 8},
        buggy_runs=[run(failing(), *others[start:]) for start in range(8)],
        fixed_runs=[run(passing(), *others[start:]) for start in range(8)],
    )


def _announcing(count: int) -> Callable[[bytes], bytes]:
    return lambda body: body[:8] + struct.pack(">I", count) + body[12:]


def _nesting(depth: int) -> Callable[[bytes], bytes]:
    return with_member(b'"x":' + b"[" * depth + b"]" * depth)


PAST: dict[str, Recipe] = {
    "envelope of 64 MiB": (_LIMIT, lambda: quick_draft(envelope_text=padded(64 * limits.MIB))),
    "statement one byte too long": (_LIMIT, lambda: quick_draft(payload=padded(limits.MAX_STATEMENT_BYTES + 1))),
    "statement nested 100,000 deep": ("bad-statement", lambda: quick_draft(payload=_nesting(100_000))),
    "record nested 2,000,000 deep": ("bad-record", lambda: with_record(_nesting(2_000_000))),
    "number of 4,000,000 digits": ("bad-record", lambda: with_record(with_member(b'"x":' + b"9" * 4_000_000))),
    "100,000 blobs": (_LIMIT, lambda: with_members("blobs/%064x", 100_000)),
    "257 attestations": (_LIMIT, lambda: with_members("attestations/%064x.json", limits.MAX_ATTESTATIONS + 1)),
    "zstd bomb of 17 GiB, declared": (_LIMIT, lambda: zstd_bomb(17, expanded_size=17 * limits.GIB)),
    "zstd bomb of 17 GiB, undeclared": ("bad-pack", lambda: zstd_bomb(17)),
    "zstd window of 2 TiB": (
        _LIMIT,
        lambda: quick_draft(frame=partial(zstd_frames.frame, header=zstd_frames.windowed(41))),
    ),
    "1,000,001 objects announced": (_LIMIT, lambda: quick_draft(pack_body=_announcing(limits.MAX_OBJECTS + 1))),
    "two commits of 33 MiB": (_LIMIT, lambda: quick_draft(commit=lambda text: text + bytes(33 * limits.MIB))),
    "trees that spell 2^60 paths": (_LIMIT, lambda: quick_draft(buggy={"tests": multiplying(60)})),
    "500,001 paths in one folder": (_LIMIT, lambda: quick_draft(buggy={"tests": flat(limits.MAX_PATHS)})),
    "4 nested folders of 450,000 paths": (_LIMIT, lambda: quick_draft(buggy={"tests": nested_wide(4, 450_000)})),
    "tree of 32 GiB": (_LIMIT, lambda: quick_draft(buggy={"tests": multiplying(15, bytes(limits.MIB))})),
    "80 MB of paths": (_LIMIT, lambda: quick_draft(buggy={"tests": below(1, flat(20_000), b"a" * 4000)})),
    "name of 60 MiB, not UTF-8": (
        _LIMIT,
        lambda: quick_draft(buggy={"tests": folder((b"\xff" * 60 * limits.MIB, b""))}),
    ),
    "path of 129 names": (_LIMIT, lambda: quick_draft(buggy={"tests": below(limits.MAX_PATH_DEPTH - 1, flat(1))})),
    "1,000 states of 393,000 paths": ("bad-statement", lambda: many_states(1000, multiplying(17, flat(1)))),
    "100,000 modules below 126 import roots": (_LIMIT, lambda: import_roots_at_every_depth(100_000)),
    "record one byte too long": (_LIMIT, lambda: with_record(padded(limits.MAX_RECORD_BYTES + 1))),
    "68 MiB of records": (
        _LIMIT,
        lambda: quick_draft(evidence=lambda files: files | {f"{n}.json": b" " * 4 * limits.MIB for n in range(17)}),
    ),
    "101 runs": (_LIMIT, lambda: with_runs(limits.MAX_RERUNS + 1)),
}

# A wheel is opened only for a replay.
PAST_AT_REPLAY: dict[str, Recipe] = {
    "wheel of 17 GiB": (_LIMIT, lambda: with_wheel(["a"], 17 * limits.GIB)),
    "wheel of 500,001 members": (_LIMIT, lambda: with_wheel(map(str, range(limits.MAX_PATHS + 1)))),
}

INSIDE: dict[str, Recipe] = {
    "an ordinary small exhibit": ("ok", quick_draft),
    "100,000 objects": ("ok", lambda: with_objects(100_000)),
    "1,000,000 objects": ("ok", lambda: with_objects(limits.MAX_OBJECTS)),
    "49,950 paths": ("ok", lambda: with_folder(flat(50, flat(998)))),
    "499,500 paths": ("ok", lambda: with_folder(flat(500, flat(998)))),
    "240,000 paths of 128 names": ("ok", lambda: with_folder(below(125, flat(240, flat(1000))))),
    "40,000 tests that 200 runs leave out": ("not-run", lambda: unrun_tests(40_000, limits.MAX_RERUNS)),
    "40,000 tests skipped with a note of 4 MB": ("not-run", lambda: unrun_tests(40_000, 1, "." * 4_000_000)),
    "63 MiB of records": ("ok", lambda: with_runs(100, *(passing(f"{number:05}") for number in range(3100)))),
    "7,800 modules below 126 import roots": ("ok", lambda: import_roots_at_every_depth(7800)),
    "changed path of 2,000,000 names": ("ok", lambda: deep_changed_path(2_000_000)),
    "commit of 30 MiB mounted 15,000 times": ("ok", lambda: one_commit_mounted_often(15_000, 30 * limits.MIB)),
}

# These are inside the limits too, but cost far more than the target. docs/benchmarks.md says why.
OVER_TARGET: dict[str, Recipe] = {
    "two states of 499,000 distinct files": ("ok", lambda: distinct_files(499_000)),
    "records of 4,000,000 tiny tests": ("ok", lambda: tiny_tests(250_000)),
}
