"""What every kind of model does: turn a photo into a Layout."""

from abc import ABC, abstractmethod
from dataclasses import replace

from surface_layout.core.arrays import Bytes
from surface_layout.core.classes import Surface
from surface_layout.core.horizon import MERE_GUESS
from surface_layout.core.layout import Layout
from surface_layout.core.photo import Photo
from surface_layout.core.stopwatch import Stopwatch
from surface_layout.models.blank_frames import shows_a_scene
from surface_layout.models.model import Model


class Predictor(ABC):
    """A model, loaded onto its hardware. `store.open_predictor` chooses the kind by the model's manifest."""

    model: Model

    def predict(self, photo: Photo, watch: Stopwatch, *, method: str, seed: int, beta: float) -> Layout:
        """Whatever the model says, a frame that shows no scene has no ground and no horizon."""
        layout, reduced = self._infer(photo, watch, method, seed, beta)
        if not shows_a_scene(photo.rgb if photo.rgb.size < reduced.size else reduced):
            layout.surfaces[Surface.OTHER_SUPPORT] += layout.surfaces[Surface.GROUND]
            layout.surfaces[Surface.GROUND] = 0
            layout = replace(layout, shows_scene=False, horizon=None)
        if layout.horizon and layout.horizon.spread >= MERE_GUESS:
            layout = replace(layout, horizon=None)
        watch.lap("maps")
        return layout

    @abstractmethod
    def _infer(self, photo: Photo, watch: Stopwatch, method: str, seed: int, beta: float) -> tuple[Layout, Bytes]:
        """The model's own answer, and the pixels at the size that it looked at."""
