"""From each endpoint's options to the function that answers it."""

from collections.abc import Callable, Mapping
from typing import Any

from surface_layout.api.applications import cutout_reply, objects_reply, popup_reply
from surface_layout.api.encoding import to_json
from surface_layout.api.layout import layout_reply
from surface_layout.api.navigation import navigation_reply
from surface_layout.api.options import (
    CutoutOptions,
    LayoutOptions,
    NavigationOptions,
    ObjectsOptions,
    Options,
    PopupOptions,
)
from surface_layout.api.request import Request

ENDPOINTS: dict[type[Options], Callable[[Request, Any], Mapping[str, Any] | bytes]] = {
    LayoutOptions: layout_reply,
    NavigationOptions: navigation_reply,
    CutoutOptions: cutout_reply,
    PopupOptions: popup_reply,
    ObjectsOptions: objects_reply,
}


def respond(request: Request, options: Options, **first_fields: Any) -> bytes:
    """The body of the reply: a file, or JSON that begins with `first_fields`."""
    reply = ENDPOINTS[type(options)](request, options)
    return reply if isinstance(reply, bytes) else to_json({**first_fields, **reply})
