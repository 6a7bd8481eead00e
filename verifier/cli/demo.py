"""A tiny fix of exf's own, to pack and verify with nothing else at hand."""

from pathlib import Path

from exhibit_format.errors import CannotRun
from verifier.pack.request import PackRequest
from verifier.sandbox.choose import SandboxName, choose_sandbox

_BUGGY = {"shop.py": "def stock(levels, sku):\n    return levels[sku]\n"}
_FIXED = {
    "shop.py": "def stock(levels, sku):\n    return levels.get(sku, 0)\n",
    "tests/test_shop.py": 'from shop import stock\n\n\ndef test_unknown_sku():\n    assert stock({}, "chair") == 0\n',
}


def write_example(folder: Path) -> PackRequest:
    """Write the example's two states into a folder, and return the request that packs them."""
    for side, files in (("buggy", _BUGGY), ("fixed", _FIXED)):
        for name, text in files.items():
            (folder / side / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / side / name).write_text(text)
    claim = "stock() raises KeyError for an unknown SKU"
    return PackRequest(buggy=str(folder / "buggy"), fixed=str(folder / "fixed"), claim=claim)


def sandbox_for_example() -> tuple[SandboxName, str | None]:
    """Return the sandbox to use, and the reason if there is none.

    The example is exf's own code, so it alone may run without a sandbox unasked.
    """
    try:
        choose_sandbox("auto")
    except CannotRun as error:
        return "none", error.message
    return "auto", None


def altered_copy(exhibit: Path, copy: Path) -> None:
    """Write a copy of an exhibit with one bit changed."""
    data = bytearray(exhibit.read_bytes())
    data[len(data) // 2] ^= 1
    copy.write_bytes(data)
