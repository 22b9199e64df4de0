"""The network among the cues: a vision transformer, and a head that adds fine detail."""

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.hardware import Hardware
from surface_layout.core.resampling import Size, resize, size_of, size_with_area
from surface_layout.geometry.lines import half_extent
from surface_layout.models.network.outputs import NetworkOutput
from surface_layout.models.network.session import Session, as_tensor

PATCH = 14  # pixels per token, as the backbone sees the photo
DETAIL = 16  # pixels per token, as the head's fine-detail branch sees it


def to_input(rgb: Bytes, grid: Size, pixels_per_token: int) -> Floats:
    return as_tensor(resize(rgb, (grid[0] * pixels_per_token, grid[1] * pixels_per_token)))


class Transformer:
    def __init__(self, backbone: bytes, head: bytes, tokens: int, hardware: Hardware) -> None:
        self._backbone, self._head = Session(backbone, hardware), Session(head, hardware)
        self._tokens = tokens

    def __call__(self, rgb: Bytes) -> NetworkOutput:
        grid = size_with_area(size_of(rgb), self._tokens, shortest=4)
        detail = resize(rgb, (grid[0] * DETAIL, grid[1] * DETAIL))
        features = self._backbone(photo=to_input(detail, grid, PATCH))["features"]
        outputs = self._head(features=features, detail=to_input(detail, grid, DETAIL))
        return NetworkOutput.of(outputs, half_extent(rgb))
