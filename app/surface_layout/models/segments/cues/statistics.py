"""What the cue families have in common."""

from collections.abc import Iterable

import numpy as np

from surface_layout.core.arrays import Floats, Ints
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.superpixels import Superpixels
from surface_layout.models.segments.trees import Cues


def named(prefix: str, table: Floats, suffixes: Iterable[object] | None = None) -> Cues:
    """A cue for each column of a (samples, c) table."""
    suffixes = range(table.shape[1]) if suffixes is None else suffixes
    return {f"{prefix}_{suffix}": column for suffix, column in zip(suffixes, table.T, strict=True)}


def segment_means(sums: Floats, superpixels: Superpixels, segments: Segments) -> Floats:
    """From (superpixels, c) sums to (segments, c) means per pixel."""
    return segments.totals(sums) / segments.totals(superpixels.area[:, None])


def differences(values: Floats, pairs: Ints) -> Floats:
    return np.abs(values[pairs[:, 0]] - values[pairs[:, 1]])


def divergences(counts: Floats, pairs: Ints) -> Floats:
    """The symmetrised Kullback-Leibler divergence of each pair's histograms."""
    shares = counts + 0.5  # an empty bin would make it infinite
    shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray((differences(shares, pairs) * differences(np.log(shares), pairs)).sum(axis=1))
