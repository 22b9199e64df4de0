"""The one way in: every interface labels a photo through this class."""

import os

from app.errors import OptionError
from app.limits import MAX_SEED
from app.photo import Photo, PhotoSource, read_photo
from app.store import open_model
from app.vision.inference import infer
from app.vision.layout import Layout
from app.vision.model import Model
from app.vision.stopwatch import Stopwatch


class SurfaceLayout:
    """Labels photos with one model: a shipped one by name, or any by its folder."""

    def __init__(self, model: str | os.PathLike[str] | Model = "default") -> None:
        self.model = model if isinstance(model, Model) else open_model(model)

    def label(self, photo: PhotoSource | Photo, *, seed: int = 0, watch: Stopwatch | None = None) -> Layout:
        """Label a path, encoded bytes or an RGB uint8 array. `seed` starts the random segmentations."""
        if not 0 <= seed <= MAX_SEED:
            raise OptionError(f"seed is {seed}; it must be from 0 to {MAX_SEED}.")
        watch = watch or Stopwatch()
        photo = photo if isinstance(photo, Photo) else read_photo(photo)
        watch.lap("decode")
        return infer(photo.rgb, photo.size, self.model, seed, watch)
