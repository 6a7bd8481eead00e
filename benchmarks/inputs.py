"""The work that exf and its peers are given. Whatever is generated has the same bytes every time."""

import hashlib
import random
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.measuring import Command, in_turn

SIDES = ("buggy", "fixed")
TEST = "checks/test_stock.py"
PREDICTION = """\
--- a/shop.py
+++ b/shop.py
@@ -1,2 +1,2 @@
 def stock(levels, sku):
-    return levels[sku]
+    return levels[sku] if sku in levels else 0
"""

_CODE = {
    "buggy": "def stock(levels, sku):\n    return levels[sku]\n",
    "fixed": "def stock(levels, sku):\n    return levels.get(sku, 0)\n",
}
_TEST_CODE = 'from shop import stock\n\n\ndef test_unknown_sku():\n    assert stock({}, "chair") == 0\n'
_PYPROJECT = """\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "shop"
version = "1.0"

[tool.setuptools]
py-modules = ["shop"]
"""
_SLOW_TEST = """

def test_total_{number}():
    levels = dict.fromkeys(range({number}, {number} + 250_000), 2)
    assert sum(stock(levels, sku) for sku in levels) == 500_000
"""
_SLOW_TESTS = 200
_FILES_PER_FOLDER = 3  # Django has about two
_ONE_CHANGED_IN = 100
_PIECE_BYTES = 4 << 20


def add_the_fix(folder: Path) -> None:
    """Both sides get the same small bug, or its fix, so that any pair of trees can be packed."""
    for side in SIDES:
        write_files(folder / side, {"shop.py": _CODE[side].encode(), TEST: _TEST_CODE.encode()})


def small_project(folder: Path) -> None:
    """Each side as a folder, for the peers, and `repo` with both as commits."""
    add_the_fix(folder)
    for side in SIDES:
        write_files(folder / side, {"pyproject.toml": _PYPROJECT.encode()})
    Command(["git", "init", "--quiet", folder / "repo"]).run()
    commit_both_sides(folder, "")


def project_with_slow_tests(folder: Path) -> None:
    """Write the small project's sides, with further tests in its module that pass on both and compute for seconds."""
    add_the_fix(folder)
    module = _TEST_CODE + "".join(_SLOW_TEST.format(number=number) for number in range(_SLOW_TESTS))
    for side in SIDES:
        write_files(folder / side, {"pyproject.toml": _PYPROJECT.encode(), TEST: module.encode()})


def prediction_with(remark: str) -> str:
    """Return `PREDICTION` with a comment. With another remark, it gives a tree that no cache has seen."""
    return f"{PREDICTION.rstrip()}  # {remark}\n"


def commit_both_sides(folder: Path, remark: str) -> None:
    """With another remark, they are trees that no cache has seen."""
    git = ["git", "-C", folder / "repo", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    for side in SIDES:
        shutil.copytree(folder / side, folder / "repo", dirs_exist_ok=True, ignore=shutil.ignore_patterns("*cache*"))
        test = _TEST_CODE if side == "fixed" else ""
        write_files(folder / "repo", {"shop.py": f"{_CODE[side]}# {remark}\n".encode(), TEST: test.encode()})
        in_turn(Command([*git, "add", "--all"]), Command([*git, "commit", "--quiet", "--no-gpg-sign", "-m", side]))


def named_trees(folder: Path, sources: tuple[Path, Path]) -> None:
    for side, source in zip(SIDES, sources, strict=True):
        if source.is_dir():
            shutil.copytree(source, folder / side, ignore=shutil.ignore_patterns(".git", "__pycache__"))
            continue
        with tarfile.open(source) as sdist:
            sdist.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
            sdist.extractall(folder / "sdist")
        (top,) = (folder / "sdist").iterdir()
        top.rename(folder / side)
        (folder / "sdist").rmdir()
    add_the_fix(folder)


def generated_trees(folder: Path, files: int) -> None:
    """`files` counts both sides. As between two releases, few differ; half are tests."""
    text = _source_text(random.Random(0))
    for number in range(files // 2):
        digits = f"{number // _FILES_PER_FOLDER:05d}"
        top, name = ("tests", f"test_{number}.py") if int(digits) % 2 else ("library", f"module_{number}.py")
        path, data = "/".join([top, digits[:2], digits[2:4], digits[4:], name]), next(text)
        write_files(folder / "buggy", {path: data})
        write_files(folder / "fixed", {path: data if number % _ONE_CHANGED_IN else data + b"# changed\n"})
    add_the_fix(folder)


def bulky_trees(folder: Path, size: int) -> None:
    """Each side has the same `size` bytes, of which half are random and half read like source."""
    text, data = _source_text(random.Random(0)), folder / "fixed" / "data"
    for number, start in enumerate(range(0, size, _PIECE_BYTES)):
        length = min(_PIECE_BYTES, size - start)
        piece = bytearray(hashlib.shake_128(b"%d" % number).digest(length // 2))
        while len(piece) < length:
            piece += next(text)
        write_files(data, {f"{number:04d}.dat": bytes(piece[:length])})
    shutil.copytree(data, folder / "buggy" / "data", copy_function=lambda source, to: Path(to).hardlink_to(source))
    add_the_fix(folder)


def _source_text(dice: random.Random) -> Iterator[bytes]:
    """Modules of about 1.5 kB, which compress about as well as real ones."""
    words = ["".join(dice.choices("etaoinshrdlu_", k=dice.randint(3, 12))).strip("_") + "x" for _ in range(2_000)]
    lines = ["{} = {}({}, {})\n".format(*dice.choices(words, k=4)).encode() for _ in range(20_000)]
    while True:
        yield b"".join(dice.choices(lines, k=dice.randint(5, 70)))


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
