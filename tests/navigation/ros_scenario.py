"""Real rclpy, the real node and a real server. test_ros.py runs this where the only network is loopback."""

import subprocess
import sys
import time

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Quaternion
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, LaserScan

from surface_layout_client import Client
from surface_layout_client.ros.images import frame_bytes
from tests.servers import free_port, running_server
from tests.synthetic import View, Wall, encode, render

VIEW = View(height_m=1.0, pitch_deg=15)
RGB = render(VIEW, [Wall((4, 9), (4, -9), 4)])[0]
PHOTO = encode(RGB, "JPEG", quality=90)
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
    heard = {}
    for topic, kind in {"scan": LaserScan, "clearing_scan": LaserScan, "grid": OccupancyGrid, "labels": Image}.items():
        node.create_subscription(
            kind, f"surface_layout/{topic}", lambda message, topic=topic: heard.update({topic: message}), 5
        )
    images, infos = (
        node.create_publisher(CompressedImage, "image/compressed", 1),
        node.create_publisher(CameraInfo, "camera_info", 1),
    )

    imu, reports = node.create_publisher(Imu, "imu", 1), []
    node.create_subscription(DiagnosticArray, "/diagnostics", lambda message: reports.extend(message.status), 5)

    def publish(stamp, seconds, photo=PHOTO, topics=4):
        heard.clear()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and len(heard) < topics:
            image = CompressedImage(format="jpeg", data=photo)
            image.header.stamp.sec, image.header.frame_id = stamp, "optical"
            lean = Quaternion(y=np.sin(np.radians(2.5)), w=np.cos(np.radians(2.5)))
            imu.publish(Imu(header=image.header, orientation=lean))
            infos.publish(CameraInfo(**VIEW.camera_info()))
            images.publish(image)
            pause = time.monotonic() + 0.3
            while time.monotonic() < pause:
                rclpy.spin_once(node, timeout_sec=0.02)

    with running_server("--only", "fast", port=port) as server, Client(server.url) as client:
        publish(11, 60)
        expected = client.navigation(PHOTO, camera=VIEW.camera_info(), range_max_m=6, model="fast", **VIEW.mount)
        check_messages(heard, expected)
        late, latched = [], QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # as a static layer's is
        node.create_subscription(OccupancyGrid, "surface_layout/grid", late.append, latched)
        publish(11, 1, b"")  # takes what was still on its way
        assert late

        covered = encode(np.full_like(RGB, 20), "JPEG")
        publish(12, 30, covered, topics=2)  # however long a busy machine takes to answer
        assert heard.keys() == {"grid", "labels"}, heard.keys()
        publish(12, 2, covered)
        assert not heard.keys() & {"scan", "clearing_scan"}, "a covered lens gave a scan"
        # The warning of the empty frames above has not hidden this one.
        assert reports[-1].level == DiagnosticStatus.ERROR and "blind" in reports[-1].message
        publish(12, 10)
        assert len(heard) == 4

    publish(12, 1)
    publish(12, 3)
    assert not heard, "published while the service was down"
    assert "No stream to the service" in reports[-1].message
    time.sleep(2)
    with running_server("--only", "fast", port=port):
        publish(13, 60)
    assert {message.header.stamp.sec for message in heard.values()} == {13}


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
