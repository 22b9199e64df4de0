"""The cues of Table 1 and section 7, a module per family.

A family sums its statistics over each superpixel once. The cues of any segment, and of any pair
of adjacent superpixels, then follow from those sums without another look at the pixels.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

from app.vision.cues.colour import Colour
from app.vision.cues.location import Location
from app.vision.cues.network import NetworkCues
from app.vision.cues.perspective import Perspective
from app.vision.cues.scene_prior import ScenePriorCues
from app.vision.cues.texture import Texture
from app.vision.cues.walls import Walls
from app.vision.scene import Scene
from app.vision.segments import Segments
from app.vision.trees import Cues


class Family(Protocol):
    def of_pairs(self) -> Cues: ...

    def of_segments(self, segments: Segments) -> Cues: ...


FAMILIES: dict[str, Callable[[Scene], Family]] = {
    "location": Location,
    "colour": Colour,
    "texture": Texture,
    "perspective": Perspective,
    "network": NetworkCues,
    "walls": Walls,
    "scene_prior": ScenePriorCues,
}


class SceneCues:
    """The chosen families, measured on one scene. A cue's full name is `family.cue`."""

    def __init__(self, scene: Scene, families: Sequence[str]) -> None:
        self._families = {name: FAMILIES[name](scene) for name in families}

    @cached_property
    def of_pairs(self) -> Cues:
        return self._gather(lambda family: family.of_pairs())

    def of_segments(self, segments: Segments) -> Cues:
        return self._gather(lambda family: family.of_segments(segments))

    def _gather(self, ask: Callable[[Family], Cues]) -> Cues:
        return {
            f"{name}.{cue}": values for name, family in self._families.items() for cue, values in ask(family).items()
        }
