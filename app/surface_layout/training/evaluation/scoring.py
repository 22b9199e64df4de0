"""Score a model on labelled photos, through the 8-bit maps that a client receives."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from surface_layout.api.options import Options
from surface_layout.api.request import Request
from surface_layout.bulk.parallel import in_parallel
from surface_layout.core.arrays import Bytes
from surface_layout.core.photo import Photo
from surface_layout.models.model import Model
from surface_layout.training.data import codes
from surface_layout.training.data.examples import DataSet, Example
from surface_layout.training.evaluation.metrics import Tallies, Tally, tally, tally_horizon, tally_terrain
from surface_layout.training.evaluation.ranges import tally_ranges
from surface_layout.training.jobs import predictor_in_worker, shared_with_workers

Change = Callable[[Photo, Bytes], tuple[Photo, Bytes]]
_RIM = 1 / 320  # of a photo's longer side: half a pixel of a network's answer


def evaluate(
    model: Model,
    data: DataSet,
    jobs: int,
    *,
    options: Options | None = None,
    change: Change | None = None,
    against: Model | None = None,
    rims: bool = True,
) -> Tallies:
    """`change` alters each photo and its labels first, to measure robustness.

    With `against`, the ground that this other model finds takes the place of the labels.
    Without `rims`, labels are left out where they are closer to the ground than a network can tell.
    """
    examples = [one for one in data.examples if one.labels is not None or one.horizon or against]
    with shared_with_workers(model) as folder, shared_with_workers(against or model) as teacher:
        change = partial(_as_labels, teacher) if against else change
        work = partial(_score, folder, options or Options(), change, rims)
        return Tallies.of(list(in_parallel(work, examples or data.labelled().examples, jobs, data.name)))


def _as_labels(teacher: Path, photo: Photo, _: Bytes) -> tuple[Photo, Bytes]:
    is_ground = Request(predictor_in_worker(teacher), photo).layout(Options()).free_confidence() > 127
    return photo, np.where(is_ground, codes.GROUND, codes.NOT_GROUND).astype(np.uint8)


def without_rims(labels: Bytes) -> Bytes:
    """A thing as thin as a cable is all rim, and keeps its labels."""
    square = np.ones([2 * max(1, round(_RIM * max(labels.shape))) + 1] * 2, np.uint8)
    ground = (labels == codes.GROUND).view(np.uint8)
    is_rim = cv2.dilate(ground, square) > cv2.morphologyEx(ground, cv2.MORPH_CLOSE, square)
    return np.where(is_rim, codes.UNLABELLED, labels)


def _score(folder: Path, options: Options, change: Change | None, rims: bool, example: Example) -> Tally:
    photo, labels = change(*example.load()) if change else example.load()
    labels = labels if rims else without_rims(labels)
    layout = Request(predictor_in_worker(folder), photo).layout(options)
    horizon = tally_horizon(layout.horizon_rows, example.horizon, photo.size[1])
    terrain = tally_terrain(layout, np.zeros_like(labels) if change else example.load_terrain(labels))
    return tally(layout.maps(), labels) | horizon | terrain | tally_ranges(layout, labels, example.camera(photo.size))


def format_report(name: str, report: dict[str, Any]) -> str:
    lines = [f"{name}: {report['photos']} photos; in percent unless marked, with 95% bootstrap intervals"]
    for figure, measured in report["figures"].items():
        low, high = measured["interval_95"]
        lines.append(f"  {figure.replace('_', ' '):<26}{measured['value']:7.2f}  ({low:.2f} to {high:.2f})")
    for title, rows in report["confusion"].items():
        if title in report["figures"]:
            lines += ["", f"  {title + ': true, found':<22}" + "".join(f"{c:>10}" for c in next(iter(rows.values())))]
            lines += [
                f"  {true:<22}" + "".join(f"{share:10.2f}" for share in row.values()) for true, row in rows.items()
            ]
    return "\n".join(lines) + "\n"
