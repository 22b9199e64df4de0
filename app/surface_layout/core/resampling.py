"""Sizes, as (width, height), and resizing."""

import math
from typing import cast

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes

Size = tuple[int, int]


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def size_with_area(size: Size, area: float, shortest: int = 16) -> Size:
    """The size with about this many pixels and the same shape; a sliver is widened to `shortest`."""
    scale = math.sqrt(area / (size[0] * size[1]))
    width, height = (min(max(shortest, round(side * scale)), int(area / shortest)) for side in size)
    return width, height


def size_within(size: Size, longer_side: int) -> Size:
    """The same shape, shrunk if need be until neither side is past `longer_side`."""
    scale = min(1.0, longer_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize(image: Bytes, size: Size) -> Bytes:
    if size == size_of(image):
        return image
    shrinking = size[0] < image.shape[1] and size[1] < image.shape[0]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cast(Bytes, cv2.resize(image, size, interpolation=method))


def resize_labels(labels: np.ndarray, size: Size) -> np.ndarray:
    return cast(np.ndarray, cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))


def have_one_shape(first: Size, second: Size) -> bool:
    """To within the rounding of a side to whole pixels."""
    slack = 1 / min(first) + 1 / min(second)
    return abs(first[0] / first[1] * second[1] / second[0] - 1) <= slack
