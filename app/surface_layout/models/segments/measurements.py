"""Everything that is measured once per photo, before any cue."""

from dataclasses import dataclass

from surface_layout.core.arrays import Bytes
from surface_layout.core.horizon import Horizon
from surface_layout.core.resampling import resize, size_of, size_with_area
from surface_layout.core.stopwatch import Stopwatch
from surface_layout.geometry.horizon import estimate_horizon
from surface_layout.geometry.lines import Lines, find_lines
from surface_layout.geometry.vanishing import VanishingPoints, find_vanishing_points
from surface_layout.models.network.transformer import NetworkOutput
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


def measure(rgb: Bytes, model: SegmentsModel, watch: Stopwatch) -> Measurements:
    parameters, network = model.parameters, model.network
    working = resize(rgb, size_with_area(size_of(rgb), parameters.working_pixels))
    superpixels = find_superpixels(working, parameters.superpixel_scale, parameters.superpixel_min_size)
    placement = Placement(superpixels)
    watch.lap("superpixels")
    seen = None
    if network:
        seen = network(rgb).resized(size_of(working))
        watch.lap("network")
    lines = find_lines(rgb)
    points = find_vanishing_points(lines)
    horizon = estimate_horizon(points, seen.horizon if seen else None)
    watch.lap("lines")
    prior = None
    if model.scenes:
        prior = model.scenes.prior(working, parameters.scene_matches)
        watch.lap("similar_scenes")
    return Measurements(working, superpixels, placement, lines, points, horizon, seen, prior)
