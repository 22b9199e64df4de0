"""Label transfer: each place in a photo takes the classes of the places that look like it in its matches."""

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import to_answers
from surface_layout.models.segments.similar_scenes.entry import GRID, cue_maps

CELLS = 2 * GRID
# The constants were fitted on held-out training photos. Stored models depend on them.
_COLOUR = np.array([[0.004, 0.004, 0.004], [0.027, 0, -0.027], [-0.025, 0.05, -0.025]])  # brightness and two hues
_ENERGY, _PATTERN = 4.5, np.repeat([2.6, 6.5, 7.0], [6, 6, 3])  # the edge, bar and blob filters
_POSITION = np.array([11.0, 4.0])  # down and across
_SCENE = 0.55  # for the distance between descriptors
_KNOWN = 0.6
_CLOSE_TO_USELESS = (18, 27)  # distances between descriptors


def transferred(rgb: Bytes, matches: np.ndarray, distances: Floats) -> Floats:
    """(surfaces, CELLS, CELLS): the mean of the matches' cells, each weighted by its likeness to the place."""
    places, cells = _points(cue_maps(rgb, CELLS)[None]), _points(matches["cues"].astype(np.float32))
    likeness = (2 * places) @ cells.T
    likeness -= (cells * cells).sum(axis=1) + _SCENE * distances.astype(np.float32).repeat(GRID * GRID)
    likeness -= likeness.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(likeness, -40, out=likeness), out=likeness)
    surfaces = np.concatenate(matches["surfaces"].reshape(len(matches), -1, GRID * GRID), axis=1) @ weights.T
    return np.asarray(surfaces / (255 * weights.sum(axis=1))).reshape(-1, CELLS, CELLS)


def evidence(surfaces: Floats, usual: Floats, distances: Floats) -> Floats:
    """(answers, CELLS, CELLS) log likelihood ratios, from transferred surfaces and the whole index's mean ones.

    The trees know already where each class usually lies, and how much of it the photo has. That is taken out.
    The further away the nearest matches are, the less they are believed.
    """
    usual = np.array([cv2.resize(plane, (CELLS, CELLS)) for plane in usual])
    known = _log_answers(usual) + _log_answers(surfaces.mean(axis=(1, 2), keepdims=True))
    trust = np.interp(distances[:10].mean(), _CLOSE_TO_USELESS, (1, 0))
    return np.asarray(trust * (_log_answers(surfaces) - _KNOWN * known))


def _log_answers(surfaces: Floats) -> Floats:
    return np.log(to_answers(surfaces + 0.002) + 0.05)


def _points(cues: Floats) -> Floats:
    """(n, cues, g, g) to a row for each cell, in a space where a distance of 1 means unlike."""
    colour, texture = np.split(np.moveaxis(cues, 1, -1).reshape(-1, cues.shape[1]), [3], axis=1)
    texture = np.log(texture + 6)
    energy = texture[:, :12].mean(axis=1, keepdims=True)
    position = (np.tile(np.indices(cues.shape[2:]).reshape(2, -1).T, (len(cues), 1)) + 0.5) / cues.shape[2]
    parts = colour @ _COLOUR.T, _ENERGY * energy, _PATTERN * (texture - energy), _POSITION * position
    return np.hstack(parts, dtype=np.float32)
