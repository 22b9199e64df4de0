"""A client for the Surface Layout service. It needs none of the service's numeric stack."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surface_layout_client.http import Client
    from surface_layout_client.results import LayoutResult, NavigationResult, ServiceError
    from surface_layout_client.stream import Stream

__all__ = ["Client", "LayoutResult", "NavigationResult", "ServiceError", "Stream"]


def __getattr__(name: str) -> Any:
    """Import on first use: the service shares `replies`, and must not pay for the rest."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"Client": "http", "Stream": "stream"}.get(name, "results")
    return getattr(import_module(f"{__name__}.{module}"), name)
