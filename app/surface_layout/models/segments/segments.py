"""Segments: sets of superpixels, which may overlap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surface_layout.core.arrays import Floats, Ints, kernel


@dataclass(frozen=True)
class Segments:
    """Segment i holds the superpixels members[starts[i] : starts[i + 1]]."""

    starts: Ints
    members: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @classmethod
    def of(cls, members: Sequence[Ints]) -> Segments:
        return cls(np.cumsum([0, *map(len, members)]), np.concatenate(members))

    @classmethod
    def unique(cls, segmentations: Ints) -> Segments:
        """The distinct segments of (k, n) assignments of n superpixels, in order of first appearance."""
        count = segmentations.shape[1]
        ids = (segmentations + (segmentations.max() + 1) * np.arange(len(segmentations))[:, None]).ravel()
        members = np.argsort(ids, kind="stable") % count
        sizes = np.bincount(ids)
        sizes = sizes[sizes > 0]
        # Equal sets have equal sums of random 64-bit keys, and unequal ones all but never do.
        keys: Ints = np.random.default_rng(0).integers(2**64, size=(count,), dtype=np.uint64)
        sums = np.add.reduceat(keys[members], np.cumsum(sizes) - sizes)
        keep = np.zeros(len(sizes), bool)
        keep[np.unique(sums, return_index=True)[1]] = True
        return cls(np.append(0, np.cumsum(sizes[keep])), members[np.repeat(keep, sizes)])

    def totals(self, values: Floats) -> Floats:
        """(superpixels, c) to (segments, c): the sum over each segment's members."""
        return _totals(self.starts, self.members, np.ascontiguousarray(values, np.float64))

    def spread(self, values: Floats, superpixel_count: int) -> Floats:
        """(segments, c) to (superpixels, c): the sum over the segments that hold each superpixel."""
        return _spread(self.starts, self.members, np.ascontiguousarray(values, np.float64), superpixel_count)


@kernel
def _totals(starts: Ints, members: Ints, values: Floats) -> Floats:
    totals = np.zeros((len(starts) - 1, values.shape[1]))
    for segment in range(len(totals)):
        for member in members[starts[segment] : starts[segment + 1]]:
            for column in range(values.shape[1]):
                totals[segment, column] += values[member, column]
    return totals


@kernel
def _spread(starts: Ints, members: Ints, values: Floats, count: int) -> Floats:
    sums = np.zeros((count, values.shape[1]))
    for segment in range(len(values)):
        for member in members[starts[segment] : starts[segment + 1]]:
            for column in range(values.shape[1]):
                sums[member, column] += values[segment, column]
    return sums
