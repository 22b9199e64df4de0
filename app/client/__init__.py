"""A client for the service. It needs httpx, websockets, NumPy and Pillow, and nothing else of this package's stack."""

from app.client.http import Client
from app.client.results import LayoutResult, NavigationResult, ServiceError
from app.client.stream import Stream

__all__ = ["Client", "LayoutResult", "NavigationResult", "ServiceError", "Stream"]
