"""What the method needs from a collection of scenes (Divvala, Efros and Hebert)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from surface_layout.core.arrays import Bytes, Floats


@dataclass(frozen=True)
class Prior:
    """Coarse maps over the whole photo, averaged over scenes that look like it."""

    surfaces: Floats  # (8, g, g): the probability of each Surface
    cues: Floats  # (18, g, g): R, G and B, then the 15 filters' mean absolute responses
    evidence: Floats | None = None  # (answers, g, g): log likelihood ratios, from the matches' look-alike places


class SceneCollection(Protocol):
    folder: Path
    version: str

    def prior(self, rgb: Bytes, matches: int, *, transfer: bool) -> Prior: ...
