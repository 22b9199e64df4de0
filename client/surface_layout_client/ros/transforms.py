"""Every use of tf2_ros."""

import math
from typing import Any

import tf2_ros
from geometry_msgs.msg import TransformStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from surface_layout_client.ros.mount import Mount, Quaternion


class Transforms:
    def __init__(self, node: Node, base_frame: str, level_frame: str) -> None:
        self._base_frame, self._level_frame = base_frame, level_frame
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        # Not StaticTransformBroadcaster, which in some releases ignores a second transform for one frame.
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._static = node.create_publisher(TFMessage, "/tf_static", latched)
        self._place: tuple[float, ...] = ()

    def pose_of(self, frame: str, stamp: Any) -> tuple[tuple[float, float, float], Quaternion]:
        """In the base frame, at that time. A moving joint's transform may come a little after the image."""
        try:
            found = self._buffer.lookup_transform(self._base_frame, frame, Time.from_msg(stamp), Duration(seconds=0.1))
        except tf2_ros.TransformException as error:
            raise ValueError(f"Waiting for a transform: {error}") from error
        at, turn = found.transform.translation, found.transform.rotation
        return (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w)

    def place_level_frame(self, mount: Mount, stamp: Any) -> None:
        """As a static transform, which holds at every time, so that Nav2 never holds a scan back for a later one."""
        if self._place != (place := (mount.x, mount.y, mount.yaw)):
            message = TransformStamped(header=Header(stamp=stamp, frame_id=self._base_frame))
            at, turn, message.child_frame_id = (
                message.transform.translation,
                message.transform.rotation,
                self._level_frame,
            )
            at.x, at.y, turn.z, turn.w = mount.x, mount.y, math.sin(mount.yaw / 2), math.cos(mount.yaw / 2)
            self._static.publish(TFMessage(transforms=[message]))
            self._place = place
