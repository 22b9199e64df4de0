from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from surface_layout.errors import DataSetError
from surface_layout.training.data import codes
from surface_layout.training.data.datasets import open_data_set
from surface_layout.training.data.facing import label_facing
from surface_layout.training.evaluation.metrics import metrics, tally, tally_horizon, tally_terrain
from surface_layout.training.evaluation.ranges import tally_ranges
from tests.synthetic import street, true_layout, write_data_set


@pytest.fixture
def folder(tmp_path):
    return write_data_set(tmp_path / "set", [0])


def relabel(folder, values, mapping):
    labels = np.array(Image.open(folder / "labels/street0.png"))
    Image.fromarray(np.array(values, np.uint8)[labels]).save(folder / "labels/street0.png")
    (folder / "classes.yaml").write_bytes(mapping)
    return labels


def test_semantic_masks_by_number_from_a_windows_file(folder):
    mapping = "support: 010\r\nplanar: [20, 21]\r\nsky: 30\r\nplanar: 22\r\n".encode("utf-8-sig")
    labels = relabel(folder, [0, 10, 20, 21, 22, 0, 0, 30], mapping)
    assert (open_data_set(folder).examples[0].load()[1] == np.array([0, 1, 8, 8, 8, 0, 0, 7])[labels]).all()


def test_semantic_masks_by_colour(folder):
    labels = relabel(
        folder, [(0, 0, 0), (128, 64, 128), *[(0, 0, 0)] * 6], b'support: "#804080"\nunlabelled: ["#000000"]'
    )
    assert (open_data_set(folder).examples[0].load()[1] == (labels == 1)).all()


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        (b"road: 1", "not a class"),
        (b"support: 1", "no class: 2, 3"),
        (b"support: 1\nsky: 1", "two classes"),
        (b"sky: #aabbcc", "quoted colour"),
    ],
)
def test_a_wrong_mapping_names_the_cause(folder, mapping, cause):
    relabel(folder, range(8), mapping)
    with pytest.raises(DataSetError, match=cause):
        open_data_set(folder).examples[0].load()


def test_labels_must_fit_their_photo(folder):
    Image.new("L", (50, 50)).save(folder / "labels/street0.png")
    with pytest.raises(DataSetError, match="must match"):
        open_data_set(folder).examples[0].load()


def test_horizon_table(folder):
    (folder / "horizon.csv").write_bytes("Image, y_right, y_left\r\n\r\nstreet0.jpg,2,1.5\r\n".encode("utf-8-sig"))
    assert open_data_set(folder).examples[0].horizon == (1.5, 2)
    (folder / "horizon.csv").write_text("image,y_left,y_right\nstreet0,1,5,2,0\n")
    with pytest.raises(DataSetError, match="line 2"):
        open_data_set(folder)


def test_the_papers_own_format(data):
    root = data / "geometric_context"
    truth = {example.name: example.load()[1] for example in open_data_set(root / "pixel_truth").examples}
    read = {
        example.name: example.load()[1] for example in open_data_set(root / "original_format/allimsegs2.mat").examples
    }
    assert read.keys() == truth.keys() and all((read[name] == truth[name]).all() for name in truth)


def test_facing_from_vanishing_points():
    rgb, labels = street(1, (480, 360))
    walls = np.isin(labels, (2, 3, 4))
    found = label_facing(rgb, np.where(walls, codes.ANY_PLANAR, labels).astype(np.uint8))
    decided = walls & (found != codes.ANY_PLANAR)
    assert decided.sum() > 0.4 * walls.sum() and (found == labels)[decided].mean() > 0.95
    assert (found == labels)[~walls].all()


def test_figures_on_a_known_answer():
    truth = np.array([[0, 1, 1, 10, 2, 4, 8, 9, 5, 7]], np.uint8)
    found = np.array([[1, 1, 6, 1, 2, 3, 4, 5, 6, 7]], np.uint8)
    road = np.eye(5, dtype=np.float32)[1, :, None, None]
    layout, terrain = replace(true_layout(found), terrains=road), np.array([[6, 2, 4, 3, 0, 0, 0, 0, 0, 0]], np.uint8)
    total = tally(layout.maps(), truth) | tally_horizon((10, 15), (10, 10), 100) | tally_ranges(layout, truth, None)
    total |= tally_terrain(layout, terrain)
    expected = {"main": 800 / 9, "subclass": 50, "facing": 50, "safe_precision": 50, "safe_recall": 50}
    expected |= {"calibration_error": 100 / 9, "horizon_auc": 80, "terrain": 200 / 3, "not_navigable_called_free": 100}
    assert {name: value for name, value in metrics(total).items() if not np.isnan(value)} == pytest.approx(expected)
