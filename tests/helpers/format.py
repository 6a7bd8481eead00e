from contextlib import contextmanager

import pytest
from hypothesis import settings

from exhibit_format import Rejected, TrustPolicy, open_exhibit

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)


def opened(path):
    return open_exhibit(path, trust=TrustPolicy(any_signer=True))


@contextmanager
def refused(reason, kind=Rejected):
    with pytest.raises(kind) as caught:
        yield caught
    assert caught.value.reason == reason, caught.value
