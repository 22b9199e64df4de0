"""Settings for a process of ours that labels photo after photo. The library leaves its host's alone."""

from functools import cache

import cv2
from threadpoolctl import threadpool_limits

from app.allocator import keep_freed_memory


@cache
def prepare_worker() -> None:
    """One thread, because processes share the cores better; and reuse memory between photos."""
    cv2.setNumThreads(1)
    threadpool_limits(1, user_api="blas")
    keep_freed_memory()
