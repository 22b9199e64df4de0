"""The cues of Table 1 and section 7, a module per family.

A family sums its statistics over each superpixel once. The cues of any segment, and of any pair
of adjacent superpixels, then follow from those sums without another look at the pixels.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

from surface_layout.models.segments.cues.colour import Colour
from surface_layout.models.segments.cues.location import Location
from surface_layout.models.segments.cues.network import NetworkCues
from surface_layout.models.segments.cues.perspective import Perspective
from surface_layout.models.segments.cues.scene_prior import ScenePriorCues
from surface_layout.models.segments.cues.texture import Texture
from surface_layout.models.segments.cues.walls import Walls
from surface_layout.models.segments.measurements import Measurements
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues


class Family(Protocol):
    def of_pairs(self) -> Cues: ...

    def of_segments(self, segments: Segments) -> Cues: ...


FAMILIES: dict[str, Callable[[Measurements], Family]] = {
    "location": Location,
    "colour": Colour,
    "texture": Texture,
    "perspective": Perspective,
    "network": NetworkCues,
    "walls": Walls,
    "scene_prior": ScenePriorCues,
}


class PhotoCues:
    """The chosen families, measured on one scene. A cue's full name is `family.cue`."""

    def __init__(self, measured: Measurements, families: Sequence[str]) -> None:
        self._families = {name: FAMILIES[name](measured) for name in families}

    @cached_property
    def of_pairs(self) -> Cues:
        return self._gather(lambda family: family.of_pairs())

    def of_segments(self, segments: Segments) -> Cues:
        return self._gather(lambda family: family.of_segments(segments))

    def _gather(self, ask: Callable[[Family], Cues]) -> Cues:
        return {
            f"{name}.{cue}": values for name, family in self._families.items() for cue, values in ask(family).items()
        }
