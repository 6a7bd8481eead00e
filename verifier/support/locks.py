"""Locks on open files. The system drops one when its file is closed or its holder dies, so none is ever stale."""

import errno
import sys
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt

    import pywintypes
    import win32con
    import win32file
    import winerror

    def lock(file: BinaryIO, *, shared: bool = False, wait: bool = True) -> None:
        """Lock the file. Without `wait`, raise BlockingIOError if another holder is in the way."""
        flags = 0 if shared else win32con.LOCKFILE_EXCLUSIVE_LOCK
        if not wait:
            flags |= win32con.LOCKFILE_FAIL_IMMEDIATELY
        try:
            win32file.LockFileEx(msvcrt.get_osfhandle(file.fileno()), flags, 1, 0, pywintypes.OVERLAPPED())
        except pywintypes.error as error:
            code = errno.EAGAIN if error.winerror == winerror.ERROR_LOCK_VIOLATION else errno.ENOLCK
            raise OSError(code, error.strerror) from None

else:
    import fcntl

    def lock(file: BinaryIO, *, shared: bool = False, wait: bool = True) -> None:
        """Lock the file. Without `wait`, raise BlockingIOError if another holder is in the way."""
        flags = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if not wait:
            flags |= fcntl.LOCK_NB
        fcntl.flock(file, flags)
