"""Floors well under the figures of docs/accuracy.md, to catch a change in the code that the models did not learn."""

import pytest

from surface_layout.models.store import open_model
from surface_layout.training.data.datasets import open_data_set
from surface_layout.training.evaluation.metrics import metrics
from surface_layout.training.evaluation.scoring import evaluate


@pytest.mark.parametrize(
    ("model", "name", "floors"),
    [
        ("paper", "stanford", {"main": 89, "subclass": 72}),
        ("paper", "york", {"facing": 65, "horizon_auc": 88}),
        ("similar-scenes", "stanford", {"main": 89, "subclass": 72}),
        ("default", "stanford", {"main": 95, "subclass": 89, "safe_precision": 97.5, "safe_recall": 88}),
        ("default", "nyu", {"main": 95.5, "facing": 89, "safe_precision": 95}),
        ("default", "eurasian", {"horizon_auc": 85}),
    ],
)
def test_figures(data, model, name, floors):
    found = metrics(evaluate(open_model(model), open_data_set(data / name / "val"), 2).total())
    assert {figure: found[figure] for figure, floor in floors.items() if not found[figure] >= floor} == {}
    if name == "nyu":
        assert found["rays_overshooting"] <= 1.5 and found["range_error_cm"] <= 12
