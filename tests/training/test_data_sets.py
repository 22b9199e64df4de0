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


@pytest.mark.parametrize("colour", [b'"#804080"', b"[[128, 64, 128]]"])
def test_semantic_masks_by_colour(folder, colour):
    labels = relabel(
        folder, [(0, 0, 0), (128, 64, 128), *[(0, 0, 0)] * 6], b"unlabelled: background\nsupport: " + colour
    )
    assert (open_data_set(folder).examples[0].load()[1] == (labels == 1)).all()


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        (b"carpet: 1", "not a class"),
        (b"support: 1", "no class: 2, 3"),
        (b"support: 1\nsky: 1", "two classes"),
        (b"sky: #aabbcc", "quoted colour"),
        (b"sky: {a: b}", "quoted colour"),
    ],
)
def test_a_wrong_mapping_names_the_cause(folder, mapping, cause):
    relabel(folder, range(8), mapping)
    with pytest.raises(DataSetError, match=cause):
        open_data_set(folder).examples[0].load()


def test_three_bare_numbers_are_not_a_colour(folder):
    relabel(folder, [(128, 64, 128)] * 8, b"support: [128, 64, 128]")
    with pytest.raises(DataSetError, match="not as three numbers"):
        open_data_set(folder).examples[0].load()


def test_terrain_can_be_mapped_and_the_file_may_end_in_yml(folder):
    labels = relabel(folder, range(8), b"grass: 1\npavement: 2\nnot_ground: [3, 4, 7]")
    (folder / "classes.yaml").rename(folder / "classes.yml")
    (example,) = open_data_set(folder).examples
    found = example.load()[1]
    assert (found == np.where(labels <= 2, 1, 11)).all()
    assert (example.load_terrain(found) == np.array([0, 4, 3, 0, 0, 0, 0, 0])[labels]).all()


def test_masks_in_subfolders_in_any_lossless_format_and_under_any_spelling(tmp_path):
    rgb, labels = street(0, (64, 48))
    for name, pixels in {
        "images/a/cafe\u0301.jpg": rgb,
        "labels/a/caf\u00e9.tif": labels,
        "images/b.png": rgb,
        "labels/b.png": labels == 1,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / name)
    first, second = (example.load()[1] for example in open_data_set(tmp_path).examples)
    assert (first == labels).all() and (second == (labels == 1)).all()
    Image.fromarray(labels).save(tmp_path / "labels/b.png", "JPEG")
    with pytest.raises(DataSetError, match="is a JPEG"):
        open_data_set(tmp_path).examples[1].load()


@pytest.mark.parametrize(("row", "cause"), [("0,9,1,1,1,0,0", "fx"), ("9,9,1,1,0,0,0", "height_m")])
def test_an_impossible_camera_names_its_line(folder, row, cause):
    (folder / "cameras.csv").write_text(f"image,fx,fy,cx,cy,height_m,pitch_deg,roll_deg\nstreet0,{row}")
    with pytest.raises(DataSetError, match=f"cameras.csv, line 2: {cause}"):
        open_data_set(folder)


def test_labels_must_fit_their_photo(folder):
    Image.new("L", (50, 50)).save(folder / "labels/street0.png")
    with pytest.raises(DataSetError, match="must match"):
        open_data_set(folder).examples[0].load()


@pytest.mark.parametrize("delimiter", ",;\t")
def test_horizon_table(folder, delimiter):
    text = "Image, y_right, y_left\r\n\r\nstreet0.jpg,2,1.5\r\n".replace(",", delimiter)
    (folder / "horizon.csv").write_bytes(text.encode("utf-8-sig"))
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
    expected |= {
        "calibration_error": 100 / 9,
        "horizon_auc": 80,
        "terrain": 200 / 3,
        "wrongly_free_or_blocked": 200 / 9,
        "not_navigable_called_free": 100,
    }
    assert {name: value for name, value in metrics(total).items() if not np.isnan(value)} == pytest.approx(expected)
