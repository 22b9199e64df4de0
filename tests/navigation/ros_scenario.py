"""Real rclpy, the real node and a real server. test_ros.py runs this where the only network is loopback."""

import subprocess
import sys
import time
from collections import defaultdict

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Quaternion
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, LaserScan

from surface_layout_client import Client
from surface_layout_client.ros.health import Health
from surface_layout_client.ros.images import frame_bytes
from tests.servers import free_port, running_server
from tests.synthetic import View, Wall, encode, render

VIEW = View(height_m=1.0, pitch_deg=15)
RGB = render(VIEW, [Wall((4, 9), (4, -9), 4)])[0]
PHOTO = encode(RGB, "JPEG", quality=90)
TOPICS = {"scan": LaserScan, "clearing_scan": LaserScan, "grid": OccupancyGrid, "labels": Image}
NUMERIC_STACK = ["surface_layout", "cv2", "numba", "onnxruntime", "scipy", "pydantic", "fastapi"]


def main():
    raw = Image(height=480, width=640, encoding="bgr8", step=1920, data=RGB[..., ::-1].tobytes())
    assert frame_bytes(raw) == encode(RGB, "JPEG", quality=95)

    port = free_port()
    values = {"url": f"http://127.0.0.1:{port}", "clear_from_m": 1.5, "max_age_s": 2}
    values |= {"height_m": 1, "pitch_deg": 10, "imu_topic": "imu"}  # the robot leans forward by the other 5°
    parameters = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
    start = f"import sys; sys.modules.update(dict.fromkeys({NUMERIC_STACK})); "
    start += "from surface_layout_client.ros.node import main; main()"
    with subprocess.Popen([sys.executable, "-c", start, "--ros-args", *parameters]) as node_process:
        try:
            converse(port)
        finally:
            node_process.kill()


def converse(port):
    rclpy.init()
    node = rclpy.create_node("robot")
    by_stamp = defaultdict(dict)  # each step has a stamp of its own, so a late answer is not taken for the next one's
    for topic, kind in TOPICS.items():

        def hear(message, topic=topic):
            by_stamp[message.header.stamp.sec][topic] = message

        node.create_subscription(kind, f"surface_layout/{topic}", hear, 5)
    images, infos = (
        node.create_publisher(CompressedImage, "image/compressed", 1),
        node.create_publisher(CameraInfo, "camera_info", 1),
    )

    imu, reports = node.create_publisher(Imu, "imu", 1), []
    node.create_subscription(DiagnosticArray, "/diagnostics", lambda message: reports.extend(message.status), 5)

    def publish(stamp, photo=PHOTO, *, until=None):
        """Delivery has no deadline on a busy machine, so each step waits for its outcome: by default, every topic."""
        reports.clear()
        heard, deadline = by_stamp[stamp], time.monotonic() + 60
        while not (until() if until else heard.keys() == TOPICS.keys()):
            assert time.monotonic() < deadline, f"waited in vain, with {list(heard)} and {reports[-1:]}"
            image = CompressedImage(format="jpeg", data=photo)
            image.header.stamp.sec, image.header.frame_id = stamp, "optical"
            lean = Quaternion(y=np.sin(np.radians(2.5)), w=np.cos(np.radians(2.5)))
            imu.publish(Imu(header=image.header, orientation=lean))
            infos.publish(CameraInfo(**VIEW.camera_info()))
            images.publish(image)
            pause = time.monotonic() + 0.3
            while time.monotonic() < pause:
                rclpy.spin_once(node, timeout_sec=0.02)
        return heard

    def has_reported(words):
        return any(one.level == DiagnosticStatus.ERROR and words in one.message for one in reports)

    with running_server("--only", "fast", port=port) as server, Client(server.url) as client:
        expected = client.navigation(PHOTO, camera=VIEW.camera_info(), range_max_m=6, model="fast", **VIEW.mount)
        check_messages(publish(11), expected)
        publish(12, b"", until=lambda: has_reported("The photo is empty"))
        late, latched = [], QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # as a static layer's is
        node.create_subscription(OccupancyGrid, "surface_layout/grid", late.append, latched)
        publish(12, b"", until=lambda: late)

        covered = encode(np.full_like(RGB, 20), "JPEG")
        publish(13, covered, until=lambda: has_reported("blind") and len(by_stamp[13]) >= 2)
        publish(14)

    publish(15, until=lambda: has_reported("No stream to the service"))
    time.sleep(2)  # max_age_s
    with running_server("--only", "fast", port=port):
        publish(16)
    assert by_stamp[13].keys() == {"grid", "labels"}, "a covered lens gave a scan"
    assert not by_stamp[15], "published a frame from when the service was down"

    warnings = "Frame 1 is empty.", "The camera is blind.", "Frame 2 is empty."
    assert list(map(Health(node).warn, warnings)) == [True, True, False], "only a warning of its own kind hides one"


def check_messages(heard, expected):
    scan = heard["scan"]
    assert (scan.header.stamp.sec, scan.header.frame_id) == (11, "camera_ground")
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    ahead = np.abs(angles) < 0.4
    ahead &= expected.ray_status == "obstacle"
    forward = (np.array(scan.ranges) * np.cos(angles))[ahead]
    assert ahead.sum() > 100 and np.median(forward) > 3.4 and forward.max() < 4.2  # the wall is at 4 m
    assert np.allclose(np.array(scan.ranges)[ahead], expected.ranges[ahead])
    clearing = np.array(heard["clearing_scan"].ranges)
    assert (
        (clearing < scan.ranges)[ahead].mean() > 0.9
        and not (clearing >= scan.ranges).any()
        and np.isnan(clearing[expected.ray_start > 1.5]).all()
    )
    assert list(heard["grid"].data) == expected.grid.ravel().tolist()
    assert (heard["labels"].header.frame_id, heard["labels"].data[-320]) == ("optical", 1)


if __name__ == "__main__":
    main()
