"""Compare an exhibit's wheels with what the verifier's own index lists under the same file names."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

from exhibit_format.model.environment import Wheel
from verifier.ecosystems.interfaces import IndexResult
from verifier.ecosystems.python.index.client import PARALLEL_REQUESTS, IndexClient, IndexFile
from verifier.ecosystems.python.index.settings import read_index_settings


@dataclass(frozen=True)
class IndexFinding:
    """How one wheel compares with the index."""

    filename: str
    result: IndexResult


def check_index(wheels: Sequence[Wheel]) -> list[IndexFinding]:
    """Return a finding for each wheel, in order."""
    client = IndexClient(read_index_settings())
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(lambda wheel: IndexFinding(wheel.filename, _compare(wheel, client)), wheels))


def _compare(wheel: Wheel, client: IndexClient) -> IndexResult:
    if wheel.built:
        return "built"
    releases = client.releases(wheel.filename.partition("-")[0])
    listed = [file for file in chain.from_iterable(releases.values()) if file.filename == wheel.filename]
    if not listed:
        return "not-listed"
    return "matches" if any(_sha256(file, client) == wheel.sha256 for file in listed) else "differs"


def _sha256(file: IndexFile, client: IndexClient) -> str:
    """Return the hash that the index lists for a file, or if it lists none, that of the file's bytes."""
    if file.sha256:
        return file.sha256
    digest = hashlib.sha256()
    for chunk in client.chunks(file.url):
        digest.update(chunk)
    return digest.hexdigest()
