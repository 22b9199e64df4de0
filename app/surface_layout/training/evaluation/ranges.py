"""Range errors of the scan, against the ranges that the true labels give through the same camera."""

import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.layout import Layout
from surface_layout.core.resampling import resize_labels
from surface_layout.geometry.camera import Camera
from surface_layout.navigation.ground import Ground
from surface_layout.training.data import codes

RANGE_MAX_M, OVERSHOOT_M = 6.0, 0.3
_MILLIMETRES = int(RANGE_MAX_M * 1000) + 1


def tally_ranges(layout: Layout, labels: Bytes, camera: Camera | None) -> dict[str, Floats]:
    """Counts of rays: by error in millimetres; and in all, overshooting and unknown, for free and blocked starts."""
    if camera is None:
        return {"rays": np.zeros((2, 3)), "range_errors": np.zeros(1)}
    rays = Ground.scan(layout, camera, RANGE_MAX_M).rays
    view = rays.view
    code = np.where(view.pixel >= 0, resize_labels(labels, layout.map_size()).ravel()[view.pixel], codes.UNLABELLED)
    labelled = code != codes.UNLABELLED
    blocked = labelled & (code != codes.GROUND)
    last_seen = code.shape[1] - 1 - (view.pixel >= 0)[:, ::-1].argmax(axis=1)
    truth = view.distances[np.where(blocked.any(axis=1), blocked.argmax(axis=1), last_seen)]
    first = code[np.arange(len(code)), labelled.argmax(axis=1)]
    starts_free, starts_blocked = first == codes.GROUND, (first != codes.GROUND) & labelled.any(axis=1)

    error = rays.end - truth
    counts = [
        [kind.sum(), (error[kind] > OVERSHOOT_M).sum(), np.isnan(error[kind]).sum()]
        for kind in (starts_free, starts_blocked)
    ]
    millimetres = np.rint(np.abs(error[starts_free & ~np.isnan(error)]) * 1000).astype(int)
    return {
        "rays": np.array(counts, float),
        "range_errors": np.bincount(millimetres, minlength=_MILLIMETRES).astype(float),
    }
