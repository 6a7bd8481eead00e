"""The rows of the benchmark. Each packs what it verifies, with the exf that is being measured."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from benchmarks import inputs, other_languages, peers
from benchmarks.floors import bulk_floor, small_floor, trees_floor
from benchmarks.measuring import Command, Cost, compare, in_turn
from benchmarks.replay_floors import go_floor, python_floors
from benchmarks.results import GROWTH, Growth, Race, Result, Size
from benchmarks.tenfold import tenfold
from benchmarks.workplace import Workplace

_USUAL_FILES, _GIB, _USUAL_MEMBERS = 13_700, 1 << 30, 1_000


def large(place: Workplace) -> Iterator[Result]:
    trees = _large_trees(place)
    exhibit, _ = _pack_trees(place, trees)
    checks = peers.integrity_checks(place, trees)
    rivals = {name: checks[name].run for name in ("bagit", "in-toto", "model-signing", "in-toto-match-products")}
    costs = compare({"exf": place.verify(exhibit, "--no-replay").run, **rivals}, place.scaled(3))
    names = " and ".join(each.name for each in place.trees) if place.trees else "two generated trees"
    files = sum(len(files) for _, _, files in os.walk(trees))
    exf, hashes_alone = costs.pop("exf"), {"in-toto-match-products": costs.pop("in-toto-match-products")}
    yield Race(f"`verify --no-replay`, {names} ({files:,} files)", exf, costs, "cpu", 0.15)
    yield Race("The same, beside in-toto's check of the hashes alone", exf, hashes_alone, "cpu", None)


def small(place: Workplace) -> Iterator[Result]:
    project, exhibit = _small_exhibit(place)
    peer = peers.integrity_checks(place, project)["in-toto-verify"]
    costs = compare({"exf": place.verify(exhibit, "--no-replay").run, "in-toto-verify": peer.run}, place.scaled(15))
    yield Race("`verify --no-replay`, a small exhibit", costs.pop("exf"), costs, "wall", 0.6)


def bulk(place: Workplace) -> Iterator[Result]:
    sizes = place.scaled(_GIB) // GROWTH, place.scaled(_GIB)
    tenth, whole = (_bulky_trees(place, size) for size in sizes)
    openssl = _openssl(whole)
    (few, few_packed), (many, many_packed) = _pack_trees(place, tenth), _pack_trees(place, whole)
    rivals = {"tenth": place.verify(few, "--no-replay"), "exf": place.verify(many, "--no-replay"), "openssl": openssl}
    costs = compare({name: command.run for name, command in rivals.items()}, place.scaled(3))
    work = f"`verify --no-replay`, {sizes[1] >> 20:,} MiB of source, half random"
    yield Race(work, costs["exf"], {"openssl dgst": costs["openssl"]}, "wall", 2.0)
    yield Growth(f"`verify --no-replay`, {sizes[0] >> 20:,} MiB", costs["tenth"], costs["exf"])
    yield Growth(f"`pack --reruns 1`, {sizes[0] >> 20:,} MiB", few_packed, many_packed)


def floors(place: Workplace) -> Iterator[Result]:
    trees = _large_trees(place)
    yield trees_floor(place, _last_exhibit_of(place, trees), peers.integrity_checks(place, trees)["bagit"])
    project, exhibit = _small_exhibit(place)
    yield small_floor(place, exhibit, peers.integrity_checks(place, project)["in-toto-verify"])
    bulky = _bulky_trees(place, place.scaled(_GIB))
    yield bulk_floor(place, _last_exhibit_of(place, bulky), _openssl(bulky))


def warm(place: Workplace) -> Iterator[Result]:
    project, exhibit = _small_exhibit(place)
    verify, ten_runs = place.verify(exhibit), partial(in_turn, *peers.plain_pytest(place, project) * 5)
    in_turn(verify, *peers.plain_pytest(place, project))
    costs = compare({"exf": verify.run, "ten pytest runs": ten_runs}, place.scaled(3))
    yield Race("`verify`, warm cache, 5 + 5 runs", costs.pop("exf"), costs, "wall", 0.7)


def languages(place: Workplace) -> Iterator[Result]:
    for name, language in other_languages.LANGUAGES.items():
        project, exhibit = _exhibit_in(place, name)
        verify, one_run_a_side = place.verify(exhibit), language.plain_runs(project)
        in_turn(verify, *one_run_a_side)
        rivals = {"exf": verify.run, f"ten runs of `{name}`": partial(in_turn, *one_run_a_side * 5)}
        costs = compare(rivals, place.scaled(3))
        yield Race(f"`verify`, warm cache, 5 + 5 runs, {language.title}", costs.pop("exf"), costs, "wall", 0.8)


def grading(place: Workplace) -> Iterator[Result]:
    project, exhibit = _small_exhibit(place)
    patch = place.folder / "prediction.diff"
    patch.write_text(inputs.PREDICTION)
    retest = place.exf("retest", exhibit, "--patch", patch, "--reruns", 1)
    _, on_the_fix = peers.plain_pytest(place, project)
    in_turn(retest, on_the_fix)
    costs = compare({"exf": retest.run, "one pytest run": on_the_fix.run}, place.scaled(5))
    yield Race("`retest --patch --reruns 1`, a test that takes no time", costs.pop("exf"), costs, "wall", 1.3)
    yield _grading_of_slow_tests(place)


def _grading_of_slow_tests(place: Workplace) -> Race:
    project, exhibit = place.kept("slow-tests", inputs.project_with_slow_tests), place.folder / "slow-tests.exf"
    sides = ("--buggy", project / "buggy", "--fixed", project / "fixed")
    _pack(place, exhibit, *sides, "--test", f"{inputs.TEST}::test_unknown_sku", "--reruns", 1).run()
    patch = place.folder / "new-prediction.diff"

    def new_prediction() -> Cost:
        patch.write_text(inputs.prediction_with(os.urandom(8).hex()))
        return place.exf("retest", exhibit, "--patch", patch, "--reruns", 1).run()

    _, on_the_fix = peers.plain_pytest(place, project)
    costs = compare({"exf": new_prediction, "one pytest run": on_the_fix.run}, place.scaled(3))
    return Race(
        "`retest --patch --reruns 1`, a new patch and 201 generated tests", costs.pop("exf"), costs, "wall", 1.3
    )


def cold(place: Workplace) -> Iterator[Result]:
    project, exhibit = _small_exhibit(place)
    bundle = _small_bundle(place, project)
    rivals = {
        "exf": lambda: place.verify(exhibit, "--reruns", 1, home=place.emptied("empty-home")).run(),
        "reprounzip": partial(peers.reprounzip_run, place, bundle),
    }
    costs = compare(rivals, place.scaled(3))
    yield Race("`verify --reruns 1`, empty cache", costs.pop("exf"), costs, "wall", 0.7)


def replay_floors(place: Workplace) -> Iterator[Result]:
    project, exhibit = _small_exhibit(place)
    yield from python_floors(place, project, exhibit, _small_bundle(place, project))
    yield go_floor(place, *_exhibit_in(place, "go"))


def pack(place: Workplace) -> Iterator[Result]:
    project, exhibit = _small_exhibit(place)
    command, bundle = _pack(place, exhibit, "--repo", project / "repo"), place.folder / "small.rpz"

    def new_fix() -> Cost:
        inputs.commit_both_sides(project, os.urandom(8).hex())
        return command.run()

    rivals = {"new": new_fix, "again": command.run, "reprozip": partial(peers.reprozip_pack, place, project, bundle)}
    costs = compare(rivals, place.scaled(2))
    peer = {"reprozip": costs["reprozip"]}
    yield Race("`pack`, warm cache, the same fix again", costs["again"], peer, "wall", 0.35)
    yield Race("`pack`, warm cache, a new fix to build", costs["new"], peer, "wall", 0.35)
    yield Size("Size of the small exhibit", exhibit.stat().st_size, "reprozip", bundle.stat().st_size, 0.66)


def files(place: Workplace) -> Iterator[Result]:
    count = place.scaled(_USUAL_FILES)
    (few, few_packed), (many, many_packed) = (
        _pack_trees(place, _generated_trees(place, each)) for each in (count, GROWTH * count)
    )
    rivals = {"few": place.verify(few, "--no-replay").run, "many": place.verify(many, "--no-replay").run}
    yield Growth(f"`verify --no-replay`, {count:,} generated files", *compare(rivals, place.scaled(3)).values())
    yield Growth(f"`pack --reruns 1`, {count:,} generated files", few_packed, many_packed)


def collection(place: Workplace) -> Iterator[Result]:
    from benchmarks.many_members import CURATOR, write_collection

    def verified(members: int) -> Cost:
        folder = place.kept(f"collection-{members}", partial(write_collection, members=members))
        return place.exf("verify", folder, "--no-replay", "--json", "--signer", CURATOR.public_key.fingerprint).run()

    count = place.scaled(_USUAL_MEMBERS)
    yield Growth(f"`verify --no-replay`, a collection of {count:,}", verified(count), verified(GROWTH * count))


ROWS: dict[str, Callable[[Workplace], Iterator[Result]]] = {
    row.__name__: row
    for row in (
        large,
        small,
        bulk,
        floors,
        warm,
        languages,
        grading,
        cold,
        replay_floors,
        pack,
        files,
        collection,
        tenfold,
    )
}


def _large_trees(place: Workplace) -> Path:
    if not place.trees:
        return _generated_trees(place, place.scaled(_USUAL_FILES))
    name = "trees-" + hashlib.sha256(repr(place.trees).encode()).hexdigest()[:8]
    return place.kept(name, partial(inputs.named_trees, sources=place.trees))


def _bulky_trees(place: Workplace, size: int) -> Path:
    return place.kept(f"bulk-{size}", partial(inputs.bulky_trees, size=size))


def _openssl(trees: Path) -> Command:
    return Command(["openssl", "dgst", "-sha256", *sorted((trees / "fixed" / "data").iterdir())])


def _last_exhibit_of(place: Workplace, trees: Path) -> Path:
    """Return the exhibit that an earlier row made of these trees, or else a new one."""
    exhibit = place.folder / f"{trees.name}.exf"
    return exhibit if exhibit.exists() else _pack_trees(place, trees)[0]


def _generated_trees(place: Workplace, count: int) -> Path:
    return place.kept(f"files-{count}", partial(inputs.generated_trees, files=count))


@cache
def _small_exhibit(place: Workplace) -> tuple[Path, Path]:
    project, exhibit = place.kept("small", inputs.small_project), place.folder / "small.exf"
    _pack(place, exhibit, "--repo", project / "repo").run()
    return project, exhibit


def _small_bundle(place: Workplace, project: Path) -> Path:
    return place.kept("bundle", lambda folder: peers.reprozip_pack(place, project, folder / "fix.rpz")) / "fix.rpz"


@cache
def _exhibit_in(place: Workplace, language_name: str) -> tuple[Path, Path]:
    language, name = other_languages.LANGUAGES[language_name], f"small-{language_name}"
    project, exhibit = place.kept(name, language.write), place.folder / f"{name}.exf"
    sides = ("--buggy", project / "buggy", "--fixed", project / "fixed", "--test", language.test)
    place.exf("pack", *sides, "--output", exhibit, "--force").run()
    return project, exhibit


def _pack_trees(place: Workplace, trees: Path) -> tuple[Path, Cost]:
    exhibit = place.folder / f"{trees.name}.exf"
    _small_exhibit(place)  # so that the interpreter and pytest are in the cache
    options = ["--buggy", trees / "buggy", "--fixed", trees / "fixed", "--test", inputs.TEST, "--no-build"]
    return exhibit, _pack(place, exhibit, *options, "--reruns", 1).run()


def _pack(place: Workplace, exhibit: Path, *options: object) -> Command:
    return place.exf("pack", *options, "--python", sys.executable, "--output", exhibit, "--force")
