"""`surface-layout-nav2 NAV2.yaml CAMERA.yaml`: print a robot's Nav2 parameters with the camera's added.

ROS replaces a list whole when it loads a second file, and so would drop the robot's own layers and sources.
"""

import argparse
from pathlib import Path
from typing import Any

import yaml

_ADDED_TO = ("plugins", "observation_sources")


def merged(robot: dict[str, Any], camera: dict[str, Any]) -> dict[str, Any]:
    """Only the camera's own entries are added, and only to the nodes that the robot has."""
    ours = _parameters(camera, "surface_layout")
    result = robot | {"surface_layout": camera["surface_layout"]}
    if not any(name in robot for name in ("local_costmap", "global_costmap")):
        raise ValueError("the first file has neither local_costmap nor global_costmap at its top")
    for node in camera.keys() & robot.keys() - {"surface_layout"}:
        theirs, added = _parameters(result, node), _parameters(camera, node)
        theirs |= {name: value for name, value in added.items() if name not in _ADDED_TO}
        for key in added.keys() & _ADDED_TO:
            if key not in theirs:
                raise ValueError(f"{node} in the first file does not list its {key}")
            own = [name for name in added[key] if name in added]
            names = [name for name in theirs[key] if name not in own]
            # Inflation acts only on the layers before it.
            at = next((i for i, name in enumerate(names) if "Inflation" in str(theirs.get(name))), len(names))
            theirs[key] = [*names[:at], *own, *names[at:]]
        if "camera_layer" in added:
            theirs["camera_layer"]["camera_clears"]["raytrace_min_range"] = float(ours["clear_from_m"])
    return result


def _parameters(document: dict[str, Any], node: str) -> dict[str, Any]:
    return document[node].get(node, document[node])["ros__parameters"]  # a costmap's name stands twice


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nav2", type=Path, help="the robot's Nav2 parameters")
    parser.add_argument("camera", type=Path, help="your copy of deploy/ros/parameters.yaml")
    given = parser.parse_args()
    try:
        result = merged(*(yaml.safe_load(path.read_bytes()) for path in (given.nav2, given.camera)))
    except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
        parser.error(f"The files cannot be merged: {error!r}")
    print(yaml.safe_dump(result, sort_keys=False, default_flow_style=None), end="")
