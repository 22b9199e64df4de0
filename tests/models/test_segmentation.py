import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from surface_layout.models.segments.segmentation import Graph, segment
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.superpixels import Superpixels

SHAPE = 5, 6
PAIRS = Superpixels.from_index(np.arange(30, dtype=np.int32).reshape(SHAPE)).pairs


def is_whole(assignment, count):
    return all(ndimage.label(assignment.reshape(SHAPE) == k)[1] == 1 for k in range(count))


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_segments_are_connected_and_no_single_move_lowers_the_energy(seed, count):
    log_odds = np.random.default_rng(seed).normal(0.5, 2, len(PAIRS))
    same = 1 / (1 + np.exp(-log_odds))

    def energy(assignment):
        return -np.log(np.where(assignment[PAIRS[:, 0]] == assignment[PAIRS[:, 1]], same, 1 - same)).sum()

    (found,) = segment(Graph.of(30, PAIRS, log_odds), [count], seed)
    assert is_whole(found, count)
    for i, j in [*PAIRS, *PAIRS[:, ::-1]]:
        moved = found.copy()
        moved[i] = found[j]
        assert not is_whole(moved, count) or energy(moved) >= energy(found) - 1e-6


def test_a_strong_boundary_is_followed():
    side = np.arange(30) % 6 < 3
    graph = Graph.of(30, PAIRS, np.where(side[PAIRS[:, 0]] == side[PAIRS[:, 1]], 4.0, -8.0))
    found = segment(graph, [8] * 20, 0)
    assert np.mean([not set(one[side]) & set(one[~side]) for one in found]) >= 0.9


def test_more_segments_than_superpixels():
    assert sorted(segment(Graph.of(30, PAIRS, np.zeros(len(PAIRS))), [100], 0)[0]) == list(range(30))


@given(st.integers(0, 10**6))
def test_unique_segments_and_their_sums(seed):
    rng = np.random.default_rng(seed)
    segmentations, values = rng.integers(0, 4, (6, 5)), rng.random((5, 2))
    segments = Segments.unique(segmentations)
    found = [tuple(members) for members in np.split(segments.members, segments.starts[1:-1])]
    assert sorted(found) == sorted({tuple(np.flatnonzero(one == k)) for one in segmentations for k in one})
    totals = segments.totals(values)
    assert np.allclose(totals, [values[list(members)].sum(axis=0) for members in found])
    assert np.allclose(
        segments.spread(totals, 5), [sum(t for t, m in zip(totals, found, strict=True) if i in m) for i in range(5)]
    )
