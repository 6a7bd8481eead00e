"""How the integrity check of a collection grows with it: python -m benchmarks.collection_scale [SMALL LARGE]

Prints one line of JSON for each size. Run it from the root of a clone, since it borrows the tests' small exhibit.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from exhibit_format import in_toto
from exhibit_format.archive import write_archive
from exhibit_format.keys import Signer
from exhibit_format.statement import EXHIBIT_TYPE, subjects
from exhibit_format.writer import assemble
from tests.support.exhibits import key, small_draft
from verifier.collection import add_to_collection


def exhibits(scratch: Path, numbers: range, signer: Signer) -> Iterator[tuple[Path, str]]:
    """Each has its own claim and signature over the same packs. A verifier shares no work between them for that."""
    draft, path = small_draft(scratch), scratch / "next.exf"
    predicate, blobs = assemble(draft, signer, scratch)
    data = {digest: list(blob.chunks()) for digest, blob in blobs.items()}
    for number in numbers:
        own = replace(predicate, claim=replace(predicate.claim, text=f"bug {number}"))
        with path.open("w+b") as file:
            write_archive(file, in_toto.sign_statement(EXHIBIT_TYPE, subjects(draft.states), own, signer), data, {})
        yield path, f"bug-{number}"


def measure_verify(folder: Path, signer: Signer, scratch: Path) -> dict[str, float]:
    argv = [sys.executable, "-m", "verifier", "verify", str(folder), "--no-replay", "--json"]
    argv += ["--signer", signer.public_key.fingerprint]
    environment, start = os.environ | {"EXF_HOME": str(scratch / "home")}, time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"exf verify ended with the wait status {status}")
    return {
        "wall_seconds": round(time.perf_counter() - start, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": round(usage.ru_maxrss * 1024 / 1e6, 1),
    }


def measure_adding(folder: Path, number: int, signer: Signer, scratch: Path) -> dict[str, float]:
    before = _stamps(folder)
    start = time.process_time()
    add_to_collection(folder, exhibits(scratch, range(number, number + 1), signer), signer)
    seconds, after = time.process_time() - start, _stamps(folder)
    return {"add_one_cpu_seconds": round(seconds, 3), "rewritten": sum(after[name] != before[name] for name in before)}


def _stamps(folder: Path) -> dict[str, tuple[int, int]]:
    return {each.name: (each.inode(), each.stat().st_mtime_ns) for each in os.scandir(folder / "members")}


def main(sizes: list[int]) -> None:
    signer = key("curator")
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            scratch, folder = Path(name), Path(name, "collection")
            add_to_collection(folder, exhibits(scratch, range(size), signer), signer)
            figures = measure_verify(folder, signer, scratch) | measure_adding(folder, size, signer, scratch)
            print(json.dumps({"members": size} | figures), flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1_000, 10_000])
