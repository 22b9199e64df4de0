import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from surface_layout_client import NavigationResult
from surface_layout_client.ros.scans import clearing_ranges, marking_ranges

ROOT = Path(__file__).parents[2]


def test_scans_mark_and_clear_only_what_was_seen():
    rays = [
        ("obstacle", 0.8, 3.0),
        ("clear", 0.8, 6.0),
        ("clear", 0.8, 2.0),
        ("unknown", None, None),
        ("obstacle", 0.8, 0.8),
        ("clear", 1.4, 6.0),
    ]
    status, start, ranges = zip(*rays, strict=True)
    result = NavigationResult({"scan": {"ranges": ranges, "range_max": 6.0}, "ray_status": status, "ray_start": start})
    np.testing.assert_allclose(marking_ranges(result), [3, np.inf, np.nan, np.nan, 0.8, np.inf])
    np.testing.assert_allclose(clearing_ranges(result, 1.0), [2.9, 5.9, 1.9, np.nan, np.nan, np.nan])


def test_the_nav2_parameters_fit_the_node():
    shipped = yaml.safe_load((ROOT / "deploy/ros/parameters.yaml").read_text())
    node = shipped["surface_layout"]["ros__parameters"]
    layer = shipped["local_costmap"]["local_costmap"]["ros__parameters"]["camera_layer"]
    marks, clears = (layer[source] for source in layer["observation_sources"].split())
    assert (marks["marking"], marks["clearing"], clears["marking"], clears["clearing"]) == (True, False, False, True)
    assert clears["raytrace_min_range"] == node["clear_from_m"] and not marks["inf_is_valid"]
    assert all(one["min_obstacle_height"] < 0 < one["max_obstacle_height"] for one in (layer, marks, clears))


def test_a_photo_on_a_topic_becomes_a_scan():
    if not importlib.util.find_spec("rclpy"):
        pytest.skip("needs rclpy; .ci/run installs it")
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs unshare and iproute2, to keep ROS's discovery on loopback")
    environment = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    subprocess.run(
        [*isolated, sys.executable, "-m", "tests.navigation.ros_scenario"],
        cwd=ROOT,
        env=environment,
        check=True,
        timeout=400,
    )
