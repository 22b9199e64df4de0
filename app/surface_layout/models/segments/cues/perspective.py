"""Perspective: P1 to P14 (section 4.4), in centred coordinates."""

import math

import cv2
import numpy as np

from surface_layout.core.arrays import Floats, Ints, kernel
from surface_layout.geometry.lines import half_extent
from surface_layout.models.segments.cues.statistics import named
from surface_layout.models.segments.measurements import Measurements
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues

_NEARLY_PARALLEL = math.cos(math.pi / 8)
_FAR, _VERY_FAR = 1.0, 3.5  # in image sizes
_VERTICAL_BEYOND, _HORIZONTAL_WITHIN = 2.5, 1.25  # in image heights
# An intersection's bin is distance (near, far, very far) · 16 + sector. Sixteen sectors serve both
# the eight orientations, which are centred on the axes, and the halves that those axes divide.
_SECTORS = 16
_NOT_PARALLEL = 3 * _SECTORS
_SECTOR_MIDDLES = (np.arange(_SECTORS) + 0.5) * 2 * np.pi / _SECTORS
_FARTHEST = 20.0


class Perspective:
    def __init__(self, measured: Measurements) -> None:
        self._scene = measured
        lines, superpixels = measured.lines, measured.superpixels
        self._extent = np.array(half_extent(measured.rgb))
        self._line_pixels = _line_pixels(
            superpixels.index, len(superpixels), lines.middle, lines.direction, lines.length
        )
        self._touches = np.nonzero(self._line_pixels >= 2)
        self._bins = _intersection_bins(lines.equation)
        self._line_sums = np.column_stack(
            [self._line_pixels.sum(axis=1), self._line_pixels @ measured.points.membership]
        )
        dx, dy = cv2.spatialGradient(cv2.cvtColor(measured.rgb, cv2.COLOR_RGB2GRAY))
        # Not cv2.magnitude, whose rounding depends on where in memory its arrays lie.
        gradient = np.sqrt(dx.astype(np.float32) ** 2 + dy.astype(np.float32) ** 2) + np.float32(1e-3)
        self._gradient = superpixels.sums(np.concatenate([gradient[None], gradient * measured.placement.position]))

    def of_pairs(self) -> Cues:
        return {}

    def of_segments(self, segments: Segments) -> Cues:
        measured = self._scene
        area = segments.totals(measured.superpixels.area[:, None])
        middle = segments.totals(measured.placement.sums) / area
        gradient = segments.totals(self._gradient)
        return {
            **self._intersection_cues(segments),
            **self._vanishing_cues(segments, np.sqrt(area[:, 0]), (2 * middle - 1) * self._extent),
            **named("P14", gradient[:, 1:] / gradient[:, :1] - middle, "xy"),
        }

    def _intersection_cues(self, segments: Segments) -> Cues:
        superpixel, line = self._touches
        first_touch = np.searchsorted(superpixel, np.arange(len(self._line_pixels) + 1))
        counts = _count_intersections(
            segments.starts, segments.members, first_touch, np.ascontiguousarray(line), self._bins
        )
        parallel = counts[:, :_NOT_PARALLEL].sum(axis=1)
        shares = (counts[:, :_NOT_PARALLEL] / np.maximum(parallel, 1)[:, None]).reshape(-1, 3, _SECTORS)
        by_sector = shares.sum(axis=1)
        near, far, very_far = (np.roll(shares, 1, axis=2)[..., ::2] + shares[..., ::2]).transpose(1, 0, 2)
        anywhere = near + far + very_far
        return {
            "P2_parallel": parallel / np.maximum(counts.sum(axis=1), 1),
            **named("P3", anywhere),
            "P3_entropy": -(anywhere * np.log(anywhere + 1e-9)).sum(axis=1),
            "P4_right": np.where(parallel > 0, by_sector @ (np.cos(_SECTOR_MIDDLES) > 0), 0.5),
            "P5_above": np.where(parallel > 0, by_sector @ (np.sin(_SECTOR_MIDDLES) < 0), 0.5),
            **named("P6", far + very_far),
            **named("P7", very_far),
        }

    def _vanishing_cues(self, segments: Segments, root_area: Floats, middle: Floats) -> Cues:
        totals = segments.totals(self._line_sums)
        # A last, empty point stands for "none".
        line_pixels, members = totals[:, 0], np.column_stack([totals[:, 1:], np.zeros(len(totals))])
        x, y = np.vstack([self._scene.points.position, [0, 0]]).T
        heights = np.abs(y) / (2 * self._extent[1])
        # A point at infinity has no height to speak of, so there its direction decides.
        sideways = np.abs(x) > 6 * np.abs(y)
        vertical = members * ((heights > _VERTICAL_BEYOND) & ~sideways)
        horizontal = members * ((heights < _HORIZONTAL_WITHIN) | sideways)

        has_point = horizontal.max(axis=1) > 2
        point_x = x.clip(-_FARTHEST, _FARTHEST)[horizontal.argmax(axis=1)]
        left, right = ((2 * bound - 1) * self._extent[0] for bound in self._scene.placement.percentiles(segments, 0))
        below = (vertical > 2) * (y.clip(-_FARTHEST, _FARTHEST) - middle[:, 1:])
        return {
            "P1_lines": line_pixels / root_area,
            "P8_vertical": vertical.sum(axis=1) / root_area,
            "P9_horizontal": horizontal.sum(axis=1) / root_area,
            "P10_vertical_share": vertical.sum(axis=1) / np.maximum(line_pixels, 1),
            "P11_point_x": has_point * (point_x - middle[:, 0]),
            "P12_highest": below.min(axis=1),
            "P12_lowest": below.max(axis=1),
            "P13_left": has_point * (point_x - left),
            "P13_right": has_point * (point_x - right),
        }


@kernel
def _line_pixels(index: Ints, count: int, middle: Floats, direction: Floats, length: Floats) -> Floats:
    """(superpixels, lines). A line is an edge, so each of its pixels is shared between its two sides."""
    height, width = index.shape
    side = max(height, width)
    pixels = np.zeros((count, len(length)))
    for line in range(len(length)):
        steps = max(1, round(length[line] * side))
        dx, dy = direction[line]
        for step in range(steps):
            along = step - (steps - 1) / 2
            for across in (-1.0, 1.0):
                x = int(middle[line, 0] * side + width / 2 + along * dx - across * dy)
                y = int(middle[line, 1] * side + height / 2 + along * dy + across * dx)
                pixels[index[min(max(y, 0), height - 1), min(max(x, 0), width - 1)], line] += 0.5
    return pixels


@kernel
def _intersection_bins(equation: Floats) -> Ints:
    """(lines, lines): where each two lines meet, as seen from the centre."""
    count = len(equation)
    bins = np.full((count, count), _NOT_PARALLEL, np.uint8)
    for i in range(count):
        a, b, c = equation[i]
        for j in range(i):
            p, q, r = equation[j, 0], equation[j, 1], equation[j, 2]
            if abs(a * p + b * q) < _NEARLY_PARALLEL:
                continue
            x, y, w = b * r - c * q, c * p - a * r, a * q - b * p
            if w < 0:
                x, y, w = -x, -y, -w
            distance = x * x + y * y
            ring = int(distance > (_FAR * w) ** 2) + int(distance > (_VERY_FAR * w) ** 2)
            # The sector of atan2(y, x), by comparisons alone: the function itself would take most of the time.
            run, rise = abs(x), abs(y)
            sector = int(rise > 0.41421356 * run) + int(rise > run) + int(rise > 2.41421356 * run)
            sector = 7 - sector if x < 0 else sector
            bins[i, j] = bins[j, i] = ring * _SECTORS + (15 - sector if y < 0 else sector)
    return bins


@kernel
def _count_intersections(starts: Ints, members: Ints, first_touch: Ints, touched: Ints, bins: Ints) -> Floats:
    """(segments, bins): over all pairs of lines that touch each segment."""
    counts = np.zeros((len(starts) - 1, _NOT_PARALLEL + 1), np.int32)
    met_in = np.full(len(bins), -1)
    inside = np.empty(len(bins), np.uint32)
    for segment in range(len(counts)):
        found = 0
        histogram = counts[segment]
        for member in members[starts[segment] : starts[segment + 1]]:
            for line in touched[first_touch[member] : first_touch[member + 1]]:
                if met_in[line] != segment:
                    met_in[line] = segment
                    row = bins[line]
                    for i in range(found):
                        histogram[row[inside[i]]] += 1
                    inside[found] = line
                    found += 1
    return counts.astype(np.float64)
