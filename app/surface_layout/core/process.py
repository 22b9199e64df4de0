"""Settings for a process of ours that labels photo after photo. The library leaves its host's alone."""

import importlib
import sys
from functools import cache

import cv2
from PIL import Image
from threadpoolctl import threadpool_limits

from surface_layout.core.allocator import keep_freed_memory


@cache
def prepare_worker() -> None:
    """Only networks gain from threads, and they have their own. Memory is reused between photos."""
    cv2.setNumThreads(1)
    threadpool_limits(1, user_api="blas")
    keep_freed_memory()
    _keep_blas_out_of_numba()
    Image.MAX_IMAGE_PIXELS = None  # our own limit, which an operator can set, takes its place


def _keep_blas_out_of_numba() -> None:
    """numba loads SciPy's linear algebra only to see whether it is there. No kernel uses it, and it takes 15 MB."""
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]  # makes its import fail
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]
