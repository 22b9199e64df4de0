from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import pytest

from surface_layout import SurfaceLayout
from surface_layout.core.classes import Surface
from surface_layout.navigation.steadying import History
from surface_layout_client import Client
from tests.synthetic import View, Wall, encode, render, true_layout, with_noise

VIEW = View((320, 240), 250.0, pitch_deg=15)
CAMERA = {"fx": 250, **VIEW.mount}
ROOM = [Wall((4, 9), (4, -9), 4)]
RGB, LABELS = render(VIEW, ROOM)


def after(*frames):
    """The confidence that counts for the floor after each of these pairs of a picture and the model's confidence."""
    history, found = History(), []
    for rgb, confidence, *settings in frames:
        layout = true_layout(LABELS)
        layout.surfaces[Surface.GROUND] *= confidence
        found.append(round(history.steadied(layout, rgb, "navigable", settings).free_confidence()[-1, 0] / 255, 2))
    return found


def test_a_still_scene_keeps_its_lowest_confidence_until_a_much_higher_one_is_confirmed():
    rng = np.random.default_rng(0)
    assert after(*((with_noise(RGB, rng), one) for one in (0.8, 0.7, 0.9, 0.6, 0.8))) == [0.8, 0.7, 0.7, 0.6, 0.6]
    assert after((RGB, 0.4), *[(RGB, 1)] * 11) == [0.4] * 10 + [1, 1]


def test_a_change_on_the_ground_or_in_the_options_starts_afresh_and_one_in_the_sky_does_not():
    on_ground, high_up = RGB.copy(), RGB.copy()
    on_ground[200:210, 100:110] = high_up[:30] = 255
    assert [after((RGB, 0.6), (rgb, 0.8))[1] for rgb in (on_ground, high_up)] == [0.8, 0.6]
    assert after((RGB, 0.6, "grass"), (RGB, 0.8, "road")) == [0.6, 0.8]


@pytest.mark.parametrize("model", ["fast", "default"])
def test_no_ray_is_ever_longer_than_in_the_frame_alone_and_a_box_shows_at_once(model):
    labeller, rng = SurfaceLayout(model), np.random.default_rng(0)
    boxed = render(VIEW, [*ROOM, Wall((2, 0.4), (2, -0.4), 0.9)])[0]
    turning = [render(replace(VIEW, yaw_deg=4 * step, place=(0.2 * step, 0)), ROOM)[0] for step in range(1, 5)]
    navigate, shorter = labeller.stream(**CAMERA), []
    for rgb in [RGB] * 6 + [boxed, RGB, *turning]:
        frame = with_noise(rgb, rng)
        steady, alone = navigate(frame), labeller.navigate(frame, **CAMERA)
        assert not (steady.ranges > np.nan_to_num(alone.ranges, nan=alone.ray_start)).any()
        assert not ((steady.grid == 0) & (alone.grid != 0)).any()
        shorter.append((steady.ranges < alone.ranges).any())
        if rgb is boxed:
            ahead = np.abs(steady.angles) < 0.1
            assert (steady.ray_status[ahead] == "obstacle").mean() > 0.8 and (steady.ranges[ahead] < 2.2).all()
    assert any(shorter[:6]) and not any(shorter[6:])


@pytest.mark.parametrize("steady", [True, False])
def test_a_stream_a_folder_as_a_video_and_the_library_agree(server, default, cli, steady):
    rng, navigate = np.random.default_rng(0), default.stream(**CAMERA, steady=steady)
    frames = [encode(with_noise(RGB, rng)) for _ in range(4)]
    expected = [navigate(frame).json["scan"]["ranges"] for frame in frames]
    assert (expected[-1] == default.navigate(frames[-1], **CAMERA).json["scan"]["ranges"]) != steady
    with Client(server.url) as client, client.stream(**CAMERA, steady=steady) as stream:
        assert [(stream.send(frame), stream.receive(30).json["scan"]["ranges"])[1] for frame in frames] == expected
    for number, frame in enumerate(frames):
        Path(f"{number}.png").write_bytes(frame)
    flag = "--steady" if steady else "--no-steady"
    cli("label", ".", "--as-video", "--fx", 250, "--height-m", 1, "--pitch-deg", 15, flag)
    lines = next(Path("layouts").glob("*/frames.jsonl")).read_bytes().splitlines()
    assert [orjson.loads(line)["scan"]["ranges"] for line in lines] == expected
