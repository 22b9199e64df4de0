import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from surface_layout import SurfaceLayout
from surface_layout.core.hardware import Hardware
from surface_layout.geometry.camera import Camera, Pose
from surface_layout.geometry.lens import Lens
from surface_layout.models.store import open_model, save_model
from surface_layout.navigation.free_space import seen_from
from surface_layout.training.data.datasets import open_data_set, open_photos
from surface_layout.training.data.examples import Example
from surface_layout.training.evaluation.scoring import without_rims
from surface_layout.training.jobs import Cache
from tests.servers import running_server
from tests.synthetic import street, write_data_set
from tests.test_recordings import write_bag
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


def test_a_model_that_is_safe_but_too_timid_is_not_saved(cli):
    data = relabelled(lambda labels: np.where((labels == 1) & (np.arange(256) < 40), 1, 11))  # most ground is left out,
    for name, pixels in zip(("images/street2.jpg", "labels/street2.png"), street(5, (256, 192)), strict=True):
        Image.fromarray(pixels).save(f"set/{name}", quality=95)  # but not in the one that is held out
    printed = cli("train", data, "--from", "fast", "--steps", 60, "--trust-labels", "--out", "mine", exit_code=1)
    assert "More is wrongly free or blocked" in printed and not Path("mine").exists()


def test_a_model_that_frees_nothing_is_not_saved_though_its_base_was_no_better(cli):
    from surface_layout.training.network import export, mobilenet

    fast, network = open_model("fast"), mobilenet.MobileNet().folded()
    outputs = export.import_weights(network, fast.files["network.onnx"])
    network.doubt_ground(30)
    save_model(replace(fast, files={"network.onnx": export.export_mobilenet(network, outputs)}), Path("timid"))
    data = write_data_set(Path("set"), range(5))
    printed = cli("train", data, "--from", "timid", "--steps", 1, "--trust-labels", "--out", "mine", exit_code=1)
    assert "No ground is free" in printed and not Path("mine").exists()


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


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "h264"])
def test_a_long_recording_gives_a_few_hundred_frames_from_end_to_end(cli, suffix):
    video = write_video(f"run.{suffix}", 1000, frame=street(0, (32, 32))[0])
    assert [one.name for one in open_photos(video, Path("cache")).examples] == [f"{n:06d}" for n in range(0, 1000, 3)]


def test_a_recording_that_is_cut_short_gives_what_it_has(cli, capsys):
    video = write_video("run.mkv", 20)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert 5 < len(open_photos(video, Path("cache")).examples) < 11
    assert "run.mkv: The video is damaged or cut short" in capsys.readouterr().err


def test_of_a_bag_with_two_cameras_the_named_one_is_read(cli):
    write_bag("run", ["/left/image_raw", "/right/image_raw"])
    command = "train", "--from", "fast", "--unlabelled", "run", "--teacher", "fast", "--out", "mine"
    assert "--topic: /left/image_raw, /right/image_raw" in cli(*command, exit_code=1)
    assert "needs a better model" in cli(*command, "--topic", "/left/image_raw", exit_code=1)  # once it is read
    assert len(list(Path(".surface-layout-cache/frames").glob("*/*.jpg"))) == 4


def test_of_a_folder_of_many_frames_a_few_hundred_teach(cli):
    Path("frames").mkdir()
    for number in range(401):
        Image.new("RGB", (64, 48)).save(f"frames/{number}.png")
    command = "train", "--from", "fast", "--teacher", "paper", "--unlabelled", "frames", "--steps", 1, "--out", "mine"
    printed = cli(*command, exit_code=1)  # black frames show no ground
    assert "On 40 photos that were held out" in printed  # a fifth of every other one


def test_a_top_that_is_labelled_not_ground_is_not_floor_to_a_low_camera_either(data, tmp_path):
    from surface_layout.training.network.recipes import NetworkTrainer

    rooms = map(Example.load, open_data_set(data / "nyu/train").examples)
    photo, labels = next((photo, labels) for photo, labels in rooms if (labels == 10).mean() > 0.15)
    for part, pixels in {"images": photo.rgb, "labels": np.where(labels == 1, 1, 11).astype(np.uint8)}.items():
        (tmp_path / part).mkdir()
        Image.fromarray(pixels).save(tmp_path / part / "room.png")
    fast, trainer = open_model("fast"), NetworkTrainer(30, Cache(tmp_path / "cache"), 1, Hardware(2, "cpu"))
    tuned = replace(fast, files=fast.files | trainer.fine_tuned(fast, [open_data_set(tmp_path)], fast, []))
    low = Camera(Lens.from_field_of_view(photo.size, 60), Pose(0.2, 45, 0))
    before, after = (seen_from(SurfaceLayout(one).label(photo), low).free_confidence() > 191 for one in (fast, tuned))
    assert before[labels == 10].mean() > 0.5 and after[labels == 10].mean() < 0.05
