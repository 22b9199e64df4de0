"""JSON from clients, in a request's body or a stream's text message, and the files in it."""

import base64
from typing import Any

import orjson

from surface_layout.service.problems import Problem

IMAGE_FIELDS = ("image", "mask")
_MOST_VALUES = 200_000  # room for the most boxes. Each value takes 30 times its two bytes once it is parsed


def read_object(content: bytes) -> dict[str, Any]:
    if sum(content.count(mark) for mark in (b",", b"[", b"{")) > _MOST_VALUES:
        raise Problem(413, f"The JSON is past the limit of {_MOST_VALUES:,} values. Send images in base64.")
    try:
        fields = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise Problem(422, f"The JSON cannot be read: {error}.") from None
    if not isinstance(fields, dict):
        raise Problem(422, "The JSON must be an object.")
    return fields


def as_file(name: str, value: object) -> bytes:
    """An image is base64 or a data URI. Any other file is its text, or the JSON that it would hold."""
    try:
        if name not in IMAGE_FIELDS:
            return value.encode() if isinstance(value, str) else orjson.dumps(value)
        if not isinstance(value, str):
            raise ValueError
        text = (value.partition(",")[2] if value.startswith("data:") else value).encode().translate(None, b" \r\n")
        return base64.b64decode(text + b"=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except orjson.JSONEncodeError:
        raise Problem(422, f"{name}: it is nested too deeply.") from None
    except ValueError:
        raise Problem(422, f"{name}: expected an image file in base64, or a data URI. No URL is fetched.") from None
