from dataclasses import replace

import numpy as np
import pytest

from surface_layout.models.segments.trees import Trees, sigmoid
from surface_layout.training.data import codes
from surface_layout.training.trees import targets
from surface_layout.training.trees.boosting import Boosting, Target, boost

rng = np.random.default_rng(0)
TABLE = rng.random((3, 1500)).astype(np.float32)
YES = (TABLE[0] + 0.5 * TABLE[1] + rng.normal(0, 0.15, 1500)) > 0.75
AREA = rng.random(1500) ** 3


@pytest.fixture(scope="module")
def trees():
    return boost(TABLE, "abc", [Target("yes", AREA * YES, AREA * ~YES)], Boosting(8), 1)


def leaves(trees, tree):
    found = []
    for sample in TABLE.T:
        node = trees.root[tree]
        while trees.left[node] != node:
            node = trees.left[node] + (sample[trees.cue[node]] > trees.threshold[node])
        found.append(node)
    return np.array(found)


def test_leaves_and_scores_follow_figure_9_with_area_weights(trees):
    total = np.zeros(1500)
    for tree in range(len(trees.root)):
        weight = AREA / (1 + np.exp(np.where(YES, 1, -1) * total))
        weight /= weight.sum()
        at = leaves(trees, tree)
        assert len(set(at)) <= 8
        for leaf in set(at):
            for_, against = (weight[(at == leaf) & side].sum() + 1 / 3000 for side in (YES, ~YES))
            assert trees.value[leaf] == pytest.approx(0.5 * np.log(for_ / against), abs=1e-4)
        total += trees.value[at]
    stored = Trees.from_bytes(trees.to_bytes())
    assert stored.scores({"c": TABLE[2], "new": TABLE[2], "b": TABLE[1], "a": TABLE[0]})[0] == pytest.approx(
        total, abs=1e-4
    )
    assert ((total > 0) == YES).mean() > 0.8


def test_probabilities_converge_on_the_area_share():
    same = np.zeros((1, 1000), np.float32)
    yes = np.arange(1000) < 500
    found = boost(same, "a", [Target("yes", 9.0 * yes, 1.0 * ~yes)], Boosting(20), 1)
    assert sigmoid(found.scores_of(same)[0, 0]) == pytest.approx(0.9, abs=0.01)


def test_a_start_cue_is_corrected_not_replaced():
    table = np.vstack([TABLE, 6 * (TABLE[0] + 0.5 * TABLE[1] - 0.75)])
    found = boost(table, "abcd", [Target("yes", 1.0 * YES, 1.0 * ~YES, "d")], Boosting(2, shrinkage=0.1), 1)
    assert np.abs(found.scores_of(table)[0] - table[3]).max() < 0.3


def test_trees_that_point_outside_are_refused(trees):
    with pytest.raises(ValueError, match="do not fit"):
        replace(trees, left=trees.left + 1)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (8, 8, "same"),
        (9, 9, "same"),
        (1, 10, "differ"),
        (8, 5, "differ"),
        (2, 4, "differ"),
        (8, 3, None),
        (9, 5, None),
        (8, 9, None),
        (0, 0, None),
        (0, 1, None),
    ],
)
def test_what_counts_as_the_same_label(first, second, expected):
    same, differ = targets.same_label(np.array([first]), np.array([second]))
    assert (same[0], differ[0]) == (expected == "same", expected == "differ")
    if first:
        single, mixed = targets.homogeneity(np.eye(codes.COUNT)[[first]] + np.eye(codes.COUNT)[[second]])
        assert (single[0], mixed[0]) == (expected == "same", expected == "differ")


def test_partial_labels_teach_what_they_say_and_no_more():
    areas = np.eye(codes.COUNT)[[codes.ANY_PLANAR, codes.ANY_VERTICAL, codes.OTHER_SUPPORT]]
    assert targets.answer_shares(areas, "main").T.tolist() == [[0, 1, 0], [0, 1, 0], [1, 0, 0]]
    assert targets.answer_shares(areas, "subclass").T.tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0]]
    assert targets.answer_shares(areas, "navigable").T.tolist() == [[0, 0], [0, 0], [0, 1]]
    assert not targets.answer_shares(areas, "facing").any()


def test_joined_trees_keep_their_own_cues(trees):
    other = boost(TABLE[[2, 0]], "da", [Target("other", 1.0 * YES, 1.0 * ~YES, "a")], Boosting(3), 1)
    cues = dict(zip("abcd", [*TABLE, TABLE[2]], strict=True))
    assert (Trees.joined([trees, other]).scores(cues) == np.vstack([trees.scores(cues), other.scores(cues)])).all()
