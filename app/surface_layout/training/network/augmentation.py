"""Random views of a training photo: another camera, other things on the ground, another light."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import PLANAR, Surface
from surface_layout.core.resampling import Size, size_of
from surface_layout.core.terrain import TERRAINS
from surface_layout.training.network import clutter, lighting
from surface_layout.training.network.samples import Sample
from surface_layout.training.network.verges import with_verge
from surface_layout.training.network.viewpoints import random_viewpoint

_MIRRORED = [{Surface.LEFT: Surface.RIGHT, Surface.RIGHT: Surface.LEFT}.get(one, one) for one in Surface]
_TOP, _TRIES = len(TERRAINS), 20  # the channel of `kinds` for furniture tops; draws to find a photo with one
_SOLID = np.uint8(255) * (np.arange(len(Surface)) == Surface.SOLID)


@dataclass(frozen=True)
class View:
    """The targets have the sizes of the network's outputs."""

    rgb: Bytes
    surfaces: Bytes  # at 1/2 of the view's size
    kinds: Bytes  # at 1/4
    below_horizon: Floats  # at 1/16; NaN where the horizon is not known


def random_view(
    draw: Callable[[], Sample], size: Size, rng: np.random.Generator, *, plain: bool = False, dim: bool = False
) -> View:
    """`draw` gives a random photo: first the one to view, then any that lend an object. A plain view is a crop."""
    sample = draw()
    half, quarter, sixteenth = ((size[0] // stride, size[1] // stride) for stride in (2, 4, 16))
    viewpoint = random_viewpoint(_ground(sample.surfaces[::2, ::2]) > 0.5, sample.horizon, half, rng, plain)

    def warp(image: Bytes, to: Size, border: int) -> Bytes:
        x, y = (
            cv2.resize(centred * max(size_of(image)) + (side - 1) / 2, to)
            for centred, side in zip((viewpoint.x, viewpoint.y), size_of(image), strict=True)
        )
        return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, None, border))

    rgb = warp(sample.rgb, size, cv2.BORDER_REPLICATE)
    surfaces, kinds = warp(sample.surfaces, half, cv2.BORDER_CONSTANT), warp(sample.kinds, quarter, cv2.BORDER_CONSTANT)
    if viewpoint.mirrored:
        surfaces[...] = surfaces[..., _MIRRORED]
    below = np.asarray(cv2.resize(viewpoint.below_horizon, sixteenth), np.float32)
    if plain:
        return View(rgb, surfaces, kinds, below)

    if _is_indoors(surfaces, kinds) and rng.random() < 0.3:
        furnished = (one for one in (draw() for _ in range(_TRIES)) if one.kinds[::4, ::4, _TOP].mean() > 5)
        if donor := next(furnished, None):
            rgb, surfaces, kinds = _behind_furniture(
                View(rgb, surfaces, kinds, below), random_view(lambda: donor, size, rng, plain=True)
            )
    ground = _ground(surfaces)
    places = np.flatnonzero(ground > 0.9)
    if len(places) > 0.04 * ground.size:
        if rng.random() < 0.4:
            rgb, kinds = with_verge(rgb, kinds, draw, rng)
        if rng.random() < 0.25:  # walls or things lose their texture, and only their outline tells what they are
            share = surfaces[..., list(PLANAR if rng.random() < 0.5 else [Surface.SOLID])].sum(axis=2) / np.float32(255)
            opacity = (4 * share - 1.5).clip(0, 1) * (surfaces[..., Surface.GROUND] < 128)
            rgb = lighting.mix(rgb, clutter.plain_paint(size, rng), cv2.resize(opacity.astype(np.float32), size))
        has_panel = rng.random() < 0.3
        for number in range(has_panel + rng.choice(4, p=[0.66, 0.17, 0.1, 0.07])):
            spot = 2.0 * np.array(divmod(rng.choice(places), half[0])[::-1])
            is_cable = number >= has_panel and rng.random() < 0.2
            if number < has_panel:
                layer: clutter.Layer | None = clutter.panel(spot, size, rng)
            else:
                layer = clutter.cable(spot, size, rng) if is_cable else clutter.pasted_object(draw(), spot, size, rng)
            if layer:
                colours, opacity = layer
                if is_cable:
                    opacity = opacity * (cv2.resize(ground, size) > 0.5)
                rgb = lighting.mix(rgb, colours, opacity / np.float32(255))
                # A little wider than it is drawn, or a thin thing would be lost among the ground around it.
                surfaces[cv2.resize(opacity, half, interpolation=cv2.INTER_AREA) > 40] = _SOLID
                kinds[cv2.resize(opacity, quarter, interpolation=cv2.INTER_AREA) > 100] = 0
        ground = _ground(surfaces)
        # From just above it, a polished floor is almost a mirror. Outdoors, that would be water.
        is_indoors = _is_indoors(surfaces, kinds)
        if rng.random() < (0.27 if is_indoors else 0.1):
            rgb = lighting.with_gloss(rgb, ground, rng.uniform(0.15, 0.85 if is_indoors else 0.55), rng)
    # Tables shine too. If only floors did, the network would take whatever shines for one.
    tops = np.asarray(cv2.resize(kinds[..., _TOP], half), np.float32) / 255
    if tops.mean() > 0.02 and rng.random() < 0.35:
        rgb = lighting.with_gloss(rgb, tops, rng.uniform(0.15, 0.85), rng)
    if rng.random() < 0.25:
        rgb = lighting.with_shadow_or_glare(rgb, np.minimum(ground + tops, 1), rng)
    if rng.random() < (0.5 if dim else 0.1):
        rgb = lighting.dimmed(rgb, rng)
    return View(lighting.through_another_sensor(rgb, rng), surfaces, kinds, below)


def mixed_up(view: View, other: View, rng: np.random.Generator) -> View:
    """A double exposure (mixup, of Zhang et al. 2018). `view` has the larger share, and keeps its horizon."""
    share = np.full((1, 1), rng.uniform(0, 0.5), np.float32)
    return View(
        lighting.mix(view.rgb, other.rgb, share),
        lighting.mix(view.surfaces, other.surfaces, share),
        lighting.mix(view.kinds, other.kinds, share),
        view.below_horizon,
    )


def _behind_furniture(view: View, donor: View) -> tuple[Bytes, Bytes, Bytes]:
    """The donor's tables, beds and seats stand in front, where they stood in its own view."""
    top, solid = donor.surfaces[..., Surface.OTHER_SUPPORT], donor.surfaces[..., Surface.SOLID]
    count, numbered = cv2.connectedComponents((cv2.add(top, solid) > 127).view(np.uint8))
    regions = np.asarray(numbered, np.int32)
    has_top = np.bincount(regions[top > 127], minlength=count) > 0.01 * regions.size
    opacity = has_top[regions].astype(np.float32)
    return (
        lighting.mix(view.rgb, donor.rgb, opacity),
        lighting.mix(view.surfaces, donor.surfaces, opacity),
        lighting.mix(view.kinds, donor.kinds, opacity),
    )


def _is_indoors(surfaces: Bytes, kinds: Bytes) -> bool:
    return bool(kinds[..., TERRAINS.index("floor")].mean() > 127 * _ground(surfaces).mean())


def _ground(surfaces: Bytes) -> Floats:
    """From 0 to 1. An unlabelled pixel allows ground, but it allows solid as much."""
    lead = cv2.subtract(cv2.extractChannel(surfaces, Surface.GROUND), cv2.extractChannel(surfaces, Surface.SOLID))
    return np.asarray(lead, np.float32) / 255
