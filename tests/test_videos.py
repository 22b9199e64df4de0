import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from surface_layout.bulk.video import read_frames
from tests.synthetic import street

FRAME = street(0, (128, 96))[0]


def write_video(name, count=6, *, frame=FRAME, shown=None, pixel_aspect=None, **options):
    with av.open(name, "w", options=options) as video:
        stream = video.add_stream("libx264", 10, {"g": "1"}, width=frame.shape[1], height=len(frame), pix_fmt="yuv420p")
        if shown:
            stream.set_display_rotation(**shown)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        for _ in range(count):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        video.mux(stream.encode())
    return Path(name)


def test_every_nth_frame_under_a_name_that_is_not_utf_8(cli):
    name = write_video("clip.mp4", 5).rename(os.fsdecode(b"caf\xe9.mp4"))
    assert "3 done" in cli("label", name, "--every", 2, "--model", "paper")
    assert sorted(os.listdir("layouts" / name)) == ["000000", "000002", "000004"]


def test_a_folder_gives_its_videos_in_any_container(cli):
    Path("in").mkdir()
    for suffix in ("ts", "MTS", "3gp", "h264", "flv", "mkv"):
        write_video(f"in/clip.{suffix}", 3)
    assert "18 done" in cli("label", "in", "--model", "paper", "--include", "labels", "--jobs", 1)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_as_a_player_shows_them(tmp_path, turns, mirrored):
    path = write_video(tmp_path / "clip.mp4", 1, shown={"degrees": 90 * turns, "hflip": mirrored})
    ((_, rgb),) = read_frames(path, 1)
    assert np.abs(rgb.astype(int) - np.rot90(FRAME, turns)[:, :: -1 if mirrored else 1]).mean() < 8


def test_pixels_that_are_not_square(tmp_path):
    ((_, rgb),) = read_frames(write_video(tmp_path / "clip.mp4", 1, pixel_aspect=Fraction(2)), 1)
    assert rgb.shape == (96, 256, 3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
@pytest.mark.parametrize("fault", ["cut", "overwritten"])
def test_damage_is_reported_with_how_far_the_video_was_read(cli, suffix, fault):
    path = write_video(f"clip.{suffix}", 20, **({"movflags": "faststart"} if suffix == "mp4" else {}))
    content = bytearray(path.read_bytes())
    middle = len(content) * 6 // 10
    content[middle : None if fault == "cut" else middle + 2000] = b"" if fault == "cut" else bytes(2000)
    path.write_bytes(content)
    printed = cli("label", path, "--model", "paper", "--include", "labels", "--jobs", 1, exit_code=1)
    assert "damaged or cut short" in printed and "frames were read" in printed


def test_a_playlist_under_a_videos_name_opens_no_other_file(cli):
    write_video("other.mp4")
    Path("clip.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert "0 done" in cli("label", "clip.mp4", "--model", "paper", exit_code=1)
