"""Everything that is measured once per photo, before any cue."""

from dataclasses import dataclass

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import to_answers
from surface_layout.core.horizon import Horizon
from surface_layout.core.resampling import Size, resize, size_of, size_with_area
from surface_layout.core.stopwatch import Stopwatch
from surface_layout.geometry.horizon import estimate_horizon
from surface_layout.geometry.lines import Lines, find_lines
from surface_layout.geometry.vanishing import VanishingPoints, find_vanishing_points
from surface_layout.models.network.outputs import NetworkOutput
from surface_layout.models.prior import Prior
from surface_layout.models.segments.model import SegmentsModel
from surface_layout.models.segments.placement import Placement
from surface_layout.models.segments.superpixels import Superpixels, find_superpixels


@dataclass(frozen=True)
class Measurements:
    rgb: Bytes  # at the working resolution
    superpixels: Superpixels
    placement: Placement
    lines: Lines
    points: VanishingPoints
    horizon: Horizon | None
    network: NetworkOutput | None
    prior: Prior | None
    network_answers: Floats | None  # (answers, h, w), like `rgb`: the log probability of each, given its question


def measure(rgb: Bytes, model: SegmentsModel, watch: Stopwatch) -> Measurements:
    parameters, network = model.parameters, model.network
    working = resize(rgb, size_with_area(size_of(rgb), parameters.working_pixels))
    superpixels = find_superpixels(working, parameters.superpixel_scale, parameters.superpixel_min_size)
    placement = Placement(superpixels)
    watch.lap("superpixels")
    output = answers = None
    if network:
        output = network(rgb)
        answers = _log_answers(output.surfaces, size_of(working))
        watch.lap("network")
    lines = find_lines(rgb)
    points = find_vanishing_points(lines)
    horizon = estimate_horizon(points, output.horizon if output else None)
    watch.lap("lines")
    prior = None
    if model.scenes:
        prior = model.scenes.prior(working, parameters.scene_matches, transfer=parameters.scene_transfer)
        watch.lap("similar_scenes")
    return Measurements(working, superpixels, placement, lines, points, horizon, output, prior, answers)


def _log_answers(surfaces: Floats, size: Size) -> Floats:
    """Logarithms are interpolated, not probabilities: that keeps edges sharp."""
    coarse = np.log(to_answers(surfaces))
    answers = np.empty((len(coarse), size[1], size[0]), np.float32)
    for plane, resized in zip(coarse, answers, strict=True):
        cv2.resize(plane, size, resized)
    return answers
