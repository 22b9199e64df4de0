"""One photo, or one frame of a recording, on its way to a model."""

from dataclasses import dataclass
from pathlib import Path

from surface_layout.core.arrays import Bytes


@dataclass(frozen=True)
class Frame:
    """What a recording says about one of its frames."""

    number: int
    stamp_ns: int
    camera: bytes | None = None  # a CameraInfo, as JSON
    rectified: bool = False

    @property
    def stamp(self) -> dict[str, int]:
        return dict(zip(("sec", "nanosec"), divmod(self.stamp_ns, 10**9), strict=True))


@dataclass(frozen=True)
class Picture:
    name: Path  # relative; where its output belongs
    fingerprint: str
    content: bytes | Bytes
    frame: Frame | None = None

    @property
    def number(self) -> int:
        """The fingerprint in 64 bits."""
        return int(self.fingerprint[:16], 16)


@dataclass(frozen=True)
class Sampling:
    """Which frames of a recording to take."""

    every: int = 1
    topic: str | None = None  # of a bag's images
    frames: int | None = None  # at most
