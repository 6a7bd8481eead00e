"""Compares an exhibit's wheels with what the verifier's own index lists under the same file names."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from exhibit_format.model.environment import Wheel
from verifier.ecosystems.python.index.client import PARALLEL_REQUESTS, IndexClient, IndexFile
from verifier.ecosystems.python.index.settings import read_index_settings

Result = Literal["matches", "differs", "not-listed", "built"]


@dataclass(frozen=True)
class IndexFinding:
    filename: str
    result: Result


def check_index(wheels: Sequence[Wheel]) -> list[IndexFinding]:
    client = IndexClient(read_index_settings())
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(lambda wheel: IndexFinding(wheel.filename, _compare(wheel, client)), wheels))


def _compare(wheel: Wheel, client: IndexClient) -> Result:
    if wheel.built:
        return "built"
    releases = client.releases(wheel.filename.partition("-")[0])
    listed = [file for files in releases.values() for file in files if file.filename == wheel.filename]
    if not listed:
        return "not-listed"
    return "matches" if any(_sha256(file, client) == wheel.sha256 for file in listed) else "differs"


def _sha256(file: IndexFile, client: IndexClient) -> str:
    if file.sha256:
        return file.sha256
    digest = hashlib.sha256()
    for chunk in client.chunks(file.url):
        digest.update(chunk)
    return digest.hexdigest()
