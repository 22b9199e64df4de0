"""The node's parameters and their defaults."""

from typing import Any

# The options of /v1/navigation. One that is None is not sent, so that the service's own default holds.
SERVICE_OPTIONS: dict[str, Any] = {
    **dict.fromkeys(("seed", "method", "beta", "surface", "drive_on", "steady", "free_level")),
    **dict.fromkeys(("fx", "fy", "cx", "cy", "hfov_deg", "rectified", "resolution_m", "graded")),
    **dict.fromkeys(("height_m", "pitch_deg", "roll_deg", "estimate_pose")),
    "model": "fast",
    "frame_id": "camera_ground",
    "range_max_m": 6.0,
}
NODE_OPTIONS: dict[str, Any] = {
    "url": "http://127.0.0.1:8000",
    "compressed": True,
    "mask": "",
    "base_frame": "",  # if set, the mount comes from TF
    "camera_frame": "",  # by default, the one that the images name
    "imu_topic": "",
    "clear_from_m": 0.3,
    "max_age_s": 0.5,
}
