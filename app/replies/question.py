"""What every reply starts from and ends with."""

from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any

import orjson

from app.labeller import SurfaceLayout
from app.limits import MAX_MEGAPIXELS
from app.options import Options
from app.photo import Photo, PhotoSource, read_photo
from app.vision.layout import Layout
from app.vision.resampling import Size
from app.vision.stopwatch import Stopwatch

Reply = dict[str, Any]  # files in it are `bytes`, which JSON carries as base64


@dataclass
class Question:
    """One photo put to one model, with any files that came beside it."""

    labeller: SurfaceLayout
    source: PhotoSource
    attachments: dict[str, bytes] = field(default_factory=dict)
    max_megapixels: float = MAX_MEGAPIXELS
    watch: Stopwatch = field(init=False)
    photo: Photo = field(init=False)
    _layouts: dict[object, Layout] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.watch = Stopwatch()
        self.photo = read_photo(self.source, self.max_megapixels)

    def layout(self, options: Options) -> Layout:
        """Computed once, however many replies are drawn from it."""
        key = options.method, options.seed, options.beta
        if key not in self._layouts:
            self._layouts[key] = self.labeller.label(
                self.photo, method=options.method, seed=options.seed, beta=options.beta, watch=self.watch
            )
        return self._layouts[key]

    def finish(self, parts: Reply) -> Reply:
        model, stages = self.labeller.model, self.watch.milliseconds
        timing = {stage: round(spent, 2) for stage, spent in (stages | {"total": sum(stages.values())}).items()}
        return {
            "model": {"name": model.name, "version": model.version},
            "image": as_size(self.photo.size),
            **parts,
            "timing_ms": timing,
        }


def as_size(size: Size) -> dict[str, int]:
    return {"width": size[0], "height": size[1]}


def to_json(reply: Reply) -> bytes:
    return orjson.dumps(reply, _as_base64, orjson.OPT_SERIALIZE_NUMPY)


def _as_base64(content: bytes) -> str:
    return b64encode(content).decode("ascii")
