"""Names for the array types, and the one way that kernels are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


class _ForgivingCache(FunctionCache):
    """The cache only saves time, so a damaged or full one must cost only time."""

    saved = 0

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)
            _ForgivingCache.saved += 1


def has_compiled() -> bool:
    """Whether this process has put a kernel into the cache."""
    return _ForgivingCache.saved > 0


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call and keep the machine code on disk, so that a second start is quick."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):  # numba has found no folder that it may write to
        compiled._cache = _ForgivingCache(function)  # what cache=True does with numba's own class
    return cast(Function, compiled)
