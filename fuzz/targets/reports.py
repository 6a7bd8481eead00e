"""Targets for what comes out of a sandbox: its frames, and the events in them."""

from contextlib import suppress

from conformance.generator.draft import FIXED
from exhibit_format.envelope import strict_json
from exhibit_format.errors import Rejected
from exhibit_format.git.trees import FILE, SYMLINK, Entry, Tree, read_tree, write_tree
from exhibit_format.model.records import RunRecord
from exhibit_format.model.records2 import RunRecord2
from fuzz.mutate import mutate_json
from fuzz.seeds import reports as seeds
from fuzz.target import Target
from fuzz.targets.files import tree_of
from verifier.ecosystems.events import read_report, read_trace
from verifier.ecosystems.events2 import read_report2
from verifier.ecosystems.interfaces import RunnerReport
from verifier.sandbox.base import Exit
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.job_output import Overflow, Receiver


def events(data: bytes) -> None:
    """Read a probe's lines. Whatever they say has to give a valid record of the first version."""
    lines = _lines(data)
    read_trace(lines, _traced_tree(), None, lambda path: path.startswith("tests/"))
    check_record(read_report(lines), RunRecord)


def events2(data: bytes) -> None:
    """Read a probe's lines. Whatever they say has to give a valid record of the second version."""
    check_record(read_report2(_lines(data)), RunRecord2)


def frame_stream(data: bytes) -> None:
    snapshots = len(data) % 2 == 1  # as for an agent, which may send links
    receiver = Receiver({"calc.py": Entry(FILE, "00")}, Ceilings(), lambda: None, None, snapshots=snapshots)
    with suppress(Overflow):
        for piece in (data[:7], data[7:]):
            receiver.feed(piece)
    outcome = receiver.output(Exit(0, b""))
    for found in (outcome.added, outcome.outputs, *outcome.snapshots.values()):
        assert read_tree(found.objects, write_tree(found.objects, found.files)).files == found.files


def check_record(report: RunnerReport, model: type[RunRecord]) -> None:
    """Fail unless every verifier would accept the record of a run with this report."""
    about = {"side": "buggy", "tree": "0" * 40, "hash_seed": 1, "ending": "exited", "exit_status": 0}
    said = {"reported_status": report.status, "collection": report.collection, "tests": report.tests}
    later = {"grade": report.grade, "missing_imports": report.missing_imports}
    try:
        strict_json.decode(strict_json.encode(about | said | later), model, "bad-record", "the record")
    except Rejected as error:
        raise AssertionError(error) from None


def _lines(data: bytes) -> bytes:
    """Return the items of a JSON array, one on each line."""
    return data.removeprefix(b"[").removesuffix(b"]").replace(b'},{"', b'}\n{"') + b"\n"


def _traced_tree() -> Tree:
    """Return the fixed state with two symbolic links, one of which leads into itself."""
    tree = tree_of(FIXED)
    targets = {"link": b".", "loop": b"loop/.."}
    links = {path: Entry(SYMLINK, tree.objects.add("blob", target)) for path, target in targets.items()}
    return Tree(tree.objects, {**tree.files, **links})


TARGETS = {
    "events": Target(events, seeds.events, 60_000, mutate_json),
    "events2": Target(events2, lambda: [*seeds.events(), *seeds.later_events()], 30_000, mutate_json),
    "frames": Target(frame_stream, seeds.frame_streams, 60_000),
}
