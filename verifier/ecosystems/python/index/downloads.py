"""Download the wheels of a thin exhibit from the user's own index, and its crates with their own cargo."""

from collections.abc import Generator, Iterable
from itertools import chain

from verifier.ecosystems.interfaces import Download
from verifier.ecosystems.layered.packages import Package
from verifier.ecosystems.python.index.client import IndexClient
from verifier.ecosystems.python.index.settings import read_index_settings
from verifier.toolchains.crate_index import published_copies


def downloader() -> Download:
    """Return the `Download` for wheels and crates."""
    client = IndexClient(read_index_settings())

    def download(package: Package) -> Generator[Iterable[bytes], None, None]:
        if not package.path.endswith(".whl"):
            yield from published_copies(package.path)
            return
        for file in chain.from_iterable(client.releases(package.name).values()):
            if file.filename == package.path:
                yield client.chunks(file.url)

    return download
