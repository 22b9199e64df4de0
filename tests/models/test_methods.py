import itertools
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surface_layout.api.options import Method
from surface_layout.core.classes import ROWS, to_answers
from surface_layout.models.segments.analysis import Analysis
from surface_layout.models.segments.methods.annealing import anneal
from surface_layout.models.segments.methods.crf import energy, expand, smooth
from surface_layout.models.segments.segmentation import Graph
from tests.synthetic import street


@given(st.integers(0, 10**6), st.integers(2, 3))
def test_alpha_expansion_against_brute_force(seed, count):
    rng = np.random.default_rng(seed)
    pairs = np.array([pair for pair in itertools.combinations(range(6), 2) if rng.random() < 0.5] or [(0, 1)])
    problem = rng.integers(0, 300, (6, count)) / 100, pairs, rng.integers(0, 200, len(pairs)) / 100
    found = expand(*problem)
    best = min(energy(np.array(labels), *problem) for labels in itertools.product(range(count), repeat=6))
    # Exact for two labels; otherwise within the known factor, and no expansion improves it.
    assert energy(found, *problem) <= (1 if count == 2 else 2) * best + 1e-9
    for alpha, switch in itertools.product(range(count), itertools.product([False, True], repeat=6)):
        assert energy(np.where(switch, alpha, found), *problem) >= energy(found, *problem) - 1e-9


def test_ground_that_the_field_overrules_is_not_sure():
    surfaces = np.full((8, 3), 0.01)
    surfaces[0], surfaces[6] = [0.9, 0.1, 0.9], [0.04, 0.84, 0.04]
    graph = Graph.of(3, np.array([[0, 1], [1, 2]]), np.array([5.0, 5.0]))
    main = smooth(to_answers(surfaces), graph, 1.0)[ROWS["main"]]
    assert main.argmax(axis=0).tolist() == [0, 0, 0] and main[0, 1] < 0.55


def test_annealing_lowers_the_energy_and_keeps_segments_connected(paper, motorcycle):
    analysis = Analysis.of(motorcycle, paper.model)
    annealed = anneal(analysis, 0)
    assert annealed.energies[1] < annealed.energies[0]
    assert analysis.graph().components(annealed.assignment).max() == annealed.assignment.max()


@pytest.mark.parametrize("method", get_args(Method))
def test_each_method_reads_a_street_and_survives_a_blank(paper, default, method):
    rgb, labels = street(3)
    for labeller in (paper, default):
        assert (
            labeller.label(rgb, method=method).maps().main == np.array([0, 1, 2, 2, 2, 2, 2, 3])[labels]
        ).mean() > 0.8
    assert np.isfinite(paper.label(np.zeros_like(rgb), method=method).surfaces).all()
