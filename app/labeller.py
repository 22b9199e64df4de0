"""The one way in: every interface labels a photo through this class."""

import os
from pathlib import Path

from app.options import Method, Options, checked
from app.photo import Photo, PhotoSource, read_photo
from app.store import open_model
from app.vision.inference import infer
from app.vision.layout import Layout
from app.vision.model import Model
from app.vision.stopwatch import Stopwatch


class SurfaceLayout:
    """Labels photos with one model: a shipped one by name, or any by its folder."""

    def __init__(self, model: str | os.PathLike[str] | Model = "default", *, index: Path | None = None) -> None:
        """`index` takes the place of the model's own scene index."""
        self.model = model if isinstance(model, Model) else open_model(model, index)

    def label(
        self,
        photo: PhotoSource | Photo,
        *,
        method: Method = "multiple",
        seed: int = 0,
        beta: float = 1.0,
        watch: Stopwatch | None = None,
    ) -> Layout:
        """Label a path, encoded bytes or an RGB uint8 array. The options are those of /v1/layout."""
        checked(Options, {"method": method, "seed": seed, "beta": beta})
        watch = watch or Stopwatch()
        photo = photo if isinstance(photo, Photo) else read_photo(photo)
        watch.lap("decode")
        return infer(photo.rgb, photo.size, self.model, method, seed, beta, watch)
