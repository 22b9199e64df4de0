"""Felzenszwalb and Huttenlocher's superpixels (section 5.1), their adjacency and their statistics."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats, Ints, kernel

SIGMA = 0.5
STEPS_PER_LEVEL = 8  # edge weights are rounded to eighths of a grey level, so that counting can sort them


@dataclass(frozen=True)
class Superpixels:
    index: Ints  # (h, w): each pixel's superpixel, numbered from 0 in reading order
    area: Floats  # (n,), in pixels
    perimeter: Floats  # (n,), in pixel edges
    pairs: Ints  # (m, 2): adjacent superpixels, the lower number first
    boundary_length: Floats  # (m,), in pixel edges
    boundary_span: Floats  # (m,): the diagonal of the boundary's bounding box

    def __len__(self) -> int:
        return len(self.area)

    @classmethod
    def from_index(cls, index: Ints) -> Superpixels:
        return cls(index, *_measure(index, int(index.max()) + 1))

    def sums(self, planes: Floats | Bytes) -> Floats:
        """(c, h, w) to (n, c): each plane's sum over each superpixel."""
        return _sums(self.index, planes if planes.flags.c_contiguous else planes.copy(), len(self))

    def grid_sums(self, grids: Floats) -> Floats:
        """Like `sums`, for (c, rows, columns) values on a coarser grid over the photo."""
        rows, columns = (
            ((np.arange(side) + 0.5) * cells / side).astype(np.int32)
            for side, cells in zip(self.index.shape, grids.shape[1:], strict=True)
        )
        return _grid_sums(self.index, np.ascontiguousarray(grids.transpose(1, 2, 0)), rows, columns, len(self))

    def histograms(self, bins: Bytes, count: int) -> Floats:
        """(h, w) bin numbers below `count` to (n, count) pixel counts."""
        return _histograms(self.index, np.ascontiguousarray(bins), len(self), count)


def find_superpixels(rgb: Bytes, scale: float, min_size: int) -> Superpixels:
    smooth = np.asarray(cv2.GaussianBlur(rgb.astype(np.float32), (5, 5), SIGMA), np.float32)
    return Superpixels.from_index(_merge(edge_weights(smooth), scale * STEPS_PER_LEVEL, min_size))


@kernel
def edge_weights(image: Floats) -> Ints:
    """(h, w, 2): colour distance to the right and to the lower neighbour; -1 where there is none."""
    height, width = image.shape[:2]
    weights = np.full((height, width, 2), -1, np.int16)
    for down in range(2):
        for y in range(height - down):
            here, there = image[y].ravel(), image[y + down, 1 - down :].ravel()
            for x in range(width - 1 + down):
                r, g, b = (
                    here[3 * x] - there[3 * x],
                    here[3 * x + 1] - there[3 * x + 1],
                    here[3 * x + 2] - there[3 * x + 2],
                )
                weights[y, x, down] = int(math.sqrt(r * r + g * g + b * b) * STEPS_PER_LEVEL + 0.5)
    return weights


@kernel
def _root(parent: Ints, node: int) -> int:
    at = np.uint32(node)  # unsigned indices spare the check for negative ones
    while parent[at] != at:
        parent[at] = parent[parent[at]]
        at = parent[at]
    return at  # type: ignore[return-value]


@kernel
def _merge(edges: Ints, scale: float, min_size: int) -> Ints:
    height, width = edges.shape[:2]
    weights = edges.ravel()
    counts = np.zeros(weights.max() + 3, np.uint32)
    for weight in weights:
        counts[weight + 2] += 1
    starts = np.cumsum(counts)
    missing = starts[1]
    order = np.empty(len(weights), np.uint32)
    for place, weight in enumerate(weights):
        order[starts[weight + 1]] = place
        starts[weight + 1] += 1
    order = order[missing:]

    parent = np.arange(height * width).astype(np.uint32)
    size = np.ones(height * width, np.uint32)
    limit = np.full(height * width, scale, np.float32)
    for absorbing_small in (False, True):
        refused = 0
        for edge in order:
            pixel = int(edge >> 1)
            a, b = _root(parent, pixel), _root(parent, pixel + (width if edge & 1 else 1))
            if a == b:
                continue
            if min(size[a], size[b]) < min_size if absorbing_small else weights[edge] <= min(limit[a], limit[b]):
                if size[a] < size[b]:
                    a, b = b, a
                parent[b] = a
                size[a] += size[b]
                limit[a] = weights[edge] + scale / size[a]
            else:  # only these edges can matter to the second pass
                order[refused] = edge
                refused += 1
        order = order[:refused]

    number = np.full(height * width, -1, np.int32)
    index = np.empty(height * width, np.int32)
    count = 0
    for pixel in range(height * width):
        root = _root(parent, pixel)
        if number[root] < 0:
            number[root] = count
            count += 1
        index[pixel] = number[root]
    return index.reshape(height, width)


@kernel
def _measure(index: Ints, count: int) -> tuple[Floats, Floats, Ints, Floats, Floats]:
    height, width = index.shape
    area, perimeter = np.zeros(count), np.zeros(count)
    most = 3 * count  # a planar graph has fewer edges than this
    pairs, length = np.empty((most, 2), np.int32), np.zeros(most)
    box = np.empty((most, 4), np.int32)
    # Each superpixel's pairs form a linked list that hangs from its higher-numbered member.
    newest, older = np.full(count, -1, np.int32), np.empty(most, np.int32)
    found = 0
    for y in range(height):
        for x in range(width):
            here = index[y, x]
            area[here] += 1
            if x == 0 or y == 0 or x == width - 1 or y == height - 1:
                perimeter[here] += (x == 0) + (y == 0) + (x == width - 1) + (y == height - 1)
            for down in range(2):
                there = index[min(y + down, height - 1), min(x + 1 - down, width - 1)]
                if there == here:
                    continue
                low, high = min(here, there), max(here, there)
                pair = newest[high]
                while pair >= 0 and pairs[pair, 0] != low:
                    pair = older[pair]
                if pair < 0:
                    pair, older[found], newest[high] = found, newest[high], found
                    pairs[pair, 0], pairs[pair, 1] = low, high
                    box[pair, 0], box[pair, 1], box[pair, 2], box[pair, 3] = width, height, 0, 0
                    found += 1
                length[pair] += 1
                box[pair, 0], box[pair, 1] = min(box[pair, 0], x + 1 - down), min(box[pair, 1], y + down)
                box[pair, 2], box[pair, 3] = max(box[pair, 2], x + 1), y + 1
    span = np.empty(found)
    for pair in range(found):
        span[pair] = math.hypot(box[pair, 2] - box[pair, 0], box[pair, 3] - box[pair, 1])
        perimeter[pairs[pair, 0]] += length[pair]
        perimeter[pairs[pair, 1]] += length[pair]
    return area, perimeter, pairs[:found], length[:found], span


@kernel
def _sums(index: Ints, planes: Floats | Bytes, count: int) -> Floats:
    sums = np.zeros((count, len(planes)))
    values = planes.reshape(len(planes), -1)
    for pixel, superpixel in enumerate(index.ravel()):
        row = sums[superpixel]
        for plane in range(len(values)):
            row[plane] += values[plane, pixel]
    return sums


@kernel
def _grid_sums(index: Ints, cells: Floats, rows: Ints, columns: Ints, count: int) -> Floats:
    """A run of pixels in one cell and one superpixel is added at once."""
    sums, width = np.zeros((count, cells.shape[2])), len(columns)
    for y, row in enumerate(rows):
        start = 0
        for x in range(1, width + 1):
            if x == width or columns[x] != columns[start] or index[y, x] != index[y, start]:
                for plane in range(cells.shape[2]):
                    sums[index[y, start], plane] += (x - start) * cells[row, columns[start], plane]
                start = x
    return sums


@kernel
def _histograms(index: Ints, bins: Bytes, count: int, bin_count: int) -> Floats:
    counts = np.zeros((count, bin_count), np.int32)
    for y in range(index.shape[0]):
        for x in range(index.shape[1]):
            counts[index[y, x], bins[y, x]] += 1
    return counts.astype(np.float64)
