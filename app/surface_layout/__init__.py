"""Surface Layout: the 3D layout of a scene from one photo."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surface_layout.library import SurfaceLayout

# ONNX Runtime reports to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.5.1"
__all__ = ["SurfaceLayout"]


def __getattr__(name: str) -> Any:
    """Import on first use: the command line and the client start without the numeric stack."""
    if name == "SurfaceLayout":
        from surface_layout.library import SurfaceLayout

        return SurfaceLayout
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
