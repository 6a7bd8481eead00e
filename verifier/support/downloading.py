"""Talk to registries and other services: a session that tries again, and reading an answer of limited size."""

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from exhibit_format.git.objects import CHUNK_BYTES

_RETRIES = 3
_TEMPORARY_STATUSES = (429, 500, 502, 503, 504)
_KEPT_CONNECTIONS = 16  # to one host, which is more than any client uses at a time


def retrying_session(
    *, backoff_seconds: float = 0.5, connect_retries: int = _RETRIES, repeat_posts: bool = False
) -> requests.Session:
    """Return a session that repeats a request after a temporary failure, and gives the last answer if all fail."""
    retries = Retry(
        total=_RETRIES,
        connect=connect_retries,
        backoff_factor=backoff_seconds,
        status_forcelist=_TEMPORARY_STATUSES,
        allowed_methods=None if repeat_posts else Retry.DEFAULT_ALLOWED_METHODS,
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=_KEPT_CONNECTIONS, max_retries=retries))
    return session


def read_within(response: requests.Response, max_bytes: int) -> bytes | None:
    """Return the body of a streamed answer, or None as soon as it proves longer than `max_bytes`."""
    content = bytearray()
    for chunk in response.iter_content(CHUNK_BYTES):
        content += chunk
        if len(content) > max_bytes:
            return None
    return bytes(content)
