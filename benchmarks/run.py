"""Measure exf beside its peers. docs/benchmarks.md has the method."""

import argparse
import os
import platform
import re
import signal
import sys
import tempfile
from collections.abc import Sequence
from datetime import date
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.results import Result, tables
from benchmarks.rows import ROWS
from benchmarks.workplace import PEERS, ROOT, Workplace

_PAGE = ROOT / "docs" / "benchmarks.md"
_BETWEEN_MARKERS = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)


def main(argv: Sequence[str] | None = None) -> None:
    options = _parse(argv)
    with tempfile.TemporaryDirectory(prefix="exf-benchmark-") as scratch:
        trees = (options.trees[0].resolve(), options.trees[1].resolve()) if options.trees else None
        place = Workplace(Path(options.work or scratch).resolve(), trees, options.scale, options.exf)
        results: list[Result] = []
        for name in options.rows or ROWS:
            print(f"Measuring {name}", file=sys.stderr)
            found = list(ROWS[name](place))
            print(tables(found), file=sys.stderr)  # so that a later row's failure loses nothing
            results += found
        figures = f"{tables(results)}\n{_conditions(place)}\n"
    print(figures, end="")
    if options.write:
        options.write.write_text(_BETWEEN_MARKERS.sub(lambda _: figures, options.write.read_text()))


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all")
    add("--work", type=Path, metavar="DIR", help="keep the installed programs and the inputs here, for the next run")
    add("--trees", type=Path, nargs=2, metavar=("OLD", "NEW"), help="two folders or sdists for the row `large`")
    add("--scale", type=float, default=1, help="multiply the size of generated inputs and the number of rounds")
    add("--exf", type=Path, metavar="PROGRAM", help="measure this exf, in place of one installed from the clone")
    add("--write", type=Path, nargs="?", const=_PAGE, metavar="PAGE", help="put the figures in docs/benchmarks.md")
    options = parser.parse_args(argv)
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)!r}")
    if missing := [tree for tree in options.trees or () if not tree.exists()]:
        parser.error(f"{missing[0]} does not exist")
    return options


def _conditions(place: Workplace) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()})"
    installed = distributions(path=list(map(str, place.folder.glob("venv-p*/lib/*/site-packages"))))
    versions = {each.name.lower().replace("_", "-"): each.version for each in installed}
    programs = [f"{name} {versions[name]}" for name in (*PEERS, "pytest") if name in versions]
    software = ", ".join([f"Python {platform.python_version()}", *programs])
    return f"Measured on {date.today()} on {machine}, with {software}."


if __name__ == "__main__":
    signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # reprounzip fails if it is ignored, as in a background job
    main()
