from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surface_layout.models.segments.superpixels import SIGMA, STEPS_PER_LEVEL, find_superpixels

seeds = st.integers(0, 10**6)


def blocks(seed):
    rng = np.random.default_rng(seed)
    coarse = rng.integers(0, 200, (rng.integers(1, 5), rng.integers(1, 5), 3)).repeat(4, axis=0).repeat(5, axis=1)
    return (coarse + rng.integers(0, 30, coarse.shape)).astype(np.uint8)


def neighbours(shape):
    for y, x in np.ndindex(shape):
        yield from (
            ((y, x), other) for other in ((y, x + 1), (y + 1, x)) if other[0] < shape[0] and other[1] < shape[1]
        )


def slow_felzenszwalb(rgb, scale, min_size):
    smooth = cv2.GaussianBlur(rgb.astype(np.float32), (5, 5), SIGMA)
    edges = [
        (round(float(np.linalg.norm(smooth[a] - smooth[b])) * STEPS_PER_LEVEL), a, b)
        for a, b in neighbours(rgb.shape[:2])
    ]
    edges.sort(key=lambda edge: edge[0])
    region = np.arange(rgb[..., 0].size).reshape(rgb.shape[:2])
    inner = Counter()
    for second_pass in (False, True):
        for weight, a, b in edges:
            sizes = {one: (region == one).sum() for one in (region[a], region[b])}
            alike = all(weight <= inner[one] + scale * STEPS_PER_LEVEL / size for one, size in sizes.items())
            if len(sizes) == 2 and (min(sizes.values()) < min_size if second_pass else alike):
                region[region == region[b]] = region[a]
                inner[region[a]] = weight
    return region


@given(seeds, st.sampled_from([20, 100]), st.integers(1, 12))
def test_equals_the_plain_algorithm(seed, scale, min_size):
    fast, slow = find_superpixels(blocks(seed), scale, min_size).index, slow_felzenszwalb(blocks(seed), scale, min_size)
    assert len(set(zip(fast.ravel(), slow.ravel(), strict=True))) == len(np.unique(fast)) == len(np.unique(slow))


@given(seeds)
def test_adjacency_and_statistics_equal_plain_counting(seed):
    rgb = blocks(seed)
    found = find_superpixels(rgb, 20, 3)
    index = found.index
    lengths = Counter(tuple(sorted((index[a], index[b]))) for a, b in neighbours(index.shape) if index[a] != index[b])
    assert dict(zip(map(tuple, found.pairs), found.boundary_length, strict=True)) == lengths
    sums, histograms = found.sums(rgb.transpose(2, 0, 1)), found.histograms(rgb[..., 0] % 4, 4)
    for i in range(len(found)):
        inside = np.pad(index == i, 1)
        assert found.area[i] == inside.sum()
        assert found.perimeter[i] == np.diff(inside, axis=0).sum() + np.diff(inside, axis=1).sum()
        assert sums[i].tolist() == rgb[index == i].sum(axis=0).tolist()
        assert histograms[i].tolist() == np.bincount(rgb[index == i][:, 0] % 4, minlength=4).tolist()


def test_a_straight_boundary_is_as_long_as_its_span():
    rgb = np.zeros((20, 30, 3), np.uint8)
    rgb[:, 15:] = 255
    found = find_superpixels(rgb, 100, 50)
    assert (found.boundary_length.tolist(), found.boundary_span.tolist()) == ([20], [20])


def test_sums_over_a_coarse_grid_are_those_of_its_enlargement(motorcycle):
    superpixels = find_superpixels(motorcycle[:90, :125].copy(), 60, 30)
    grids = np.random.default_rng(0).random((3, 18, 25), np.float32)
    enlarged = grids.repeat(5, axis=1).repeat(5, axis=2)
    slow = [enlarged[:, superpixels.index == number].sum(axis=1) for number in range(len(superpixels))]
    assert superpixels.grid_sums(grids) == pytest.approx(np.array(slow), rel=1e-4)
