"""Keeps glibc from handing big blocks back to the kernel between training steps.

Each step frees and asks again for the same large buffers. By default they are unmapped and faulted in
anew, which takes about a third of a step on a CPU.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -3, -4, -8
_LARGEST_KEPT, _MOST_KEPT = 32 << 20, 256 << 20  # at other times: enough for one prediction's buffers
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """Call before any thread starts: a thread's own heap cannot hold blocks over 64 MB."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)
        _GLIBC.mallopt(_MMAP_THRESHOLD, _LARGEST_KEPT)
        _GLIBC.mallopt(_TRIM_THRESHOLD, _MOST_KEPT)


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    if not _GLIBC:
        yield
        return
    _GLIBC.mallopt(_MMAP_MAX, 0)
    _GLIBC.mallopt(_TRIM_THRESHOLD, -1)  # never
    try:
        yield
    finally:
        _GLIBC.mallopt(_MMAP_MAX, 65536)
        _GLIBC.mallopt(_TRIM_THRESHOLD, _MOST_KEPT)
        _GLIBC.malloc_trim(0)
