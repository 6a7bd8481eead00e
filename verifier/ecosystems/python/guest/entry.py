"""Whether a test's own function began to run. A hook can report a pass without ever calling it."""

import sys
import threading
from types import CodeType, FrameType, FunctionType
from typing import Any

# Bound now, since a test may replace them.
_getprofile = sys.getprofile
_setprofile = sys.setprofile
_profile_threads = threading.setprofile


def code_of(item: Any) -> "CodeType | None":
    """Return the code of a test's function, or None if it is no plain function or method, as with a doctest."""
    try:
        function = getattr(item, "function", None)
    except Exception:  # pytest meets the same error in set-up, and reports it there
        return None
    return function.__code__ if type(function) is FunctionType else None


class EntryWatch:
    """A profiler that removes itself as the function begins, so that the test neither sees it nor pays for it."""

    def __init__(self, code: "CodeType | None") -> None:
        self._code = code
        self.waiting = code is not None and _getprofile() is None
        if self.waiting:
            _profile_threads(self._profile)
            _setprofile(self._profile)

    def stop(self) -> None:
        if _getprofile() == self._profile:
            _profile_threads(None)
            _setprofile(None)

    def _profile(self, frame: FrameType, event: str, argument: object) -> None:
        if frame.f_code is self._code or not self.waiting:
            self.waiting = False
            self.stop()
