"""Real rclpy, the real node and a real server. test_ros.py runs this where the only network is loopback."""

import subprocess
import sys
import time

import numpy as np
import rclpy
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan

from surface_layout_client import Client
from surface_layout_client.ros.conversions import frame_bytes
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
    values = VIEW.mount | {"url": f"http://127.0.0.1:{port}", "clear_from_m": 1.5, "max_age_s": 2}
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

    def publish(stamp, seconds):
        heard.clear()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and len(heard) < 4:
            image = CompressedImage(format="jpeg", data=PHOTO)
            image.header.stamp.sec, image.header.frame_id = stamp, "optical"
            infos.publish(CameraInfo(**VIEW.camera_info()))
            images.publish(image)
            pause = time.monotonic() + 0.3
            while time.monotonic() < pause:
                rclpy.spin_once(node, timeout_sec=0.02)

    with running_server(port=port) as server, Client(server.url) as client:
        publish(11, 60)
        expected = client.navigation(PHOTO, camera=VIEW.camera_info(), range_max_m=6, **VIEW.mount)
    scan = heard["scan"]
    assert (scan.header.stamp.sec, scan.header.frame_id) == (11, "camera_ground")
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    ahead = np.abs(angles) < 0.4
    assert np.allclose((np.array(scan.ranges) * np.cos(angles))[ahead], 4, atol=0.3)
    assert np.allclose(np.array(scan.ranges)[ahead], expected.ranges[ahead])
    clearing = np.array(heard["clearing_scan"].ranges)
    assert (clearing < scan.ranges)[ahead].all() and np.isnan(clearing[expected.ray_start > 1.5]).all()
    assert list(heard["grid"].data) == expected.grid.ravel().tolist()
    assert (heard["labels"].header.frame_id, heard["labels"].data[-320]) == ("optical", 1)

    publish(11, 1)  # takes what was still on its way
    publish(12, 3)
    assert not heard, "published while the service was down"
    time.sleep(2)
    with running_server(port=port):
        publish(13, 60)
    assert {message.header.stamp.sec for message in heard.values()} == {13}


if __name__ == "__main__":
    main()
