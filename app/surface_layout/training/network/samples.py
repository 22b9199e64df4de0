"""Photos with what a network is to learn from each: the labels alone, or a teacher's answer corrected by them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from surface_layout.api.options import Options
from surface_layout.api.request import Request
from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import Surface
from surface_layout.core.horizon import Horizon
from surface_layout.core.resampling import Size, resize, resize_labels, size_of, size_within
from surface_layout.core.terrain import TERRAINS
from surface_layout.geometry.horizon import estimate_horizon
from surface_layout.geometry.lines import find_lines, half_extent
from surface_layout.geometry.vanishing import find_vanishing_points
from surface_layout.training.data import codes
from surface_layout.training.data.examples import Example
from surface_layout.training.data.facing import label_facing
from surface_layout.training.jobs import predictor_in_worker

_PHOTO_SIDE, _SURFACES_SIDE, _KINDS_SIDE = 448, 256, 128
_SURE_HORIZON = 0.025


@dataclass(frozen=True)
class Sample:
    """From labels, a channel is 255 wherever its class is possible. From a teacher, it is the class's probability."""

    rgb: Bytes
    surfaces: Bytes  # (h, w, 8), by Surface
    kinds: Bytes  # (h, w, 7): the five terrains, furniture top, and water or stairs. All are 0 where unknown
    horizon: Floats  # (2, 3): two points on it, homogeneous, in centred coordinates. NaN where unknown


def from_labels(example: Example) -> Sample:
    """Facing and horizon come from vanishing points where the labels lack them."""
    photo, labels = example.load()
    rgb = resize(photo.rgb, size_within(size_of(photo.rgb), _PHOTO_SIDE))
    kinds = _possible_kinds(example, labels, size_of(rgb))
    possible = codes.ALLOWS[label_facing(photo.rgb, resize_labels(labels, size_of(rgb)))]
    horizon = _true_horizon(example, photo.size) or _if_sure(
        estimate_horizon(find_vanishing_points(find_lines(photo.rgb)))
    )
    return _sample(rgb, possible, kinds, horizon)


def from_own_labels(example: Example) -> Sample:
    """For fine-tuning. To a low camera a furniture top is floor, so what the user calls not ground must not be one."""
    sample, labels = from_labels(example), example.load()[1]
    if not example.furnished:
        sample.kinds[resize_labels(labels, size_of(sample.kinds)) == codes.NOT_GROUND, -1] = 255
    return sample


def from_teacher(teacher: Path, example: Example) -> Sample:
    """The teacher's whole pipeline looks at the photo once. Where there are labels, they overrule it."""
    photo, labels = example.load()
    layout = Request(predictor_in_worker(teacher), photo).layout(Options())
    size = size_within(photo.size, _SURFACES_SIDE)

    def stacked(planes: Iterable[Floats]) -> Floats:
        return np.dstack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes])

    surfaces = _corrected(stacked(layout.surfaces), codes.ALLOWS[resize_labels(labels, size)])
    kinds, count = _possible_kinds(example, labels, size), len(TERRAINS)
    if layout.terrains is not None:
        kinds[..., :count] = _corrected(stacked(layout.terrains), kinds[..., :count]) * surfaces[..., [Surface.GROUND]]
    if layout.furniture is not None:
        either = stacked([layout.furniture, 1 - layout.furniture])
        kinds[..., count:] = _corrected(either, kinds[..., count:]) * surfaces[..., [Surface.OTHER_SUPPORT]]
    rgb = resize(photo.rgb, size_within(size_of(photo.rgb), _PHOTO_SIDE))
    return _sample(rgb, surfaces, kinds, _true_horizon(example, photo.size) or layout.horizon)


def _corrected(teacher: Floats, possible: Floats) -> Floats:
    """Labels have errors too, at edges above all, so the teacher keeps a share."""
    within = (teacher + 1e-3) * (possible + 1e-6)
    return 0.85 * within / within.sum(axis=2, keepdims=True) + 0.15 * teacher


def taught_outputs(sets: Iterable[Iterable[Sample]]) -> set[str]:
    """An output that never met two of its classes would give one answer everywhere, so a model goes without it."""
    met = np.any([sample.kinds.any(axis=(0, 1)) for samples in sets for sample in samples], axis=0)
    counts = {"terrain": met[: len(TERRAINS)].sum(), "furniture": met[len(TERRAINS) :].sum()}
    return {"scores", "below_horizon", *(name for name, count in counts.items() if count > 1)}


def _possible_kinds(example: Example, labels: Bytes, size: Size) -> Floats:
    terrain = codes.TERRAIN_ALLOWS[resize_labels(example.load_terrain(labels), size)]
    other = resize_labels(labels, size) == codes.OTHER_SUPPORT
    return np.dstack([terrain, other & example.furnished, other & (not example.furnished)]).astype(np.float32)


def _true_horizon(example: Example, size: Size) -> Horizon | None:
    if not example.horizon:
        return None
    left, right = example.horizon
    return Horizon(((left + right) / 2 - size[1] / 2) / max(size), (right - left) / size[0], 0.0)


def _if_sure(horizon: Horizon | None) -> Horizon | None:
    return horizon if horizon and horizon.spread <= _SURE_HORIZON else None


def _sample(rgb: Bytes, surfaces: Floats, kinds: Floats, horizon: Horizon | None) -> Sample:
    def stored(shares: Floats, side: int) -> Bytes:
        size = size_within(size_of(rgb), side)
        planes = [cv2.convertScaleAbs(plane.astype(np.float32), alpha=255) for plane in shares.transpose(2, 0, 1)]
        return np.dstack([resize(np.asarray(plane), size) for plane in planes])

    x = np.array([-1.0, 1.0]) * half_extent(rgb)[0]
    points = np.column_stack([x, horizon.at(x) if horizon else x * np.nan, np.ones(2)])
    return Sample(rgb, stored(surfaces, _SURFACES_SIDE), stored(kinds, _KINDS_SIDE), points)
