import dataclasses
from datetime import datetime

import msgspec
import pytest

from tests.helpers.index import LoopbackIndex, use_only
from verifier.ecosystems.python.plan.resolve import Resolver
from verifier.sandbox.context import Context


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The only index there is."""
    with LoopbackIndex(tmp_path / "published") as served:
        use_only(monkeypatch, PIP_INDEX_URL=served.url, UV_HTTP_RETRIES=0)
        yield served


@pytest.fixture
def resolver(runtime, sandbox, cache):
    """Makes a resolver. `libc` and fields such as `version` describe another runtime, which cannot build."""

    def make(date=None, *, soft=True, cache=cache, libc=runtime.libc, **fields):
        described = dataclasses.replace(runtime, runtime=msgspec.structs.replace(runtime.runtime, **fields), libc=libc)
        moment = date and datetime.fromisoformat(f"{date}T12:00:00Z")
        return Resolver(described, Context(sandbox.name, cache=cache), exclude_newer=moment, date_is_soft=soft)

    return make
