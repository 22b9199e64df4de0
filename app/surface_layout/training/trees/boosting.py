"""Figure 9: the logistic regression version of AdaBoost. LightGBM grows each tree; the leaves are ours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import lightgbm
import numpy as np
from tqdm import trange

from surface_layout.core.arrays import Floats
from surface_layout.models.segments.trees import Trees, sigmoid


@dataclass(frozen=True)
class Boosting:
    trees: int
    leaves: int = 8
    depth: int = 6
    shrinkage: float = 1.0  # 1 is the figure's full step
    share: float = 1.0  # of the samples, and of the cues, that each tree's splits are chosen from
    min_leaf_samples: int = 20


@dataclass(frozen=True)
class Target:
    """One output. A sample's initial weight is split between the two labels; usually one part is zero."""

    name: str
    positive: Floats
    negative: Floats
    start_cue: str | None = None  # log odds that the trees are to correct, not replace


def boost(table: Floats, cue_names: Sequence[str], targets: Sequence[Target], settings: Boosting, jobs: int) -> Trees:
    """Learn from a (cues, samples) table."""
    used = np.flatnonzero(sum(target.positive + target.negative for target in targets))
    table = np.ascontiguousarray(table[:, used], np.float32)
    options = {
        "objective": "none",
        "num_leaves": settings.leaves,
        "max_depth": settings.depth,
        "min_data_in_leaf": settings.min_leaf_samples,
        "feature_fraction": settings.share,
        "bagging_fraction": settings.share,
        "bagging_freq": 1,
        "max_bin": 127,
        "use_missing": False,
        "feature_pre_filter": False,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": jobs,
        "verbosity": -1,
    }
    # With no two samples that differ there is nothing to split, and LightGBM would refuse the data.
    data = lightgbm.Dataset(table.T, params=options) if len(used) > 1 and np.ptp(table, axis=1).any() else None
    trees = []
    for target in targets:
        learner = lightgbm.Booster(options, data) if data else None
        chosen = replace(target, positive=target.positive[used], negative=target.negative[used])
        trees += _boost_one(table, list(cue_names), chosen, settings, learner)
    return Trees.joined(trees)


def _boost_one(
    table: Floats, cue_names: list[str], target: Target, settings: Boosting, learner: lightgbm.Booster | None
) -> list[Trees]:
    start = cue_names.index(target.start_cue) if target.start_cue else -1
    count = table.shape[1]
    scores = table[start].astype(np.float64) if target.start_cue else np.zeros(count)
    names = np.array(cue_names)
    trees = []
    for round_ in trange(settings.trees, desc=target.name, mininterval=1):
        # The initial (area) weights count in every round.
        likely = sigmoid(scores)
        positive, negative = target.positive * (1 - likely), target.negative * likely
        scale = count / max(positive.sum() + negative.sum(), 1e-300)
        positive, negative = positive * scale, negative * scale

        # Weighted least squares on labels of ±1 is the Gini criterion. The first tree is one leaf: the prior.
        shape = _grow(learner, negative - positive, positive + negative) if learner and round_ else {}
        tree = _to_arrays(shape, names, target.name)
        node = tree.scores_of(table)[0].astype(np.intp)
        # The weights sum to m, so the paper's constant 1 / 2m is a half.
        for_, against = (np.bincount(node, weights, len(tree.left)) + 0.5 for weights in (positive, negative))
        value = (0.5 * np.log(for_ / against) * settings.shrinkage).astype(np.float32)
        scores += value[node]
        trees.append(replace(tree, value=value, start_cue=np.array([start], np.int32)))
    return trees


def _grow(learner: lightgbm.Booster, gradient: Floats, weight: Floats) -> dict[str, Any]:
    before = learner.current_iteration()
    if learner.update(fobj=lambda *_: (gradient, weight)):  # true if it found no split
        return {}
    shape: dict[str, Any] = learner.dump_model(num_iteration=1, start_iteration=before)["tree_info"][0][
        "tree_structure"
    ]
    return shape


def _to_arrays(shape: dict[str, Any], cue_names: np.ndarray, name: str) -> Trees:
    """A tree whose value at each node is that node's number."""
    nodes, depths = [shape], [0]
    cue, threshold, left = [], [], []
    for number, node in enumerate(nodes):  # breadth first, so that siblings are neighbours
        is_split = "split_feature" in node
        cue.append(node.get("split_feature", 0))
        threshold.append(node.get("threshold", np.inf))
        left.append(len(nodes) if is_split else number)
        if is_split:
            nodes += [node["left_child"], node["right_child"]]
            depths += [depths[number] + 1] * 2
    zero = np.zeros(1, np.int32)
    return Trees(
        cue_names=cue_names,
        output_names=np.array([name]),
        start_cue=zero - 1,
        root=zero,
        depth=zero + max(depths),
        output=zero,
        cue=np.array(cue, np.int32),
        threshold=np.array(threshold, np.float32),
        left=np.array(left, np.int32),
        value=np.arange(len(nodes), dtype=np.float32),
    )
