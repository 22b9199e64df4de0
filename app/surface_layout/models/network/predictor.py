"""A network alone as a Predictor."""

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes
from surface_layout.core.hardware import Hardware
from surface_layout.core.layout import Layout
from surface_layout.core.photo import Photo
from surface_layout.core.resampling import size_of, size_with_area
from surface_layout.core.stopwatch import Stopwatch
from surface_layout.errors import OptionError
from surface_layout.geometry.lines import half_extent
from surface_layout.models.model import Model
from surface_layout.models.network.outputs import NetworkOutput
from surface_layout.models.network.session import Session, as_tensor
from surface_layout.models.predictor import Predictor

NETWORK = "network.onnx"
CELL = 32  # the sides of the network's input are multiples of this


class NetworkPredictor(Predictor):
    def __init__(self, model: Model, hardware: Hardware) -> None:
        self.model = model
        self._session = Session(model.files[NETWORK], hardware)

    def _infer(self, photo: Photo, watch: Stopwatch, method: str, seed: int, beta: float) -> tuple[Layout, Bytes]:
        if method != "multiple":
            raise OptionError(f"method: {self.model.name} is a network alone, and has no segments for {method}.")
        reduced = reduce_to_input(photo.rgb, self.model.parameters.working_pixels)
        output = NetworkOutput.of(self._session(photo=as_tensor(reduced)), half_extent(photo.rgb))
        watch.lap("network")
        layout = Layout(
            output.surfaces, photo.size, output.horizon, terrains=output.terrain, furniture=output.furniture
        )
        return layout, reduced


def reduce_to_input(rgb: Bytes, pixels: int) -> Bytes:
    """Halvings and then one linear step: as smooth as the training views, and far quicker than averaging areas."""
    columns, rows = size_with_area(size_of(rgb), pixels / CELL**2, shortest=2)
    while rgb.shape[1] > 2 * CELL * columns and rgb.shape[0] > 2 * CELL * rows:
        rgb = np.asarray(cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2)))
    return np.asarray(cv2.resize(rgb, (CELL * columns, CELL * rows)))
