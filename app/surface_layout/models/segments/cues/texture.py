"""Texture: T1 and T2, from 15 filters of Leung and Malik (section 4.3)."""

from collections.abc import Iterator
from functools import cache, lru_cache

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats, Ints, kernel
from surface_layout.models.segments.cues.statistics import differences, divergences, named, segment_means
from surface_layout.models.segments.measurements import Measurements
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues

FILTER_COUNT = 15
_RADIUS = 9
_SCALE = np.sqrt(2)


@cache
def filter_bank() -> Floats:
    """(15, 19, 19): 6 edges, 6 bars, a Gaussian and two Laplacians; each has zero mean and unit absolute sum."""
    y, x = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1]
    angle = np.pi * np.arange(6)[:, None, None] / 6
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    envelope = np.exp(-0.5 * ((along / (3 * _SCALE)) ** 2 + (across / _SCALE) ** 2))
    radius2 = x * x + y * y
    blobs = [np.exp(-0.5 * radius2 / _SCALE**2)]
    blobs += [(radius2 - 2 * sigma**2) * np.exp(-0.5 * radius2 / sigma**2) for sigma in (_SCALE, 3 * _SCALE)]
    bank = np.concatenate([-across * envelope, (across**2 - _SCALE**2) * envelope, blobs])
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    return np.asarray(bank / np.abs(bank).sum(axis=(1, 2), keepdims=True), np.float32)


@lru_cache(maxsize=2)
def _spectra(height: int, width: int) -> list[Floats]:
    padding = (0, height - 2 * _RADIUS - 1), (0, width - 2 * _RADIUS - 1)
    return [np.asarray(cv2.dft(np.pad(weights, padding))) for weights in filter_bank()]


def _padded_responses(rgb: Bytes) -> Iterator[Floats]:
    """By Fourier transform, as the oblique filters are not separable; one at a time, to stay in the cache."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    height, width = grey.shape
    # An even number of rows and columns is much the faster.
    rows, columns = (2 * cv2.getOptimalDFTSize((side + 1) // 2 + _RADIUS) for side in grey.shape)
    below, beside = rows - height - _RADIUS, columns - width - _RADIUS
    padded = cv2.copyMakeBorder(grey, _RADIUS, below, _RADIUS, beside, cv2.BORDER_REFLECT_101)
    spectrum = cv2.dft(padded.astype(np.float32) / (rows * columns))
    for weights in _spectra(rows, columns):
        product = cv2.mulSpectrums(spectrum, weights, 0, conjB=True)
        yield np.asarray(cv2.dft(product, flags=cv2.DFT_INVERSE | cv2.DFT_REAL_OUTPUT))


def filter_responses(rgb: Bytes) -> Floats:
    """(15, h, w)."""
    return np.array([response[: rgb.shape[0], : rgb.shape[1]] for response in _padded_responses(rgb)])


@kernel
def _take_in(response: Floats, number: int, index: Ints, sums: Floats, strongest: Floats, winner: Bytes) -> None:
    """Add one filter's absolute response to each superpixel's sum, and note where it is the strongest so far."""
    height, width = index.shape
    for y in range(height):
        line, most, best = response[y], strongest[y], winner[y]
        for x in range(width):
            best[x] = number if abs(line[x]) > most[x] else best[x]
            most[x] = max(abs(line[x]), most[x])
    # Four rows at once, because each addition to a superpixel's sum has to wait for the last.
    for first in range(0, height, 4):
        for x in range(width):
            for y in range(first, min(first + 4, height)):
                sums[index[y, x], y - first] += abs(response[y, x])


class Texture:
    def __init__(self, measured: Measurements) -> None:
        self._superpixels = superpixels = measured.superpixels
        index = superpixels.index
        sums = np.zeros((FILTER_COUNT, len(superpixels), 4))
        # On flat ground, rounding noise must not pick a winner.
        strongest, winner = np.full(index.shape, 1e-3, np.float32), np.zeros(index.shape, np.uint8)
        for number, response in enumerate(_padded_responses(measured.rgb)):
            _take_in(response, number, index, sums[number], strongest, winner)
        self._sums, self._wins = np.ascontiguousarray(sums.sum(axis=2).T), superpixels.histograms(winner, FILTER_COUNT)

    def of_pairs(self) -> Cues:
        pairs = self._superpixels.pairs
        apart = differences(self._sums / self._superpixels.area[:, None], pairs)
        return {**named("T1", apart), "T2": divergences(self._wins, pairs)}

    def of_segments(self, segments: Segments) -> Cues:
        return {
            **named("T1", segment_means(self._sums, self._superpixels, segments)),
            **named("T2", segment_means(self._wins, self._superpixels, segments)),
        }
