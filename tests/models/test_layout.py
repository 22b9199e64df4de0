import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surface_layout.core.classes import MAIN_NAMES, ROWS, SUBCLASS_NAMES, to_answers, to_surfaces
from surface_layout.core.layout import Layout
from surface_layout.core.photo import read_photo
from surface_layout.models.blank_frames import shows_a_scene
from surface_layout.models.segments.analysis import Analysis
from surface_layout.models.segments.model import HOMOGENEITY
from surface_layout.models.segments.segments import Segments
from tests.synthetic import street


@given(st.integers(0, 10**6), st.integers(1, 90), st.sampled_from([0.05, 1.0]))
def test_maps_add_up_and_agree_with_the_labels(seed, max_size, evenness):
    surfaces = np.random.default_rng(seed).dirichlet([evenness] * 8, (12, 16)).transpose(2, 0, 1).astype(np.float32)
    maps = Layout(surfaces, (80, 60)).maps(max_size)
    main, subclasses = (
        np.array([maps.confidence[name] for name in names], int) for names in (MAIN_NAMES, SUBCLASS_NAMES)
    )
    assert maps.size[0] == min(80, max_size)
    assert (main.sum(axis=0) == 255).all() and (subclasses.sum(axis=0) == main[1]).all()
    assert (maps.confidence["navigable"] <= main[0]).all()
    assert (maps.main == main.argmax(axis=0) + 1).all()
    assert (maps.full == np.choose(maps.main - 1, [1, subclasses.argmax(axis=0) + 2, 7])).all()
    assert np.abs(Layout(surfaces, (16, 12)).maps().confidence["porous"] - 255 * surfaces[5]).max() <= 1


def test_answers_and_surfaces_say_the_same():
    surfaces = np.random.default_rng(0).dirichlet([1] * 8, 10).T
    assert np.allclose(to_surfaces(to_answers(surfaces)), surfaces)


def test_equation_1(paper):
    analysis = Analysis.of(street()[0], paper.model)
    segments = Segments.unique(analysis.segmentations(0))
    cues = analysis.cues.of_segments(segments)
    labels, odds = analysis.classify(cues)[ROWS["main"]], np.exp(paper.model.trees(HOMOGENEITY).scores(cues)[0])
    members = np.split(segments.members, segments.starts[1:-1])
    for i in (0, 7, 20):
        expected = sum(odds[j] / (1 + odds[j]) * labels[:, j] for j in range(len(segments)) if i in members[j])
        assert analysis.marginalise(segments, cues)[ROWS["main"], i] == pytest.approx(
            expected / expected.sum(), abs=1e-5
        )


@pytest.mark.parametrize(("model", "floor"), [("paper", 0.6), ("default", 0.85)])
def test_streets_are_read_rightly(model, floor, request):
    photos, labels = (np.array(part) for part in zip(*map(street, range(5)), strict=True))
    full = np.array([request.getfixturevalue(model).label(rgb).maps().full for rgb in photos])
    for code in (1, 2, 4):
        assert (full[labels == code] == code).mean() > floor, code


def empty_frames():
    rng = np.random.default_rng(0)
    glow = 60 * np.exp(-((np.indices((480, 640)) - 200.0) ** 2).sum(axis=0) / 200**2)[..., None]
    yield from (np.full((480, 640, 3), colour, np.uint8) for colour in (0, 255, 110, (60, 140, 50)))
    yield from (
        rng.integers(0, 256, shape, np.uint8) for shape in ((480, 640, 3), (240, 320), (120, 160, 3), (32, 32, 3))
    )
    yield rng.normal(12, 4, (480, 640, 3)).clip(0).astype(np.uint8)
    yield (glow * (2, 0.5, 0.3) + rng.normal(8, 2, (480, 640, 3))).clip(0).astype(np.uint8)  # a finger on the lens


@pytest.mark.parametrize("model", ["paper", "default"])
@pytest.mark.parametrize("frame", list(empty_frames()))
def test_a_frame_without_a_scene_has_an_answer_but_no_free_ground(model, frame, request):
    layout = request.getfixturevalue(model).label(frame)
    assert np.allclose(layout.surfaces.sum(axis=0), 1, atol=1e-4)
    assert not layout.maps().confidence["navigable"].any() and layout.horizon is None


@pytest.mark.parametrize("model", ["paper", "default"])
@pytest.mark.parametrize("size", [(32, 32), (32, 9000), (9000, 32), (900, 300)])
def test_any_shape(model, size, motorcycle, request):
    tiled = np.tile(motorcycle, (size[1] // 500 + 1, size[0] // 741 + 1, 1))[: size[1], : size[0]]
    layout = request.getfixturevalue(model).label(tiled)
    assert max(layout.maps().size) == min(1024, max(size)) and np.isfinite(layout.surfaces).all()


def test_the_seed_decides(paper, motorcycle):
    first, again, other = (paper.label(motorcycle, seed=seed).surfaces for seed in (5, 5, 6))
    assert (first == again).all() and (first != other).any()


def test_real_photos_are_not_taken_for_blank_even_when_dark(data):
    for path in sorted(data.glob("*/train/images/*"))[::10]:
        assert shows_a_scene(read_photo(path).rgb // 2), path
