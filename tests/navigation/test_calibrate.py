import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.synthetic import LENSES, View, Wall, chessboard, encode, render

BOARD = ("--board", "9x6", "--square-m", 0.04)


def save(view, rgb):
    Path("camera.json").write_text(json.dumps(view.camera_info()))
    Path("board.jpg").write_bytes(encode(rgb, "JPEG", quality=92))


def measured(cli, *arguments):
    printed, result = cli("calibrate", *arguments, "--json", "mount.json"), json.loads(Path("mount.json").read_text())
    assert f"--pitch-deg {result['pitch_deg']} " in printed and "±" in printed
    return result


@pytest.mark.parametrize(
    ("lens", "height", "pitch", "roll", "distance"),
    [
        ("pinhole", 0.22, 0, 0, 0.72),
        ("plumb_bob", 0.5, 25, -4, 0.8),
        ("rational_polynomial", 0.22, 12, 3, 0.55),
        ("equidistant", 0.1, -5, 2, 0.35),
    ],
)
def test_a_chessboard_gives_the_mount(cli, lens, height, pitch, roll, distance):
    view = View(height_m=height, pitch_deg=pitch, roll_deg=roll, **LENSES[lens])
    save(view, chessboard(view, distance, 0.04, turn_deg=7))
    result = measured(cli, "board.jpg", "--camera", "camera.json", *BOARD)
    assert result["height_m"] == pytest.approx(height, rel=0.01)
    assert [result["pitch_deg"], result["roll_deg"]] == pytest.approx([pitch, roll], abs=0.2)
    assert abs(result["pitch_deg"] - pitch) <= result["pitch_deg_error"]


def test_a_photo_that_cannot_tell_is_refused(cli):
    view = View(height_m=0.22, pitch_deg=12)
    save(view, chessboard(view, 0.55, 0.04))
    for arguments, cause in [
        (["--fx", 500, "--board", "10x7", "--square-m", 0.04], "Count the corners"),
        (["--fx", 800, *BOARD], "Check the lens"),
        (["--fx", 500, *BOARD, "--height-m", 0.3], "another height"),
        (BOARD, "need a lens"),
    ]:
        assert cause in cli("calibrate", "board.jpg", *arguments, exit_code=1)


def drive(poses, **mount):
    """The frames from each (x, y, heading) in a street."""
    Path("drive").mkdir()
    walls = [Wall((-1, 2), (14, 2)), Wall((-1, -2.5), (14, -2.5)), Wall((14, 3), (14, -3))]
    for number, (x, y, heading) in enumerate(poses):
        view = View((960, 720), 700.0, place=(x, y), **(mount | {"yaw_deg": mount.get("yaw_deg", 0) + heading}))
        rgb = cv2.resize(render(view, walls)[0], (480, 360), interpolation=cv2.INTER_AREA)
        Path(f"drive/frame{number}.jpg").write_bytes(encode(rgb, "JPEG", quality=95))
    return "drive", "--fx", 350


def test_a_drive_gives_pitch_and_yaw_whatever_stops_and_turns_it_has(cli):
    poses = [(0, 0, 0)] * 2 + [(0.15 * step, 0, 0) for step in range(1, 13)] + [(1.9, 0.03, 3), (2.0, 0.07, 6)]
    result = measured(cli, *drive(poses, pitch_deg=8, yaw_deg=3, roll_deg=5), "--roll-deg", 5, "--height-m", 1)
    assert [result[name] for name in ("height_m", "pitch_deg", "yaw_deg")] == pytest.approx([1, 8, 3], abs=0.4)


def test_turning_on_the_spot_is_refused(cli):
    assert "straight travel" in cli("calibrate", *drive([(0, 0, 2 * step) for step in range(8)]), exit_code=1)


def test_a_real_drive(cli, data):
    folder = data / "drive/val"
    lens = json.loads((folder / "camera.json").read_text())
    result = measured(cli, folder / "images", *(f"--{name}={lens[name]}" for name in ("fx", "cx", "cy")))
    poses = np.loadtxt(folder / "poses.txt").reshape(-1, 3, 4)
    right, down, ahead = np.einsum("nji,nj->in", poses[:-1, :, :3], np.diff(poses[:, :, 3], axis=0))
    expected = np.degrees(np.median([np.arctan2(-down, ahead), np.arctan2(right, ahead)], axis=1))
    print(result, expected)
    assert [result["pitch_deg"], result["yaw_deg"]] == pytest.approx(expected, abs=0.4)
