"""Keep glibc's allocator from holding on to memory that exf has freed."""

import ctypes
import platform

from exhibit_format.limits import MIB

# The numbers of the settings, from malloc.h.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8

_LARGE_BLOCK_BYTES = MIB + MIB // 8  # above the size of a chunk, since each of those would otherwise cost page faults


def release_freed_memory() -> None:
    """From now on, have large blocks go back to the system when they are freed, and all threads share one heap.

    By default each thread has a heap of its own, which keeps the maps of a large tree long after they were freed.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_ARENA_MAX, 1)
    libc.mallopt(_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
    libc.mallopt(_TRIM_THRESHOLD, 4 * _LARGE_BLOCK_BYTES)
