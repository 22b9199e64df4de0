"""Terrain, furniture tops under a low camera, and the robot's picture."""

from dataclasses import replace

import numpy as np
import pytest

from surface_layout import SurfaceLayout
from surface_layout.errors import OptionError
from surface_layout.navigation.free_space import limited_to, seen_from
from surface_layout.navigation.ground import Ground
from surface_layout.navigation.rays import Status
from surface_layout.rendering.robot_view import draw_robot_view
from surface_layout.training.data import codes
from surface_layout_client import Client
from tests.synthetic import View, Wall, camera_of, render, true_layout


def test_a_pavement_robot_stops_at_the_kerb():
    view = View(pitch_deg=20)
    forward, _, up = view.rays().transpose(2, 0, 1)
    is_road = forward > -3 * up  # beyond 3 m
    terrains = np.eye(5, dtype=np.float32)[np.where(is_road, 1, 2)].transpose(2, 0, 1)
    layout = replace(true_layout(render(view, [])[1]), terrains=terrains)
    assert np.unique(layout.terrain_map()[[0, 100, -1]], axis=1).ravel().tolist() == [0, 2, 3]
    pavement, both = (
        Ground.scan(limited_to(layout, allowed), camera_of(view), 6).rays
        for allowed in (["pavement"], ["pavement", "road"])
    )
    ahead = np.abs(both.view.bearings) < 0.4
    assert (pavement.status[ahead] == Status.OBSTACLE).all() and (both.status[ahead] == Status.CLEAR).all()
    assert pavement.points()[ahead, 0] == pytest.approx(3, abs=0.03)


@pytest.mark.parametrize(("height", "furniture", "is_free"), [(0.1, 1, True), (0.1, 0, False), (0.5, 1, False)])
def test_under_a_low_camera_a_furniture_top_is_floor_and_water_or_stairs_are_not(height, furniture, is_free):
    layout = true_layout(np.full((480, 640), codes.OTHER_SUPPORT))
    layout = replace(layout, furniture=np.full((60, 80), furniture, np.float32))
    confidence = seen_from(layout, camera_of(View(height_m=height, pitch_deg=0))).free_confidence()
    assert (confidence[250:] == 255 * is_free).all() and not confidence[:230].any()


@pytest.mark.parametrize("model", ["default", "fast"])
def test_terrain_through_the_service_and_the_library(server, motorcycle, model):
    labeller, camera = SurfaceLayout(model), {"hfov_deg": 50, "height_m": 1, "pitch_deg": 15}
    with Client(server.url) as client:
        terrain = client.layout(motorcycle, model=model, include="terrain").terrain
        lawn = client.navigation(motorcycle, model=model, drive_on=["grass"], **camera)
    assert (terrain == labeller.label(motorcycle).terrain).all() and terrain[-10, 200] in (1, 2, 3)
    hard = labeller.navigate(motorcycle, drive_on="floor,road,pavement,unpaved", **camera)
    assert not (lawn.grid == 0).any() and (hard.grid == 0).sum() > 20


def test_a_model_without_terrain_refuses_it(paper, jpeg):
    for ask in (paper.label, paper.navigate):
        for options in ({"drive_on": "road"}, {"include": "terrain"}):
            with pytest.raises(OptionError, match="does not know terrain"):
                ask(jpeg, **options)


def test_the_robots_picture_is_green_only_where_it_can_get_to():
    view = View(pitch_deg=20)
    layout = true_layout(render(view, [Wall((2, 0.4), (2, -0.4), 0.1, codes.SOLID)])[1])
    free, rays = layout.free_confidence() > 191, Ground.scan(layout, camera_of(view), 10).rays
    picture = draw_robot_view(np.full((480, 640, 3), 128, np.uint8), free, rays)
    green = picture[:, :640, 1] > 140
    assert picture.shape == (480, 1120, 3) and not (green & ~free).any()
    assert green[320:].mean() > 0.99 and green[200:260, 100].all()
    assert free[200:260, 320].all() and not green[200:260, 320].any()  # the floor behind the low box
