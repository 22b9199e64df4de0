"""The horizon, in centred coordinates: the origin is the photo's centre, and its longer side has length 1."""

from dataclasses import dataclass

from surface_layout.core.arrays import Floats

MERE_GUESS = 0.1  # a horizon with this spread is no better than the middle row


@dataclass(frozen=True)
class Horizon:
    """The line y = offset + slope · x; `spread` is the standard error of `offset`."""

    offset: float
    slope: float
    spread: float

    def at(self, x: Floats) -> Floats:
        return self.offset + self.slope * x
