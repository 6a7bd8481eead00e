"""A collection as a SWE-bench dataset, in JSON Lines or Parquet. One member is in memory at a time."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.withheld import withheld_paths
from exhibit_format.model.flip2 import waivers_of
from verifier.collection import Collection
from verifier.publish.export import instances
from verifier.publish.export.card import dataset_card
from verifier.publish.export.inventory import checked, require_members
from verifier.support.outputs import check_file, writing_file
from verifier.support.progress import SILENT, Progress
from verifier.support.wording import some_of
from verifier.trial.concerns import concerns_of_exhibit

_ROWS_PER_GROUP = 100


@dataclass
class Dataset:
    """What an export wrote. `skipped` has the names of the members that were left out, by reason."""

    card: Path | None
    licenses: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    rules: Counter[str] = field(default_factory=Counter)
    concerns: Counter[str] = field(default_factory=Counter)  # how many instances have each code

    @property
    def count(self) -> int:
        return self.licenses.total()


def export_swebench(
    collection: Collection,
    path: Path,
    *,
    after: datetime | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Dataset:
    """Write a row for each member that can be an instance. With `after`, only later fixes count."""
    dataset = Dataset(card=_card_for(path))
    for output in filter(None, [path, dataset.card]):
        check_file(output, overwrite=overwrite, source=collection.folder, unwritable="cannot-access")
    require_members(collection)
    rows = _rows(collection, after, dataset, progress)
    with ExitStack() as outputs:
        file = outputs.enter_context(writing_file(path, overwrite=overwrite))
        if dataset.card:
            _write_parquet(file, rows)
            file.flush()  # so that a full disk shows before the card takes its place
            card = dataset_card(
                collection,
                path.name,
                dataset.licenses,
                dataset.skipped,
                after,
                rules=dataset.rules,
                concerns=dataset.concerns,
            )
            outputs.enter_context(writing_file(dataset.card, overwrite=overwrite)).write(card.encode())
        else:
            # ASCII only: the harness splits the file at every Unicode line break.
            file.writelines(json.dumps(row).encode() + b"\n" for row in rows)
    return dataset


def _card_for(path: Path) -> Path | None:
    """Check the dataset's format, and return the path of its card if it gets one."""
    if path.suffix == ".jsonl":
        return None
    if path.suffix != ".parquet":
        raise UsageError("bad-option", f"the name {path.name!r} has to end in .jsonl or .parquet")
    if not find_spec("pyarrow"):
        raise CannotRun("missing-extra", "Parquet needs pyarrow", "install exhibit-format[parquet], or write .jsonl")
    return path.with_suffix(".md")  # not README.md, which may be someone's own


def _rows(
    collection: Collection, after: datetime | None, dataset: Dataset, progress: Progress
) -> Iterator[dict[str, str]]:
    """Yield the rows, and note in `dataset` what was skipped and what to warn of."""
    progress.step("Verifying and exporting the collection", total=len(collection.members))
    for member in collection.members:
        opened = checked(collection, member, keep_files=True)
        reason = instances.skip_reason(opened, after)
        if reason:
            dataset.skipped.setdefault(reason, []).append(member.label)
        else:
            row = instances.instance_of(member, opened)
            tests = json.loads(row["FAIL_TO_PASS"]) + json.loads(row["PASS_TO_PASS"])
            warnings = instances.parser_warnings(tests) + instances.encoding_warnings(opened)
            concern_codes = sorted({concern.code for concern in concerns_of_exhibit(opened)})
            if concern_codes:
                warnings.append(f"it has concerns, which `exf show` explains: {', '.join(concern_codes)}")
            dataset.concerns.update(concern_codes)
            dataset.rules[opened.predicate.claim.rules] += 1
            warnings += [f"it is QUALIFIED, by the waiver {waiver}" for waiver in waivers_of(opened.predicate.claim)]
            withheld = withheld_paths(opened.contents.states.values())
            if withheld:
                warnings.append(f"its patches and its image leave out the withheld files: {some_of(withheld)}")
            dataset.warnings += [f"{member.label}: {each}" for each in warnings]
            dataset.licenses[row["license"]] += 1
            yield row
        progress.advance()
    if not dataset.count:
        raise instances.nothing_to_export(dataset.skipped, instances.SKIP_REASONS)


def _write_parquet(file: BinaryIO, rows: Iterator[dict[str, str]]) -> None:
    import pyarrow
    import pyarrow.parquet

    first = next(rows)
    schema = pyarrow.schema([(name, pyarrow.string()) for name in first])
    rows = itertools.chain([first], rows)
    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        while group := list(itertools.islice(rows, _ROWS_PER_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
