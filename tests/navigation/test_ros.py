import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from surface_layout.api.options import NavigationOptions
from surface_layout_client import NavigationResult
from surface_layout_client.ros.mount import Attitudes, Mount
from surface_layout_client.ros.nav2 import merged
from surface_layout_client.ros.parameters import NODE_OPTIONS, SERVICE_OPTIONS
from surface_layout_client.ros.scans import advise_on_clearing, clearing_ranges, marking_ranges

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "deploy/ros/parameters.yaml"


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


def test_advice_on_where_clearing_begins():
    low = NavigationResult({"ray_start": [None, 0.2, 0.2, 0.2, 0.25]})
    assert [advise_on_clearing(low, metres) for metres in (0.25, 0.3)] == [None, None]
    assert all(advise_on_clearing(low, metres).endswith("to 0.23.") for metres in (0.1, 1.0))


def test_the_node_has_every_navigation_option():
    assert NavigationOptions.model_fields.keys() - SERVICE_OPTIONS.keys() == {"include", "stamp_sec", "stamp_nanosec"}


BODY_TO_OPTICAL = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@pytest.mark.parametrize("angles", [(4, 17, 30), (0, 0, 0), (0, -10, 180), (-3, 70, -45)])
@pytest.mark.parametrize(("frame", "is_optical"), [("camera_optical", True), ("camera", True), ("camera", False)])
def test_the_mount_from_an_optical_or_a_body_frame(angles, frame, is_optical):
    turn = Rotation.from_euler("xyz", angles, degrees=True)
    found = Mount.of((0.2, 0.1, 0.6), tuple((turn * BODY_TO_OPTICAL if is_optical else turn).as_quat()), frame)
    assert (found.roll_deg, found.pitch_deg, np.degrees(found.yaw)) == pytest.approx(angles, abs=0.01)


def test_a_quarter_turn_of_roll_is_believed_only_of_an_optical_frame():
    portrait = tuple((Rotation.from_euler("xy", [90, 10], degrees=True) * BODY_TO_OPTICAL).as_quat())
    assert Mount.of((0, 0, 1), portrait, "camera_optical").roll_deg == 90
    with pytest.raises(ValueError, match="camera_frame"):
        Mount.of((0, 0, 1), portrait, "camera")


def test_an_imu_tilts_the_mount():
    lean, camera = (Rotation.from_euler("xyz", angles, degrees=True) for angles in ([3, -5, 120], [2, 15, 40]))
    attitudes = Attitudes()
    attitudes.add(10.0, (0, 0, 0, 1))
    attitudes.add(10.02, tuple(lean.as_quat()))
    found = Mount(1, 15, 2, yaw=np.radians(40)).tilted(attitudes.up_at(10.03))
    assert [found.roll_deg, found.pitch_deg] == pytest.approx((lean * camera).as_euler("xyz", True)[:2], abs=0.01)
    with pytest.raises(ValueError, match="no orientation"):
        attitudes.up_at(10.2)


def nav2_defaults(lidar_layer="voxel_layer"):
    """The layers and sources of Nav2's default parameters on Jazzy."""
    lidar = {"plugin": "nav2_costmap_2d::ObstacleLayer", "observation_sources": "scan", "scan": {"topic": "/scan"}}
    inflation = {"inflation_layer": {"plugin": "nav2_costmap_2d::InflationLayer", "inflation_radius": 0.7}}
    layers = {
        "local_costmap": {lidar_layer: lidar} | inflation,
        "global_costmap": {"static_layer": {}, "obstacle_layer": dict(lidar)} | inflation,
    }
    monitor = {"observation_sources": ["scan"], "scan": {"type": "scan", "topic": "scan"}}
    costmaps = {name: {name: {"ros__parameters": {"plugins": list(one), **one}}} for name, one in layers.items()}
    return costmaps | {"collision_monitor": {"ros__parameters": monitor}}


def flat(document, prefix=""):
    """As ROS reads it: a value for each dotted name. A later file replaces a value whole."""
    parts = [
        flat(one, f"{prefix}{key}.") if isinstance(one, dict) else {prefix + key: one} for key, one in document.items()
    ]
    return {name: value for part in parts for name, value in part.items()}


def test_the_example_keeps_the_lidar_of_nav2s_defaults():
    example = yaml.safe_load(EXAMPLE.read_text())
    loaded = flat(nav2_defaults()) | flat(example)
    assert loaded == flat(merged(nav2_defaults(), example))
    for name, value in flat(nav2_defaults()).items():
        assert value == ([one for one in loaded[name] if "camera" not in one] if type(value) is list else loaded[name])
    for costmap in ("local_costmap", "global_costmap"):
        parameters = example[costmap][costmap]["ros__parameters"]
        assert parameters["plugins"][-2:] == ["camera_layer", "inflation_layer"]
        layer = parameters["camera_layer"]
        marks, clears = (layer[source] for source in layer["observation_sources"].split())
        assert [one[job] for one in (marks, clears) for job in ("marking", "clearing")] == [True, False, False, True]
        assert clears["raytrace_min_range"] == NODE_OPTIONS["clear_from_m"] and marks["expected_update_rate"] > 0
        assert all(one["min_obstacle_height"] < 0 < one["max_obstacle_height"] for one in (layer, marks, clears))


def test_the_merging_command_keeps_any_layers_and_one_clearing_range(tmp_path):
    (tmp_path / "nav2.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(nav2_defaults("my_lidar")))))
    (tmp_path / "mine.yaml").write_text(EXAMPLE.read_text().replace("clear_from_m: 0.3", "clear_from_m: 1"))
    command = [Path(sys.executable).with_name("surface-layout-nav2"), "nav2.yaml", "mine.yaml"]
    found = flat(yaml.safe_load(subprocess.check_output(command, cwd=tmp_path)))
    assert found["local_costmap.local_costmap.ros__parameters.plugins"] == [
        "my_lidar",
        "camera_layer",
        "inflation_layer",
    ]
    assert [repr(value) for name, value in found.items() if name.endswith("raytrace_min_range")] == ["1.0", "1.0"]


def test_colcon_builds_the_package(tmp_path):
    if not importlib.util.find_spec("colcon_ros"):
        pytest.skip("needs colcon; .ci/run installs it")
    shutil.copytree(ROOT / "client", tmp_path / "src/client")
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=tmp_path, check=True)
    share = tmp_path / "install/surface_layout_client/share"
    assert (share / "ament_index/resource_index/packages/surface_layout_client").exists()
    node = ElementTree.parse(share / "surface_layout_client/launch/surface_layout.launch.xml").find("node")
    assert os.access(share.with_name("lib") / node.get("pkg") / node.get("exec"), os.X_OK)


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
