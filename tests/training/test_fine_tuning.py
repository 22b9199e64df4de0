import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from surface_layout import SurfaceLayout
from surface_layout.models.store import open_model, save_model
from surface_layout.training.evaluation.scoring import without_rims
from tests.servers import running_server
from tests.synthetic import street, write_data_set
from tests.test_videos import write_video

pytest.importorskip("torch", reason="needs the `network` extra")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def relabelled(change, count=5):
    for path in write_data_set(Path("set"), range(count), (256, 192)).glob("labels/*"):
        Image.fromarray(change(np.array(Image.open(path))).astype(np.uint8)).save(path)
    return "set"


def figure(printed, name):
    return [float(one) for one in re.search(rf"{name} +(\S+) +(\S+)", printed).groups()]


@pytest.mark.parametrize("base", ["default", "fast", "without-moments"])
def test_it_learns_the_users_labels_keeps_what_it_knew_and_is_served(cli, base, jpeg, motorcycle):
    fast = open_model("fast")
    save_model(replace(fast, files={"network.onnx": fast.files["network.onnx"]}), Path("without-moments"))
    data = relabelled(lambda labels: np.where(labels == 1, 1, 11), 15)
    Path("set/classes.yaml").write_text("grass: 1\nnot_ground: 11")
    printed = cli("train", data, "--from", base, "--steps", 60, "--jobs", 1, "--out", "mine")
    before, after = figure(printed, "terrain")
    assert before < 30 and after > 50
    old, new = (SurfaceLayout(one).label(motorcycle).labels["full"] for one in (base, "mine"))
    assert (old == new).mean() > 0.85
    with running_server("--models", "mine", "--only", "mine") as server:
        assert server.http.post("/v1/layout?model=mine", content=jpeg).json()["model"]["name"] == "mine"


def test_a_model_whose_safe_precision_fell_is_not_saved(cli):
    data = relabelled(lambda labels: np.where(labels == 7, 7, 1))  # walls are painted as ground,
    Image.fromarray(street(2, (256, 192))[1]).save("set/labels/street2.png")  # but not in the one that is held out
    printed = cli("train", data, "--from", "fast", "--steps", 60, "--trust-labels", "--out", "mine", exit_code=1)
    assert "Safe precision fell" in printed and not Path("mine").exists()


def test_a_model_that_is_safe_but_more_often_wrong_is_not_saved(cli):
    data = relabelled(lambda labels: np.where((labels == 1) & (np.arange(256) < 40), 1, 11))  # most ground is left out,
    Image.fromarray(street(2, (256, 192))[1]).save("set/labels/street2.png")  # but not in the one that is held out
    printed = cli("train", data, "--from", "fast", "--steps", 60, "--trust-labels", "--out", "mine", exit_code=1)
    assert "More is wrongly free or blocked" in printed and not Path("mine").exists()


def test_the_check_forgives_the_rim_of_a_wall_but_not_a_cable():
    labels = np.ones((480, 640), np.uint8)
    labels[:200], labels[300:303] = 11, 6
    expected = labels.copy()
    expected[198:200] = 0
    assert np.array_equal(without_rims(labels), expected)


def test_default_teaches_fast_on_a_video_with_no_labels(cli, motorcycle):
    video = write_video("run.mp4", frame=motorcycle[260:500:2, :320:2].copy())  # a corner on which the two disagree
    printed = cli("train", "--from", "fast", "--unlabelled", video, "--steps", 40, "--out", "mine")
    before, after = figure(printed, "wrongly free or blocked")
    assert "against the answers of default" in printed and after < before
    assert json.loads(Path("mine/manifest.json").read_text())["training_data"]["run.mp4"] == 6
