"""Camera frames in; LaserScan, OccupancyGrid and the label mask out."""

import contextlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan
from std_msgs.msg import Header

from surface_layout_client import Client, NavigationResult
from surface_layout_client.ros import conversions, scans
from surface_layout_client.ros.link import Frame, Link
from surface_layout_client.ros.mount import Mount

# One that is None is not sent, so that the service's own default holds.
_SERVICE_OPTIONS = {
    **dict.fromkeys(
        ("model", "seed", "method", "beta", "surface", "drive_on", "rectified", "resolution_m", "free_level", "graded")
    ),
    "frame_id": "camera_ground",
    "range_max_m": 6.0,
}
_NODE_OPTIONS = {
    "url": "http://127.0.0.1:8000",
    "compressed": True,
    "mask": "",
    "base_frame": "",  # if set, the mount comes from TF
    "height_m": None,
    "pitch_deg": None,
    "roll_deg": 0.0,
    "clear_from_m": 1.0,
    "max_age_s": 0.5,
}


class SurfaceLayoutNode(Node):
    def __init__(self, **node_arguments: Any) -> None:
        super().__init__("surface_layout", **node_arguments)
        any_number = ParameterDescriptor(dynamic_typing=True, read_only=True)  # so that 10 serves as well as 10.0
        declared = _SERVICE_OPTIONS | _NODE_OPTIONS
        self._values = values = {
            name: self.declare_parameter(name, declared[name], any_number).value for name in declared
        }
        if bool(values["base_frame"]) == (None not in (values["height_m"], values["pitch_deg"])):
            raise SystemExit("Set either height_m and pitch_deg, or base_frame to take the mount from TF.")
        self._settings = {name: values[name] for name in _SERVICE_OPTIONS} | {"include": "scan,grid,labels"}
        if values["mask"]:
            self._settings["mask"] = Path(values["mask"]).read_bytes()
        self._optical_frame = ""
        if values["base_frame"]:
            import tf2_ros

            self._transforms, self._broadcaster = tf2_ros.Buffer(), tf2_ros.TransformBroadcaster(self)
            self._listener = tf2_ros.TransformListener(self._transforms, self)
            self._no_transform = tf2_ros.TransformException

        self._scan = self.create_publisher(LaserScan, "~/scan", 5)
        self._clearing = self.create_publisher(LaserScan, "~/clearing_scan", 5)
        self._grid = self.create_publisher(OccupancyGrid, "~/grid", 1)
        self._labels = self.create_publisher(Image, "~/labels", 1)
        # The key is no parameter, because every node on the network can read those.
        self._client = Client(values["url"], api_key=os.environ.get("SURFACE_LAYOUT_API_KEY"), timeout_s=3)
        self._link = Link(self._client, values["max_age_s"], self._publish, self._warn)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(CameraInfo, "camera_info", self._on_camera, newest)
        kind, topic = (CompressedImage, "image/compressed") if values["compressed"] else (Image, "image")
        self.create_subscription(kind, topic, self._on_image, newest)

    def destroy_node(self) -> None:
        self._link.close()
        self._client.close()
        super().destroy_node()

    def _on_camera(self, info: CameraInfo) -> None:
        self._settings["camera"] = conversions.camera_fields(info)

    def _on_image(self, image: Image | CompressedImage) -> None:
        try:
            if "camera" not in self._settings:
                raise ValueError("Waiting for camera_info.")
            mount, content = self._mount(image.header), conversions.frame_bytes(image)
        except ValueError as error:
            self._warn(str(error))
            return
        self._optical_frame = image.header.frame_id
        pose = {"height_m": mount.height_m, "pitch_deg": mount.pitch_deg, "roll_deg": mount.roll_deg}
        self._link.offer(Frame(content, (image.header.stamp.sec, image.header.stamp.nanosec), self._settings | pose))

    def _mount(self, header: Header) -> Mount:
        values = self._values
        if not values["base_frame"]:
            return Mount(values["height_m"], values["pitch_deg"], values["roll_deg"])
        try:
            mount = conversions.mount_of(
                self._transforms.lookup_transform(values["base_frame"], header.frame_id, Time())
            )
        except self._no_transform as error:
            raise ValueError(f"Waiting for the camera's transform: {error}") from error
        parent = Header(stamp=header.stamp, frame_id=values["base_frame"])
        self._broadcaster.sendTransform(conversions.level_frame(mount, parent, values["frame_id"]))
        return mount

    def _publish(self, result: NavigationResult) -> None:
        clear_from = self._values["clear_from_m"]
        self._scan.publish(conversions.laser_scan(result, scans.marking_ranges(result)))
        self._clearing.publish(conversions.laser_scan(result, scans.clearing_ranges(result, clear_from)))
        self._grid.publish(conversions.occupancy_grid(result))
        self._labels.publish(conversions.label_image(result, self._optical_frame))
        starts = result.ray_start[np.isfinite(result.ray_start)]
        if len(starts) and (starts > clear_from).mean() > 0.5:
            needed = np.quantile(starts, 0.8) + 0.01
            self._warn(f"Most rays clear nothing. Set clear_from_m and Nav2's raytrace_min_range to {needed:.2f}.")

    def _warn(self, message: str) -> None:
        self.get_logger().warning(message, throttle_duration_sec=5.0)


def main() -> None:
    rclpy.init()
    node = SurfaceLayoutNode()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
    node.destroy_node()


if __name__ == "__main__":
    main()
