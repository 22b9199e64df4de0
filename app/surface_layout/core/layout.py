"""The result of the method, and the 8-bit maps that clients receive."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from surface_layout.core.arrays import Bools, Bytes, Floats, Ints, kernel
from surface_layout.core.classes import SUBCLASS_NAMES, VERTICAL, Label, MainLabel, Surface
from surface_layout.core.horizon import Horizon
from surface_layout.core.limits import DEFAULT_MAP_SIZE
from surface_layout.core.resampling import Size, resize, size_of, size_within
from surface_layout.errors import OptionError

NO_TERRAIN = "This model does not know terrain, so it takes neither `terrain` nor `drive_on`. Use default or fast."
# As bytes, so that the kernel below is vectorised.
_MAIN_SUPPORT, _MAIN_VERTICAL, _MAIN_SKY = map(np.uint8, MainLabel)
_SUPPORT, _LEFT, _CENTER, _RIGHT, _POROUS, _SOLID, _SKY = map(np.uint8, Label)


@dataclass(frozen=True)
class Maps:
    """(h, w) uint8 arrays. In `confidence`, 255 is 1.0."""

    confidence: dict[str, Bytes]  # support, vertical, sky; left, center, right, porous, solid; navigable
    main: Bytes  # MainLabel ids
    full: Bytes  # Label ids

    @property
    def size(self) -> Size:
        return self.main.shape[1], self.main.shape[0]


@dataclass(frozen=True)
class Layout:
    surfaces: Floats  # (8, h, w) at the working resolution: the probability of each Surface
    photo_size: Size
    horizon: Horizon | None = None
    shows_scene: bool = True  # false for a blank frame, a covered lens or noise; then nothing is navigable
    superpixels: Ints | None = None  # (h, w)
    segmentations: Ints | None = None  # (k, superpixels)
    scene_prior: Floats | None = None  # like `surfaces`, but coarse: the average of similar scenes
    terrains: Floats | None = None  # (5, h, w), coarse: the probability of each of TERRAINS, if this is ground
    furniture: Floats | None = None  # (h, w), coarse: that other support is a furniture top, and not water or stairs
    hidden: Bools | None = None  # at the default map size: where the robot's own body fills the view
    free_limit: Bytes | None = None  # (h, w): earlier frames allow no higher confidence than this to count as free

    @property
    def horizon_rows(self) -> tuple[float, float] | None:
        """The horizon's row at the photo's left and right edge."""
        if self.horizon is None:
            return None
        width, height = self.photo_size
        side = max(width, height)
        left, right = self.horizon.at(np.array([-0.5, 0.5]) * width / side) * side + height / 2
        return float(left), float(right)

    def map_size(self, max_size: int | None = None) -> Size:
        return size_within(self.photo_size, max_size or DEFAULT_MAP_SIZE)

    def maps(self, max_size: int | None = None) -> Maps:
        """Confidence and label maps at the photo's size, or shrunk to a longer side of `max_size` (default 1024)."""
        up_to = [resize(plane, self.map_size(max_size)) for plane in self._running_sums]
        if self.hidden is not None:  # the robot is solid
            up_to = [self._unless_hidden(plane, 255 * (i == Surface.SOLID)) for i, plane in enumerate(up_to)]
        for i in range(1, len(up_to)):  # so that no rounding inside resize can make a difference negative
            up_to[i] = np.maximum(up_to[i], up_to[i - 1])
        support, not_sky = up_to[Surface.OTHER_SUPPORT], up_to[Surface.SOLID]
        subclasses = [up_to[surface] - up_to[surface - 1] for surface in VERTICAL]
        confidence = {"support": support, "vertical": not_sky - support, "sky": 255 - not_sky}
        main, full = _choose(*confidence.values(), *subclasses)
        confidence |= dict(zip(SUBCLASS_NAMES, subclasses, strict=True))
        return Maps({**confidence, "navigable": up_to[Surface.GROUND]}, main, full)

    def free_confidence(self, surface: str = "navigable") -> Bytes:
        """The `navigable` or the `support` map at the default size, without the cost of the others."""
        if surface not in self._free:
            self._free[surface] = self._unless_hidden(resize(self.free_plane(surface), self.map_size()))
        return self._free[surface]

    def free_plane(self, surface: str) -> Bytes:
        """The same at the working resolution, and whatever is hidden."""
        last = {"navigable": Surface.GROUND, "support": Surface.OTHER_SUPPORT}[surface]
        plane = _to_bytes(self.surfaces[: last + 1].sum(axis=0) * self.shows_scene)
        return plane if self.free_limit is None else np.minimum(plane, self.free_limit)

    def terrain_map(self, max_size: int | None = None) -> Bytes:
        """The likeliest terrain's id wherever `navigable` is over a half, and 0 elsewhere."""
        if self.terrains is None:
            raise OptionError(NO_TERRAIN)
        size = self.map_size(max_size)
        ids, best = np.zeros(size[::-1], np.uint8), np.zeros(size[::-1], np.uint8)
        for number, plane in enumerate(self.terrains, start=1):
            confidence = resize(_to_bytes(plane), size)
            ids = np.maximum(ids, (confidence > best) * np.uint8(number))
            best = np.maximum(best, confidence)
        return self._unless_hidden(ids * (resize(self._running_sums[Surface.GROUND], size) > 127))

    def hidden_at(self, size: Size) -> Bools:
        """A pixel is hidden if any part of it is."""
        if self.hidden is None:
            return np.zeros(size[::-1], bool)
        return self.hidden if size == self.map_size() else resize(self.hidden * np.uint8(255), size) > 0

    def _unless_hidden(self, plane: Bytes, value: int = 0) -> Bytes:
        return plane if self.hidden is None else np.where(self.hidden_at(size_of(plane)), np.uint8(value), plane)

    @cached_property
    def _free(self) -> dict[str, Bytes]:
        return {}

    @cached_property
    def _running_sums(self) -> list[Bytes]:
        """Rounding and resizing running sums, not the classes, makes the maps add up exactly."""
        total = np.zeros_like(self.surfaces[0])
        sums = []
        for plane in self.surfaces[:-1]:
            total += plane
            sums.append(_to_bytes(total))
        return sums


def _to_bytes(probability: Floats) -> Bytes:
    return cast(Bytes, cv2.convertScaleAbs(probability, alpha=255))


@kernel
def _choose(
    support: Bytes, vertical: Bytes, sky: Bytes, left: Bytes, center: Bytes, right: Bytes, porous: Bytes, solid: Bytes
) -> tuple[Bytes, Bytes]:
    """The likeliest main class, then the likeliest subclass; of equals, the first."""
    main, full = np.empty_like(support), np.empty_like(support)
    for y in range(support.shape[0]):
        for x in range(support.shape[1]):
            subclass, best = _LEFT, left[y, x]
            subclass, best = (_CENTER, center[y, x]) if center[y, x] > best else (subclass, best)
            subclass, best = (_RIGHT, right[y, x]) if right[y, x] > best else (subclass, best)
            subclass, best = (_POROUS, porous[y, x]) if porous[y, x] > best else (subclass, best)
            subclass = _SOLID if solid[y, x] > best else subclass
            is_vertical = vertical[y, x] > support[y, x]
            is_sky = sky[y, x] > max(support[y, x], vertical[y, x])
            main[y, x] = _MAIN_SKY if is_sky else _MAIN_VERTICAL if is_vertical else _MAIN_SUPPORT
            full[y, x] = _SKY if is_sky else subclass if is_vertical else _SUPPORT
    return main, full
