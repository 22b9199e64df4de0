"""Settings for a process of ours that labels photo after photo. The library leaves its host's alone."""

import ctypes
import platform
from functools import cache

import cv2
from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def prepare_worker() -> None:
    """One thread, because processes share the cores better; and reuse memory between photos."""
    cv2.setNumThreads(1)
    threadpool_limits(1, user_api="blas")
    keep_freed_memory(64 << 20)


def keep_freed_memory(limit: int) -> None:
    """By default glibc hands each large array back to the kernel, and pays page faults for the next."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, limit)
