"""HTTP to one server: its token goes to that origin alone, its rate limit is obeyed, and its faults are sorted."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import urljoin

import requests
import urllib3

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.limits import KIB, MIB
from exhibit_format.version import PRODUCER
from verifier.publish.mirror.places import is_loopback, origin_of
from verifier.support.progress import Progress

T = TypeVar("T")

ATTEMPTS = 6
_TIMEOUT_SECONDS = (30, 300)  # to connect, and of silence
_MAX_WAIT_SECONDS = 3700  # Zenodo's longest window is an hour
_MAX_REDIRECTS = 5
_MAX_REPLY_BYTES = 16 * MIB
_READ_BYTES = 64 * KIB
_JSON = "application/vnd.inveniordm.v1+json"  # for plain JSON, Zenodo answers in an older shape
_AGAIN = "run the same command again to resume"


class Transient(CannotRun):
    """A failure that may not happen next time. Whether the server acted on the request is unknown."""

    def __init__(self, message: str) -> None:
        super().__init__("mirror-unavailable", message, _AGAIN)


class Throttled(Transient):
    """A request that the server turned away for its rate limit, and did not act on."""


class Refused(UsageError):
    """A request that the server will not carry out. `code` is the HTTP status, and `said` its own words."""

    code = 0
    said = ""


class Remark(NamedTuple):
    """A fault that the server finds with a field. That of a community's checks can be mere `advice`."""

    text: str
    advice: bool


class Content(Protocol):
    """The body of an upload, which can be read more than once."""

    @property
    def size(self) -> int: ...

    def chunks(self) -> Iterator[bytes]: ...


class Transport:
    """A connection to one server's API. Paths are relative to its `/api`."""

    def __init__(self, base: str, token: str | None, progress: Progress) -> None:
        self.base = base
        self.progress = progress
        self._token = token
        self._resume_at = 0.0
        self._session = requests.Session()
        self._session.trust_env = not is_loopback(base)  # a proxy would see a token sent by plain http
        self._session.headers["User-Agent"] = PRODUCER.replace(" ", "/")

    def close(self) -> None:
        self._session.close()

    def retrying(self, action: Callable[[], T]) -> T:
        """Return the result of an action that is safe to do twice, which is tried again after a transient failure."""
        for attempt in range(ATTEMPTS - 1):
            try:
                return action()
            except Transient as error:
                self.back_off(attempt, error.message)
        return action()

    def back_off(self, attempt: int, why: str) -> None:
        """Say why, and wait twice as long as after the attempt before."""
        self.progress.note(f"{why}; trying again")
        time.sleep(2**attempt)

    def call(self, method: str, path: str, body: object = None, *, content: Content | None = None) -> dict[str, Any]:
        """Make one attempt at a request, and return the JSON object of its answer."""
        headers = {"Accept": _JSON if "/files" not in path else "application/json"}
        if content:
            headers["Content-Type"] = "application/octet-stream"
        with self._reply(method, path, headers, json=body, data=content and _Stream(content)) as reply:
            answer = _json_object(reply)
        if answer is None and reply.status_code != 204:
            raise Transient(f"the answer to {method} {_shown(path)} is not that of an InvenioRDM server")
        return answer or {}

    def get(self, path: str) -> dict[str, Any] | None:
        """Return the JSON object at a path, or None if there is no such thing, or no longer."""
        try:
            return self.retrying(lambda: self.call("GET", path))
        except Refused as error:
            if error.code in (404, 410):
                return None
            raise

    def download(self, path: str, start: int = 0) -> Iterator[bytes]:
        """Yield the bytes of a file from an offset on."""
        headers = {"Accept-Encoding": "identity"}
        if start:
            headers["Range"] = f"bytes={start}-"
        with self._reply("GET", path, headers) as reply:
            skip = 0 if reply.status_code == 206 else start  # a server may ignore the range
            for chunk in reply.iter_content(_READ_BYTES):
                yield chunk[skip:]
                skip = max(0, skip - len(chunk))

    def remarks(self, answer: Mapping[str, Any]) -> list[Remark]:
        """Return the faults that an answer finds with the fields of a record."""
        errors = answer.get("errors")
        if not isinstance(errors, list):
            return []
        remarks = []
        for error in errors:
            if isinstance(error, dict):
                messages = json.dumps(error.get("messages"), ensure_ascii=False)
                text = self._scrubbed(f"{error.get('field')}: {messages}")
                remarks.append(Remark(text, advice=error.get("severity") in ("info", "warning")))
        return remarks

    def _scrubbed(self, text: object) -> str:
        """Return the server's words as one short line, without the token."""
        line = " ".join(str(text).split())
        return (line.replace(self._token, "[token]") if self._token else line)[:400]

    @contextmanager
    def _reply(self, method: str, path: str, headers: Mapping[str, str], **body: Any) -> Iterator[requests.Response]:
        """Yield the successful reply to a request, after any safe redirects."""
        url = f"{self.base}/api{path}"
        what = f"{method} {_shown(path)}"
        try:
            for _ in range(_MAX_REDIRECTS + 1):
                with self._send(method, url, headers, **body) as reply:
                    if reply.is_redirect and method == "GET":
                        url = self._redirected(url, reply.headers["Location"])
                        continue
                    self._check(reply, what)
                    yield reply
                    return
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            # Their text can hold an address that the server chose, so only their kind is told.
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise CannotRun("mirror-unavailable", f"the certificate for {what} is not trusted") from None
            raise Transient(f"{what} to {self.base} failed ({type(error).__name__})") from None
        raise CannotRun("bad-reply", f"{what} is redirected too often")

    def _send(self, method: str, url: str, headers: Mapping[str, str], **body: Any) -> requests.Response:
        """Wait for the rate limit, and send one request."""
        wait = self._resume_at - time.time()
        if wait > _MAX_WAIT_SECONDS:
            raise CannotRun("mirror-unavailable", f"the server asks for a wait of {wait / 3600:.0f} hours", _AGAIN)
        if wait > 0:
            self.progress.note(f"waiting {wait:.0f} s for the server's rate limit")
            time.sleep(wait)
        session = self._session
        request = session.prepare_request(requests.Request(method, url, headers, auth=self._authorise, **body))
        settings = session.merge_environment_settings(url, {}, True, None, None)
        # Straight to the adapter, since a session reads the whole body of a redirect, however large.
        reply = session.get_adapter(url).send(request, timeout=_TIMEOUT_SECONDS, **settings)
        self._resume_at = _resume_time(reply)
        return reply

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Add the token for the server's own origin. As `auth`, this also keeps ~/.netrc from being sent."""
        if self._token and origin_of(request.url or "") == origin_of(self.base):
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _redirected(self, url: str, location: str) -> str:
        """Return where a redirect leads, if that is safe.

        Files may be served from elsewhere, but not in the clear, and not from this machine unless the server is.
        """
        with suppress(ValueError):
            target = urljoin(url, location)
            origin = origin_of(target)
            if origin:
                is_safe = is_loopback(self.base) if is_loopback(target) else origin.scheme == "https"
                if is_safe:
                    return target
        raise CannotRun("bad-reply", "the server redirects to an address that is not safe to follow")

    def _check(self, reply: requests.Response, what: str) -> None:
        """Raise the error that fits a reply's status, unless it is a success."""
        code = reply.status_code
        if 200 <= code < 300:
            return
        message = f"the server answered {code} to {what}"
        if code == 429:
            raise Throttled(message)
        if code >= 500 or code == 408:
            raise Transient(message)
        answer = _json_object(reply) or {}
        parts = [str(answer.get("message") or ""), *(each.text for each in self.remarks(answer))]
        said = self._scrubbed("; ".join(filter(None, parts)))
        message += f": {said}" if said else ""
        if code in (401, 403):
            hint = "check that the token is for this server, and has the scopes deposit:write and deposit:actions"
            error = Refused("not-allowed", message, hint if self._token else "give a token with --token-file")
        else:
            error = Refused("mirror-refused", message)
        error.code = code
        error.said = said
        raise error


class _Stream:
    """A body with a length, which is sent with Content-Length. Some proxies refuse chunked encoding."""

    def __init__(self, content: Content) -> None:
        self._content = content

    def __len__(self) -> int:
        return self._content.size

    def __iter__(self) -> Iterator[bytes]:
        return filter(None, self._content.chunks())


def _json_object(reply: requests.Response) -> dict[str, Any] | None:
    """Return a reply's JSON object, or None if it is too large or holds something else."""
    data = bytearray()
    for chunk in reply.iter_content(_READ_BYTES):
        data += chunk
        if len(data) > _MAX_REPLY_BYTES:
            return None
    try:
        answer = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return answer if isinstance(answer, dict) else None


def _resume_time(reply: requests.Response) -> float:
    """Return the time before which no request may be sent.

    InvenioRDM sends these headers with every answer, so they count only once nothing remains.
    """
    headers = reply.headers
    times = [0.0]
    if reply.status_code in (429, 503) or headers.get("X-RateLimit-Remaining") == "0":
        after = headers.get("Retry-After", "")  # a number of seconds, or a date
        reset = headers.get("X-RateLimit-Reset", "")
        with suppress(ValueError, OverflowError):
            times.append(time.time() + int(after) if after.isdigit() else parsedate_to_datetime(after).timestamp())
        with suppress(ValueError):
            times.append(float(reset) if reply.status_code != 503 else 0)
        if reply.status_code == 429 and not max(times):
            times.append(time.time() + 60)
    return max(times)


def _shown(path: str) -> str:
    return f"/api{path.partition('?')[0]}"
