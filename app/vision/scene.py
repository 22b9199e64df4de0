"""Everything that is measured once per photo, before any cue."""

from dataclasses import dataclass

from app.vision.arrays import Bytes
from app.vision.horizon import Horizon, estimate_horizon
from app.vision.lines import Lines, find_lines
from app.vision.model import Model
from app.vision.network import NetworkOutput
from app.vision.placement import Placement
from app.vision.prior import Prior
from app.vision.resampling import resize, size_of, size_with_area
from app.vision.stopwatch import Stopwatch
from app.vision.superpixels import Superpixels, find_superpixels
from app.vision.vanishing import VanishingPoints, find_vanishing_points


@dataclass(frozen=True)
class Scene:
    rgb: Bytes  # at the working resolution
    superpixels: Superpixels
    placement: Placement
    lines: Lines
    points: VanishingPoints
    horizon: Horizon | None
    network: NetworkOutput | None
    prior: Prior | None


def observe(rgb: Bytes, model: Model, watch: Stopwatch) -> Scene:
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
    return Scene(working, superpixels, placement, lines, points, horizon, seen, prior)
