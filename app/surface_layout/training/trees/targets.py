"""What each classifier is to learn, from the label codes inside a superpixel or a segment (section 7)."""

import numpy as np

from surface_layout.core.arrays import Bools, Floats, Ints
from surface_layout.core.classes import QUESTIONS
from surface_layout.training.data import codes

PURITY = 0.95
_COMPATIBLE = codes.ALLOWS @ codes.ALLOWS.T


def majority_codes(counts: Floats) -> Ints:
    """(superpixels, codes) pixel counts to one code each; unlabelled only if under a third is labelled."""
    labelled = counts[:, 1:]
    return np.where(labelled.sum(axis=1) * 3 >= counts.sum(axis=1), labelled.argmax(axis=1) + 1, codes.UNLABELLED)


def same_label(first: Ints, second: Ints) -> tuple[Bools, Bools]:
    """Which pairs of codes are the same label, and which differ. A pair that could be either is neither."""
    return (first == second) & ~np.isin(first, (codes.UNLABELLED, codes.NOT_GROUND)), ~_COMPATIBLE[first, second]


def homogeneity(areas: Floats) -> tuple[Bools, Bools]:
    """From (segments, codes) areas: which segments have one label, and which are surely mixed."""
    labelled = areas[:, 1:]
    enough = PURITY * labelled.sum(axis=1)
    single = (areas[:, 1 : codes.NOT_GROUND].max(axis=1) >= enough) & (labelled.sum(axis=1) * 2 >= areas.sum(axis=1))
    return single, (labelled @ codes.ALLOWS[1:]).max(axis=1) < enough


def answer_shares(areas: Floats, question: str) -> Floats:
    """(answers, segments): the share of each segment's area whose code settles the question that way."""
    settled = np.array([codes.settled_in(group) for group in QUESTIONS[question].values()])
    return np.asarray(settled @ areas.T / areas.sum(axis=1))
