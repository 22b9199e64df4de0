"""What the server and its own workers send each other over their private pipes."""

import pickle
import struct
from dataclasses import dataclass, field
from typing import Any

from surface_layout.api.options import Options
from surface_layout_client.replies import ModelInfo

HEADER = struct.Struct(">Q")  # the length of the message that follows


@dataclass(frozen=True)
class Greeting:
    models: list[ModelInfo]
    has_compiled: bool


@dataclass(frozen=True)
class Job:
    options: Options  # its type says which reply is wanted
    photo: bytes
    attachments: dict[str, bytes] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)  # fields to put at the head of the reply
    history: bytes | None = None  # for a stream's frame: as the last result gave it, or empty. Only workers read it


@dataclass(frozen=True)
class JobResult:
    body: bytes
    timing_ms: dict[str, float]
    history: bytes | None = None


def pack(message: object) -> bytes:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(content)) + content


def unpack(content: bytes) -> Any:
    return pickle.loads(content)
