"""Whether scans are flowing and, if not, why: on /diagnostics and in the log."""

import re
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

_STALE_S, _REPEAT_S = 1.0, 5.0


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 5)
        self._scanned_at = float("-inf")
        self._warnings: dict[str, tuple[float, str]] = {}  # by kind: when it was last logged, and its words
        node.create_timer(_STALE_S / 2, self._publish)

    def scanned(self) -> None:
        self._scanned_at = time.monotonic()

    def blind(self) -> None:
        self._scanned_at = float("-inf")
        if self.warn("The camera is blind: nothing is known along any ray, so no scan is published."):
            self._publish()

    def warn(self, message: str) -> bool:
        """Each kind has a throttle of its own, so that none hides another. True if it was logged."""
        kind, now = re.sub(r"[-\d.]+", "", message)[:60], time.monotonic()
        is_due = kind not in self._warnings or now - self._warnings[kind][0] > _REPEAT_S
        if is_due:
            self._warnings[kind] = now, message
            self._node.get_logger().warning(message)
        return is_due

    def _publish(self) -> None:
        now = time.monotonic()
        recent = " ".join(words for at, words in self._warnings.copy().values() if now - at < _REPEAT_S + _STALE_S)
        if now - self._scanned_at > _STALE_S:
            level, message = DiagnosticStatus.ERROR, f"No scans. {recent or 'No images arrive.'}"
        else:
            level, message = (DiagnosticStatus.WARN, recent) if recent else (DiagnosticStatus.OK, "Publishing scans.")
        name = self._node.get_name()
        report = DiagnosticArray(status=[DiagnosticStatus(level=level, name=name, message=message, hardware_id=name)])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
