"""Floors well under the figures of docs/accuracy.md, to catch a change in the code that the models did not learn."""

import numpy as np
import pytest

from benchmarks.robots import patches_right
from surface_layout.models.store import open_model
from surface_layout.training.data.datasets import open_data_set
from surface_layout.training.evaluation.metrics import metrics
from surface_layout.training.evaluation.scoring import evaluate


@pytest.mark.parametrize(
    ("model", "name", "floors"),
    [
        ("paper", "stanford", {"main": 89, "subclass": 72}),
        ("paper", "york", {"facing": 65, "horizon_auc": 88}),
        ("similar-scenes", "stanford", {"main": 89, "subclass": 76}),
        ("similar-scenes", "camvid", {"subclass": 85}),
        ("default", "stanford", {"main": 95, "subclass": 89, "safe_precision": 97.5, "safe_recall": 88}),
        ("default", "camvid", {"terrain": 93}),
        ("fast", "stanford", {"main": 95, "safe_precision": 97, "safe_recall": 88}),
        ("fast", "lobby", {"safe_precision": 99, "safe_recall": 85}),
        ("default", "nyu", {"main": 95.5, "facing": 89, "safe_precision": 95}),
        ("default", "eurasian", {"horizon_auc": 85}),
    ],
)
def test_figures(data, model, name, floors):
    found = metrics(evaluate(open_model(model), open_data_set(data / name / "val"), 2).total())
    assert {figure: found[figure] for figure, floor in floors.items() if not found[figure] >= floor} == {}
    if name == "nyu":
        assert found["rays_overshooting"] <= 1.5 and found["range_error_cm"] <= 12


@pytest.mark.parametrize("model", ["fast", "default"])
def test_stairs_are_not_free_and_a_low_camera_sees_its_floor(data, model):
    assert (
        metrics(evaluate(open_model(model), open_data_set(data / "stairs/val"), 1).total())["not_navigable_called_free"]
        < 3
    )
    right = patches_right(model, "hazards")
    assert np.mean(right[True]) > 0.8 and np.mean(right[False]) > 0.8
