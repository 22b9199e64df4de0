"""The figures of docs/accuracy.md that are about a robot's view. Name the parts to run, or none for all."""

import csv
import itertools
import json
from collections import defaultdict
from functools import cache

import numpy as np

from benchmarks.measuring import data_folder, print_table, run_parts
from surface_layout import SurfaceLayout
from surface_layout.core.limits import FREE_LEVEL
from surface_layout.core.photo import read_photo
from surface_layout.core.process import prepare_worker
from surface_layout.geometry.camera import Camera, Pose
from surface_layout.geometry.lens import Lens
from surface_layout.navigation.contours import threshold
from surface_layout.navigation.free_space import seen_from
from surface_layout_client import NavigationResult
from tests.synthetic import View, Wall, render, with_noise

MODELS = ("fast", "default")
# Estimates: these sets have no calibration.
CAMERAS = {
    "rover": {"hfov_deg": 110, "height_m": 0.15, "pitch_deg": 0},
    "vacuum": {"hfov_deg": 75, "height_m": 0.06, "pitch_deg": -10},
    "hazards": {"hfov_deg": 90, "height_m": 0.22, "pitch_deg": 0},
}
_STILL_FRAMES, _JUMP_M = 30, 0.3
labeller = cache(SurfaceLayout)


def patches_right(model: str, name: str) -> dict[bool, list[bool]]:
    """By whether the patch is floor: a floor patch is found if three quarters are free, an obstacle if at most half."""
    folder, right, mount = data_folder() / name / "val", defaultdict(list), CAMERAS[name]
    with (folder / "patches.csv").open() as file:
        for image, rows in itertools.groupby(csv.DictReader(file), lambda row: row["image"]):
            layout = labeller(model).label(folder / f"images/{image}.jpg")
            lens = Lens.from_field_of_view(layout.photo_size, mount["hfov_deg"])
            free = seen_from(layout, Camera(lens, Pose(mount["height_m"], mount["pitch_deg"]))).free_confidence()
            for row in rows:
                box = np.array([float(row[side]) for side in ("left", "top", "right", "bottom")])
                left, top, far, bottom = np.rint(box / 100 * np.tile(free.shape[::-1], 2)).astype(int)
                share = (free[top:bottom, left:far] >= threshold(FREE_LEVEL)).mean()
                right[row["free"] == "1"].append(share >= 0.75 if row["free"] == "1" else share <= 0.5)
    return right


def patches() -> None:
    rows = []
    for model in MODELS:
        found = [patches_right(model, name) for name in CAMERAS]
        groups = [*(one[True] for one in found), [seen for one in found for seen in one[False]]]
        rows.append([model, *(f"{sum(group)} of {len(group)}" for group in groups)])
    print_table(["patches", *(f"floor found, {name}" for name in CAMERAS), "obstacles seen"], rows)


def _reach(result: NavigationResult) -> np.ndarray:
    """An unknown ray frees nothing, so it counts as ending where it starts."""
    return np.where(np.isnan(result.ranges), result.ray_start, result.ranges)


def standing_still() -> None:
    """Every fourth frame of the rover, repeated with noise of 2 grey levels; then once with a box on the floor."""
    rows, photos = [], sorted((data_folder() / "rover/val/images").iterdir())[::4]
    for model in MODELS:
        jumps, shown, rng = defaultdict(list), [], np.random.default_rng(0)
        for rgb in (read_photo(photo).rgb for photo in photos):
            frames, (height, width) = [with_noise(rgb, rng) for _ in range(_STILL_FRAMES)], rgb.shape[:2]
            for steady, count in ((False, 6), (True, _STILL_FRAMES)):
                navigate = labeller(model).stream(**CAMERAS["rover"], include="scan", steady=steady)
                jumps[steady].append(
                    np.abs(np.diff([_reach(navigate(one)) for one in frames[:count]], axis=0)) > _JUMP_M
                )
            boxed = frames[0].copy()
            boxed[int(0.55 * height) : int(0.85 * height), int(0.4 * width) : int(0.6 * width)] = _carton(width, height)
            result = navigate(boxed)
            ahead = np.abs(result.angles) < 0.15
            stops = _reach(result)[ahead] < 0.6
            shown.append([stops.mean() > 0.9, (stops & (result.ray_status == "obstacle")[ahead]).mean() > 0.9])
        shares = [
            np.mean([one[:first].mean() for one in jumps[steady]])
            for steady, first in ((False, 9), (True, 9), (True, 99))
        ]
        rows.append(
            [
                model,
                *(f"{100 * share:.2f}" for share in shares),
                *(f"{count} of {len(shown)}" for count in np.sum(shown, axis=0)),
            ]
        )
    print_table(
        [
            "rays that jump, %",
            "alone",
            "steadied, first 10 frames",
            "steadied, 30 frames",
            "rays stop at the box at once",
            "and mark it",
        ],
        rows,
    )


def _carton(width: int, height: int) -> np.ndarray:
    """Brown, with tape down the middle and a lighter lid."""
    face = np.full((int(0.85 * height) - int(0.55 * height), int(0.6 * width) - int(0.4 * width), 3), (150, 110, 70))
    face[: len(face) // 6], face[:, face.shape[1] * 9 // 20 : face.shape[1] * 11 // 20] = (
        (185, 145, 100),
        (200, 180, 140),
    )
    return face


def driving() -> None:
    """Steadying overshoots only if it makes a ray longer than the frame alone does."""
    folder, walls = data_folder() / "drive/val", [Wall((-9, 3), (9, 3)), Wall((7, 9), (7, -9)), Wall((4, -1), (4, -2))]
    views = [View(yaw_deg=3 * max(0, step - 9), place=(0.2 * max(0, step - 3), 0)) for step in range(20)]
    drives = {
        "drive/val": (
            sorted((folder / "images").iterdir()),
            json.loads((folder / "camera.json").read_text()) | {"pitch_deg": 0},
        ),
        "rendered, with a turn": ([render(view, walls)[0] for view in views], {"fx": 500, **View().mount}),
    }
    rows = []
    for model, (name, (frames, camera)) in itertools.product(MODELS, drives.items()):
        steadied, alone = (labeller(model).stream(**camera, include="scan", steady=flag) for flag in (True, False))
        longer = np.concatenate([_reach(steadied(frame)) > _reach(alone(frame)) for frame in frames])
        rows.append([model, name, f"{longer.sum()} of {longer.size}"])
    print_table(["model", "drive", "rays made longer"], rows)


if __name__ == "__main__":
    prepare_worker()
    run_parts(patches, standing_still, driving)
