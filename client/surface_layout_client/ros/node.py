"""Camera frames in; LaserScan, OccupancyGrid and the label mask out."""

import contextlib
import os
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import ExternalShutdownException, MultiThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, LaserScan
from std_msgs.msg import Header

from surface_layout_client import Client, NavigationResult
from surface_layout_client.ros import conversions, images, scans
from surface_layout_client.ros.health import Health
from surface_layout_client.ros.link import Frame, Link
from surface_layout_client.ros.mount import Attitudes, Mount, matrix_of
from surface_layout_client.ros.parameters import NODE_OPTIONS, SERVICE_OPTIONS


class SurfaceLayoutNode(Node):
    def __init__(self, **node_arguments: Any) -> None:
        super().__init__("surface_layout", **node_arguments)
        any_number = ParameterDescriptor(dynamic_typing=True, read_only=True)  # so that 10 serves as well as 10.0
        declared = SERVICE_OPTIONS | NODE_OPTIONS
        self._values = values = {
            name: self.declare_parameter(name, declared[name], any_number).value for name in declared
        }
        has_mount = values["height_m"] is not None and (values["pitch_deg"] is not None or values["estimate_pose"])
        if bool(values["base_frame"]) == bool(has_mount):
            raise SystemExit("Set either height_m and pitch_deg, or base_frame to take the mount from TF.")
        self._settings = {name: values[name] for name in SERVICE_OPTIONS} | {"include": "scan,grid,labels"}
        if values["mask"]:
            self._settings["mask"] = Path(values["mask"]).read_bytes()
        self._health, self._attitudes, self._imu_frame = Health(self), Attitudes(), ""
        self._transforms = None
        if values["base_frame"]:
            from surface_layout_client.ros.transforms import Transforms

            self._transforms = Transforms(self, values["base_frame"], values["frame_id"])

        self._scan = self.create_publisher(LaserScan, "~/scan", 5)
        self._clearing = self.create_publisher(LaserScan, "~/clearing_scan", 5)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # as a static layer asks for
        self._grid = self.create_publisher(OccupancyGrid, "~/grid", latched)
        self._labels = self.create_publisher(Image, "~/labels", 1)
        # The key is no parameter, because every node on the network can read those.
        self._client = Client(values["url"], api_key=os.environ.get("SURFACE_LAYOUT_API_KEY"), timeout_s=3)
        self._link = Link(self._client, values["max_age_s"], self._health.warn)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._needs_info = values["fx"] is None and values["hfov_deg"] is None
        if self._needs_info:
            self.create_subscription(CameraInfo, "camera_info", self._on_camera, newest)
        if values["imu_topic"]:
            self.create_subscription(Imu, values["imu_topic"], self._on_imu, qos_profile_sensor_data)
        kind, topic = (CompressedImage, "image/compressed") if values["compressed"] else (Image, "image")
        self.create_subscription(kind, topic, self._on_image, newest)

    def destroy_node(self) -> None:
        self._link.close()
        self._client.close()
        super().destroy_node()

    def _on_camera(self, info: CameraInfo) -> None:
        self._settings["camera"] = images.camera_fields(info)

    def _on_imu(self, imu: Imu) -> None:
        turn, self._imu_frame = imu.orientation, imu.header.frame_id
        if imu.orientation_covariance[0] == -1 or not any((turn.x, turn.y, turn.z, turn.w)):
            self._health.warn("The IMU's messages hold no orientation. Use the topic of a filter that adds one.")
        else:
            self._attitudes.add(conversions.seconds(imu.header), (turn.x, turn.y, turn.z, turn.w))

    def _on_image(self, image: Image | CompressedImage) -> None:
        try:
            if self._needs_info and "camera" not in self._settings:
                raise ValueError("Waiting for camera_info.")
            mount, content = self._mount(image.header), images.frame_bytes(image)
        except ValueError as error:
            self._health.warn(str(error))
            return
        angles = {} if self._values["estimate_pose"] else {"pitch_deg": mount.pitch_deg, "roll_deg": mount.roll_deg}
        stamp, settings = image.header.stamp, self._settings | angles | {"height_m": mount.height_m}
        deliver = partial(self._publish, image.header, mount)
        self._link.offer(Frame(content, (stamp.sec, stamp.nanosec), settings, deliver))

    def _mount(self, header: Header) -> Mount:
        values, transforms = self._values, self._transforms
        if transforms:
            frame = values["camera_frame"] or header.frame_id
            mount = Mount.of(*transforms.pose_of(frame, header.stamp), frame)
        else:
            mount = Mount(values["height_m"], values["pitch_deg"] or 0.0, values["roll_deg"] or 0.0)
        if not values["imu_topic"]:
            return mount
        up = self._attitudes.up_at(conversions.seconds(header))
        return mount.tilted(matrix_of(transforms.pose_of(self._imu_frame, header.stamp)[1]) @ up if transforms else up)

    def _publish(self, header: Header, mount: Mount, result: NavigationResult) -> None:
        if self._transforms:
            self._transforms.place_level_frame(mount, header.stamp)
        self._grid.publish(conversions.occupancy_grid(result))
        self._labels.publish(conversions.label_image(result, header))
        # Even a scan that says nothing would tell Nav2 that its sensor works, and it would drive on.
        if (result.ray_status == "unknown").all():
            self._health.blind()
            return
        clear_from = self._values["clear_from_m"]
        self._scan.publish(conversions.laser_scan(result, scans.marking_ranges(result)))
        self._clearing.publish(conversions.laser_scan(result, scans.clearing_ranges(result, clear_from)))
        self._health.scanned()
        if advice := scans.advise_on_clearing(result, clear_from):
            self._health.warn(advice)


def main() -> None:
    rclpy.init()
    node = SurfaceLayoutNode()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node, MultiThreadedExecutor(2))  # TF must keep coming in while an image waits for it
    node.destroy_node()


if __name__ == "__main__":
    main()
