"""Segment cues come from superpixels' sums; here they are computed again from the segments' pixels."""

import colorsys
import itertools

import cv2
import numpy as np
import pytest
from scipy import ndimage

from surface_layout.models.segments.analysis import Analysis
from surface_layout.models.segments.cues.perspective import _line_pixels
from surface_layout.models.segments.cues.texture import filter_bank, filter_responses
from surface_layout.models.segments.segments import Segments
from tests.synthetic import street


@pytest.fixture(scope="module")
def measured(paper, motorcycle):
    analysis = Analysis.of(motorcycle, paper.model)
    (assignment,) = analysis.segmentations(0)[:1]
    cues = analysis.cues.of_segments(Segments.unique(assignment[None]))
    return (
        analysis.measured,
        assignment,
        [{name.split(".")[1]: values[k] for name, values in cues.items()} for k in range(5)],
    )


def test_every_cue_of_table_1_is_there(measured):
    expected = {
        f"{letter}{n}" for letter, count in zip("LCTP", (6, 4, 2, 14), strict=True) for n in range(1, count + 1)
    }
    assert {name.split("_")[0] for name in measured[2][0]} == expected


def test_filter_responses_equal_direct_correlation(motorcycle):
    rgb = motorcycle[200:241, 300:357].copy()
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(float)
    assert np.allclose(
        filter_responses(rgb), [ndimage.correlate(grey, one, mode="mirror") for one in filter_bank()], atol=1e-3
    )


def test_location_colour_and_texture(measured):
    measured, assignment, by_segment = measured
    height, width = measured.rgb.shape[:2]
    responses = np.abs(filter_responses(measured.rgb))
    for k, cues in enumerate(by_segment):
        inside = assignment[measured.superpixels.index] == k
        y, x = (np.argwhere(inside).T + 0.5) / [[height], [width]]
        rgb = measured.rgb[inside].mean(axis=0) / 255
        assert [cues["L1_x"], cues["L1_y"], cues["L6_area"]] == pytest.approx(
            [x.mean(), y.mean(), inside.mean()], abs=1e-5
        )
        assert [cues["L2_x10"], cues["L2_y90"]] == pytest.approx([np.quantile(x, 0.1), np.quantile(y, 0.9)], abs=0.02)
        assert cues["L5_superpixels"] == (assignment == k).sum()
        assert [cues[f"C1_{c}"] for c in "rgb"] == pytest.approx(rgb, abs=1e-5)
        assert [cues[f"C2_{c}"] for c in "hsv"] == pytest.approx(colorsys.rgb_to_hsv(*rgb), abs=1e-3)
        assert [cues[f"T1_{f}"] for f in range(15)] == pytest.approx(responses[:, inside].mean(axis=1), rel=1e-4)
        wins = np.bincount(responses[:, inside].argmax(axis=0), minlength=15) / inside.sum()
        assert [cues[f"T2_{f}"] for f in range(15)] == pytest.approx(wins, abs=1e-3)


def test_line_intersections(measured):
    measured, assignment, by_segment = measured
    lines = measured.lines
    pixels = _line_pixels(measured.superpixels.index, len(assignment), lines.middle, lines.direction, lines.length)
    assert pixels.sum(axis=0) == pytest.approx(lines.length * max(measured.rgb.shape), abs=0.51)
    for k, cues in enumerate(by_segment):
        pairs = list(itertools.combinations(np.flatnonzero((pixels[assignment == k] >= 2).any(axis=0)), 2))
        parallel = [(i, j) for i, j in pairs if abs(lines.direction[i] @ lines.direction[j]) >= np.cos(np.pi / 8)]
        assert cues["P2_parallel"] == pytest.approx(len(parallel) / max(1, len(pairs)))
        if parallel:
            x, y = np.array(
                [np.linalg.solve(lines.equation[[i, j], :2], -lines.equation[[i, j], 2]) for i, j in parallel]
            ).T
            orientation = np.rint(np.arctan2(y, x) / (np.pi / 4)) % 8
            assert [cues["P4_right"], cues["P5_above"]] == pytest.approx([(x > 0).mean(), (y < 0).mean()])
            for name, beyond in (("P3", 0), ("P6", 1), ("P7", 3.5)):
                expected = [((orientation == o) & (np.hypot(x, y) > beyond)).mean() for o in range(8)]
                assert [cues[f"{name}_{o}"] for o in range(8)] == pytest.approx(expected)


def test_a_side_wall_points_to_the_vanishing_point(paper):
    rgb, labels = street()
    analysis = Analysis.of(rgb, paper.model)
    code = analysis.measured.superpixels.histograms(labels, 11).argmax(axis=1)
    cues = analysis.cues.of_segments(Segments.of([np.flatnonzero(code == 2), np.flatnonzero(code == 4)]))
    faces_left, faces_right = cues["perspective.P11_point_x"]
    assert -0.5 < faces_left < -0.1 and 0.1 < faces_right < 0.5
