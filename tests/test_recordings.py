"""Bags, RTSP streams, and sequences as one video."""

import json
import re
import signal
import socketserver
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from surface_layout_client.ros.images import pixels_of
from tests.servers import COMMAND, wait_until
from tests.synthetic import View, Wall, encode, render

VIEW = View((320, 240), 250.0, pitch_deg=15)
RGB = render(VIEW, [Wall((4, 9), (4, -9), 4)])[0]
MOUNT = ("--height-m", 1, "--pitch-deg", 15)
STORE = get_typestore(Stores.ROS2_JAZZY)


def message(kind, *values):
    return STORE.types[kind.replace("/", "/msg/")](*values)


def write_bag(path, topics, storage=StoragePlugin.MCAP):
    info, region = VIEW.camera_info(), message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    with Writer(path, version=8, storage_plugin=storage) as bag:
        for topic in topics:
            kind, *values = {
                "camera_info": ("CameraInfo", 240, 320, "", *(np.array(info[name]) for name in "dkrp"), 0, 0, region),
                "compressed": ("CompressedImage", "jpeg", np.frombuffer(encode(RGB, "JPEG"), np.uint8)),
                "image_raw": ("Image", 240, 320, "bgr8", 0, 960, RGB[..., ::-1].ravel()),
            }[topic.split("/")[-1]]
            connection = bag.add_connection(topic, f"sensor_msgs/msg/{kind}", typestore=STORE)
            for number in range(4):
                header = message("std_msgs/Header", message("builtin_interfaces/Time", 50, number * 10**8), "optical")
                content = STORE.serialize_cdr(message(f"sensor_msgs/{kind}", header, *values), connection.msgtype)
                bag.write(connection, 60 * 10**9 + number * 10**8, content)


def sequence(folder):
    with av.open(Path(folder, "annotated.mp4")) as video:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in video.decode(video=0)]
    return frames, [json.loads(line) for line in Path(folder, "frames.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("topic", "storage", "given"),
    [
        ("/front/image_raw/compressed", StoragePlugin.MCAP, "run"),
        ("/front/image_raw", StoragePlugin.SQLITE3, "run"),
        ("/front/image_raw", StoragePlugin.MCAP, "run/run.mcap"),
    ],
)
def test_a_bag_becomes_one_video_with_its_own_lens_and_stamps(cli, topic, storage, given):
    write_bag("run", [topic, "/front/camera_info", "/front/depth/image_raw"], storage)
    assert "4 done" in cli("label", given, *MOUNT, "--as-video")
    frames, lines = sequence(Path("layouts", Path(given).name))
    assert [time for time, _ in frames] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert [line["scan"]["header"]["stamp"] for line in lines] == [{"sec": 50, "nanosec": n * 10**8} for n in range(4)]
    ranges = lines[-1]["scan"]["ranges"]
    assert ranges[len(ranges) // 2] == pytest.approx(4, abs=0.3)
    greenness = frames[0][1].astype(int) @ (-1, 1, 0)
    assert greenness[300:, 100:380].mean() > 50 and greenness[:120, :480].max() < 30
    assert "0 done, 4 done before" in cli("label", given, *MOUNT, "--as-video")


def test_a_bag_frame_by_frame_and_what_is_wrong_with_one(cli):
    write_bag("run", ["/front/image_raw", "/front/camera_info", "/back/image_raw"])
    assert "--topic: /back/image_raw, /front/image_raw" in cli("label", "run", exit_code=1)
    assert "no camera_info" in cli("label", "run", "--topic", "/back/image_raw", *MOUNT, exit_code=1)
    assert "2 done" in cli("label", ".", "--topic", "front/image_raw", "--every", 2, *MOUNT)
    assert json.loads(Path("layouts/run/000002/layout.json").read_text())["stamp"] == {"sec": 50, "nanosec": 2 * 10**8}
    assert Path("layouts/run/000002/robot.png").exists()
    Path("cut.mcap").write_bytes(Path("run/run.mcap").read_bytes()[:5000])
    assert "The bag cannot be read" in cli("label", "cut.mcap", exit_code=1)


def test_a_folder_of_frames_is_a_sequence_in_the_order_of_its_numbers(cli):
    Path("frames").mkdir()
    for number in (2, 10):
        Path(f"frames/f{number}.png").write_bytes(encode(RGB[: 200 + number]))
    cli("label", "frames", "--as-video")
    frames, lines = sequence("layouts/frames")
    assert len(frames) == 2 and [line["image"]["height"] for line in lines] == [202, 210]


def test_a_usb_cameras_pixel_format():
    packed = cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUY2)
    image = message("sensor_msgs/Image", None, 240, 320, "yuv422_yuy2", 0, 640, packed.ravel())
    assert np.abs(np.asarray(pixels_of(image), int) - RGB).mean() < 8


class RtspCamera(socketserver.StreamRequestHandler):
    """Just enough of RFC 2326 and RFC 6184: H.264 over the same TCP connection, one unit to a packet."""

    def handle(self):
        description = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
        answers = {
            "DESCRIBE": f"Content-Length: {len(description)}\r\n\r\n{description}",
            "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
        }
        method = None
        while method != "PLAY":
            request = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
            method, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
            self.wfile.write(f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n".encode() + answers.get(method, "\r\n").encode())
        with suppress(ConnectionError):
            self.play()

    def play(self):
        encoder, sent = av.CodecContext.create("libx264", "w"), 0
        encoder.width, encoder.height, encoder.pix_fmt = 320, 240, "yuv420p"
        encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "5"}
        for number in range(3000):
            (packet,) = encoder.encode(av.VideoFrame.from_ndarray(RGB))
            units = re.split(b"\0?\0\0\1", bytes(packet))[1:]
            for unit in units:
                header = struct.pack(">BBHII", 128, 96 + 128 * (unit is units[-1]), sent, 3000 * number, 1)
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(header + unit)) + header + unit)
                sent += 1
            time.sleep(1 / 30)


@contextmanager
def rtsp_camera():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), RtspCamera) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"rtsp://admin:s3cret@127.0.0.1:{server.server_address[1]}/front"
        server.shutdown()


def test_a_stream_is_labelled_until_it_is_stopped_and_its_password_shows_nowhere(cli):
    with rtsp_camera() as address:
        printed = cli("label", address, "--frames", 3, "--out", "three")
        assert "3 done" in printed
        # A shell's background job ignores Ctrl-C, and so would its children.
        with subprocess.Popen(["env", "--default-signal=INT", *COMMAND, "label", address, "--as-video"]) as run:
            wait_until(lambda: any(path.stat().st_size for path in Path().glob("layouts/.partial*/*/*.jsonl")), 90)
            time.sleep(0.5)
            run.send_signal(signal.SIGINT)
    (folder,) = Path("layouts").iterdir()
    frames, lines = sequence(folder)
    assert run.returncode == 0 and frames and abs(lines[0]["stamp"]["sec"] - time.time()) < 120
    printed += cli("label", address, exit_code=1)
    assert "Connection refused" in printed and "s3cret" not in printed + str(list(Path().rglob("*")))


def test_a_device_that_is_no_camera(cli):
    assert "The camera cannot be read" in cli("label", "/dev/null", exit_code=1)
