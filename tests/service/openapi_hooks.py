"""Loaded by Schemathesis; see test_openapi.py."""

import itertools
from base64 import b64encode
from pathlib import Path

import schemathesis

PHOTO = Path("photo.jpg").read_bytes()
turns = itertools.count()


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.method.upper() != "POST" or next(turns) % 2:
        return
    if isinstance(case.query, dict) and "model" in case.query:
        case.query["model"] = "paper"
    if isinstance(case.body, dict):
        case.body = {"image": PHOTO}
        if case.path == "/v1/objects":
            case.body["boxes"] = b'[{"box": [10, 20, 60, 200], "score": 0.5, "class": "person"}]'
        if case.media_type == "application/json":
            case.body = {name: (b64encode(one) if name == "image" else one).decode() for name, one in case.body.items()}
    elif case.media_type == "application/octet-stream":
        case.body = PHOTO
