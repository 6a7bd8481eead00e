"""Measure a bare `pack` of public commits, beside showing the same flips by hand. docs/benchmarks.md has the method."""

import argparse
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from benchmarks.by_hand import ByHand
from benchmarks.measuring import total
from benchmarks.results import Race, tables
from benchmarks.workplace import Workplace

_TARGET = 0.8


class Fix(msgspec.Struct):
    """A commit of the repository `OWNER/NAME`, with any options that it cannot be packed without."""

    repo: str
    fixed: str
    options: list[str] = []


class Fixes(msgspec.Struct):
    fixes: list[Fix]


def main(argv: Sequence[str] | None = None) -> None:
    options = _parse(argv)
    place = Workplace(options.work.resolve(), installed_exf=options.exf)
    races = []
    for fix in msgspec.json.decode(options.fixes.read_bytes(), type=Fixes).fixes:
        races.append(_race(place, fix, options.clones.resolve() / fix.repo.replace("/", "+")))
        print(races[-1].cells(), file=sys.stderr)  # so that a later fix's failure loses nothing
    median = statistics.median(race.ratio for race in races)
    print(f"{tables(races)}\nThe median is {median:.2f}x, and its target is {_TARGET}x.")


def _race(place: Workplace, fix: Fix, clone: Path) -> Race:
    """Fill exf's cache and uv's, and then measure each way once."""
    exhibit = place.folder / f"{fix.fixed}.exf"
    pack = ("pack", "--repo", clone, "--fixed", fix.fixed, *fix.options, "--output", exhibit, "--force")
    place.exf(*pack, "--reruns", 1, "--neighbour-budget", 1).run()
    packed = place.exf(*pack).run()
    by_hand = ByHand(place, exhibit)
    by_hand.install()
    shown = total([by_hand.install(), by_hand.run_tests()])
    return Race(f"{fix.repo} `{fix.fixed[:10]}`", packed, {"by hand": shown}, "wall", None)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_fixes", description=__doc__)
    add = parser.add_argument
    add("fixes", type=Path, metavar="FILE", help='such as {"fixes": [{"repo": "OWNER/NAME", "fixed": "COMMIT"}]}')
    add("--clones", type=Path, required=True, metavar="DIR", help="has each repository, as OWNER+NAME")
    add("--work", type=Path, required=True, metavar="DIR", help="keep the installed exf and its cache here")
    add("--exf", type=Path, metavar="PROGRAM", help="measure this exf, in place of one installed from the clone")
    return parser.parse_args(argv)


if __name__ == "__main__":
    main()
