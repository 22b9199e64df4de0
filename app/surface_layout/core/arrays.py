"""Names for the array types, and the one way that kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first call and keep the machine code on disk, so that a second start is quick."""
    compile_ = partial(numba.njit, nogil=True, error_model="numpy")
    try:
        return cast(_Function, compile_(cache=True)(function))
    except RuntimeError:  # numba has found no folder that it may write to
        return cast(_Function, compile_()(function))
