"""The random field of section 9.1: Eq. 3, minimised by alpha-expansion."""

import numpy as np

from surface_layout.core.arrays import Floats, Ints
from surface_layout.core.classes import ROWS, normalise_answers
from surface_layout.models.segments.analysis import logarithm
from surface_layout.models.segments.segmentation import Graph

_UNITS = 1000  # SciPy's maximum flow takes whole numbers
_WIN_BY = 0.03


def smooth(answers: Floats, graph: Graph, beta: float) -> Floats:
    """Make each question's likeliest answer the field's label.

    A minimum has no confidences, so an overruled superpixel gets its new label by a small margin
    only: ground that its neighbours talked it into is not reported free.
    """
    pairs, log_odds = graph.pairs()
    smoothed = answers.copy()
    each = np.arange(answers.shape[1])
    for rows in ROWS.values():
        own = smoothed[rows]
        labels = expand(-logarithm(own.T), pairs, beta * log_odds.clip(0))
        lead = own.max(axis=0) - own[labels, each]
        own[labels, each] += np.where(lead > 0, lead + _WIN_BY, 0)
    return normalise_answers(smoothed)


def energy(labels: Ints, unary: Floats, pairs: Ints, penalty: Floats) -> float:
    return float(
        unary[np.arange(len(labels)), labels].sum() + penalty[labels[pairs[:, 0]] != labels[pairs[:, 1]]].sum()
    )


def expand(unary: Floats, pairs: Ints, penalty: Floats) -> Ints:
    """Labels that no expansion improves, for (n, k) costs and a penalty on each pair whose labels differ."""
    labels: Ints = unary.argmin(axis=1)
    least, alpha, in_vain = energy(labels, unary, pairs, penalty), 0, 0
    while in_vain < unary.shape[1]:
        moved = _best_expansion(labels, alpha, unary, pairs, penalty)
        in_vain += 1
        if (after := energy(moved, unary, pairs, penalty)) < least - 1e-9:
            labels, least, in_vain = moved, after, 1
        alpha = (alpha + 1) % unary.shape[1]
    return labels


def _best_expansion(labels: Ints, alpha: int, unary: Floats, pairs: Ints, penalty: Floats) -> Ints:
    """One minimum cut: nodes on the source's side keep their labels, and the others take alpha."""
    from scipy.sparse import csgraph, csr_array  # a quarter of a second that the other methods need not spend

    count = len(labels)
    each, (i, j) = np.arange(count), pairs.T
    both_keep = penalty * (labels[i] != labels[j])
    i_keeps, j_keeps = penalty * (labels[i] != alpha), penalty * (labels[j] != alpha)
    switching = unary[:, alpha] - unary[each, labels]
    switching += np.bincount(i, j_keeps - both_keep, count) - np.bincount(j, j_keeps, count)

    source, sink = count, count + 1
    tails = np.concatenate([i, np.where(switching > 0, source, each)]).astype(np.int32)
    heads = np.concatenate([j, np.where(switching > 0, each, sink)]).astype(np.int32)
    capacity = np.rint(np.concatenate([i_keeps + j_keeps - both_keep, np.abs(switching)]) * _UNITS).astype(np.int32)
    network = csr_array((capacity, (tails, heads)), shape=(count + 2, count + 2))
    spare = (network - csgraph.maximum_flow(network, source, sink).flow) > 0
    keeps = np.isin(each, csgraph.breadth_first_order(spare, source, return_predecessors=False))
    return np.where(keeps, labels, alpha)
